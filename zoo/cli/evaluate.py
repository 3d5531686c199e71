"""Scores a checkpoint. Without flags: the newest run, on its own held-out data.

Example: zoo evaluate --checkpoint=runs/lenet --dataset=mnist --output=result.json
"""

from typing import Any

from absl import flags

from zoo.cli import shared_flags
from zoo.reports.headlines import headline, noise_rows, set_size_rows
from zoo.reports.tables import aligned

MOST_LISTED_CLASSES = 20


def define_flags(values: flags.FlagValues) -> None:
    shared_flags.checkpoint(values)
    flags.DEFINE_string("dataset", None, "the data to score; by default the run's own", values)
    flags.DEFINE_string("split", None, "train, val, test or all; by default test, else val", values)
    flags.DEFINE_integer("batch_size", None, "changes only speed and memory", flag_values=values)
    flags.DEFINE_integer(
        "limit", None, "score only N examples, from every class", flag_values=values
    )
    flags.DEFINE_string("precision", None, "float32 (default) or bfloat16", values)
    shared_flags.data_dir(values)
    flags.DEFINE_string("task", None, "classify, zero_shot, retrieval or probe", values)
    shared_flags.templates(values)
    flags.DEFINE_list(
        "noise", None, "levels of Gaussian noise to score at, as in 0,0.1,0.2", values
    )
    shared_flags.skip_unreadable(values)
    flags.DEFINE_string("report", None, "an HTML file for the confusion and worst mistakes", values)
    flags.DEFINE_string(
        "predictions", None, "a .csv or .tsv file for each label, guess and logits", values
    )
    flags.DEFINE_string("output", None, "a JSON file for the whole result", values)
    shared_flags.settings(values, "probe.shots=4")


def run(operands: list[str], noise: list[str] | None, **options: Any) -> None:
    levels = shared_flags.numbers("noise", noise or [], float)
    from zoo.api.evaluate import evaluate

    result = evaluate(noise=levels, **options)
    rows = [[key, result[key]] for key in ("checkpoint", "step", "dataset", "task") if result[key]]
    if result["left_out"]:
        rows += [["left out", f"{result['left_out']}, which the network was trained on"]]
    if "accuracy" in result:
        rows += [["loss", f"{result['loss']:.4f}"]]
        if len(result["confusion"][0]) > 5:
            rows += [["top-5", f"{result['top5_accuracy']:.2%}"]]
        if len(classes := result["per_class_accuracy"]) <= MOST_LISTED_CLASSES:
            rows += [[f"class {name}", f"{share:.2%}"] for name, share in classes.items()]
    print(*filter(None, map(aligned, [rows, set_size_rows(result), noise_rows(result)])), sep="\n")
    print(f"{result['split']} {headline(result)}")
