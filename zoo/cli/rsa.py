"""Compares each layer's dissimilarities with measured ones, or with another model's layers (CKA).
The folder gets results.json, tables, figures and report.html.

Example: zoo rsa --checkpoint=resnet18.imagenet --dataset=stimuli/ --rdms=it.npy --output=rsa
"""

from pathlib import Path
from typing import Any

from absl import flags

from zoo import recipes
from zoo.cli import shared_flags
from zoo.errors import ZooError
from zoo.reports.tables import aligned


def define_flags(values: flags.FlagValues) -> None:
    shared_flags.checkpoint(values)
    shared_flags.examples(values, "the images, in the order of the RDMs' rows")
    flags.DEFINE_string("rdms", None, "a .npy file of [subjects, repeats,] n, n", values)
    flags.DEFINE_string("against", None, "in place of --rdms, a second checkpoint, for CKA", values)
    flags.DEFINE_string("output", "rsa", "the folder to write", values)
    flags.DEFINE_list("layers", None, "the layers to compare; by default all", values)
    flags.DEFINE_list("against_layers", None, "the same, for the second checkpoint", values)
    flags.DEFINE_string("pool", None, "mean or max: one value a channel, not whole maps", values)
    flags.DEFINE_bool("crop", True, "--nocrop stretches whole images to the input", values)
    flags.DEFINE_integer("bootstraps", 1000, "samples for the intervals", flag_values=values)
    flags.DEFINE_integer("permutations", 1000, "orders for the test", flag_values=values)
    flags.DEFINE_integer("seed", 0, "for the samples and orders", flag_values=values)
    shared_flags.settings(values, "data.image_column=file")


def check_flags(operands: list[str], given: dict[str, Any]) -> None:
    if "against" in given:
        tests = dict.fromkeys(given.keys() & {"bootstraps", "permutations"}, True)
        recipes.refuse_flags("CKA has no intervals or test", **tests)


def run(
    operands: list[str],
    rdms: Any,
    against: str | None,
    against_layers: list[str] | None,
    bootstraps: int,
    permutations: int,
    **options: Any,
) -> None:
    if (rdms is None) == (against is None) or (against_layers and rdms):
        raise ZooError(
            "Give either --rdms=FILE.npy, for measured dissimilarities, or --against=CHECKPOINT "
            "(and --against_layers), for a second model."
        )
    from zoo.api.rsa import cka, rsa
    from zoo.reports import similarity
    from zoo.reports.findings import REPORT

    if against is None:
        result = rsa(rdms=rdms, bootstraps=bootstraps, permutations=permutations, **options)
        rows = [[name, f"{score['tau_a']:.3f}"] for name, score in result["layers"].items()]
        print(aligned([["layer", "tau_a"], *rows]), similarity.rsa_lead(result), sep="\n")
    else:
        result = cka(against=against, against_layers=against_layers, **options)
        rows = [[a, b, f"{value:.3f}"] for a, b, _, value in similarity.nearest_layers(result)]
        header = ["layer", "nearest", "cka_debiased"]
        print(aligned([header, *rows]), similarity.cka_lead(result), sep="\n")
    print(f"Report: {Path(options['output'], REPORT)}")
