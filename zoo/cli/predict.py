"""Labels image files and folders, or the rows of a numeric table.

Example: zoo predict --checkpoint=clip_vit_b32.openai --classes=cat,dog --output=labels.csv photos/
"""

from typing import Any

from absl import flags

from zoo.cli import shared_flags
from zoo.errors import ZooError
from zoo.files import TABLE_ENDINGS, check_output
from zoo.reports import tables

TAKES_OPERANDS = True


def define_flags(values: flags.FlagValues) -> None:
    shared_flags.checkpoint(values)
    flags.DEFINE_list("classes", None, "for a dual encoder, the names to choose from", values)
    shared_flags.templates(values)
    text = "how many classes to list for each file; by default 1, or 5 in --output"
    flags.DEFINE_integer("top_k", None, text, 1, None, values)
    flags.DEFINE_string("output", None, "a .json, .csv or .tsv file for the result", values)
    shared_flags.skip_unreadable(values)


def run(operands: list[str], checkpoint: str | None, output: str | None, **options: Any) -> None:
    if not operands:
        raise ZooError("Name the files or folders to label, as in `zoo predict photo.jpg`.")
    ending = check_output(output, ".json", *TABLE_ENDINGS)
    from zoo.api.predict import label_files

    options["top_k"] = options["top_k"] or (5 if output else 1)
    results = label_files(checkpoint, operands, **options)
    if output is None:
        tops = (
            [x for top in r["top"] for x in (top["label"], f"{top['probability']:.4f}")]
            for r in results
        )
        print(tables.aligned([r["file"], *top] for r, top in zip(results, tops, strict=True)))
    elif ending in TABLE_ENDINGS:
        tables.write_records(output, list(map(_flat, results)))
    else:
        tables.write_json(output, results)
    if output:
        print(f"Wrote {len(results)} predictions to {output}.")


def _flat(result: dict[str, Any]) -> dict[str, Any]:
    """The runners-up become `label_2`, `probability_2`, and so on."""
    others = enumerate(result["top"][1:], 2)
    flat = {f"{name}_{rank}": value for rank, top in others for name, value in top.items()}
    return {name: value for name, value in result.items() if name != "top"} | flat
