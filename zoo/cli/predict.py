"""Labels image files and folders, or the rows of a numeric table.

Example: zoo predict --checkpoint=clip_vit_b32.openai --classes=cat,dog --output=labels.csv photos/
"""

from typing import Any

from absl import flags

from zoo.cli import shared_flags
from zoo.errors import ZooError
from zoo.files import check_outputs
from zoo.reports import tables

TAKES_OPERANDS = True


def define_flags(values: flags.FlagValues) -> None:
    shared_flags.checkpoint(values)
    flags.DEFINE_list("classes", None, "for a dual encoder, the names to choose from", values)
    shared_flags.templates(values)
    flags.DEFINE_integer("top_k", 5, "how many classes to list for each file", 1, None, values)
    flags.DEFINE_string("output", None, "a .json or .csv file for the result", values)
    shared_flags.skip_unreadable(values)


def run(operands: list[str], checkpoint: str | None, output: str | None, **options: Any) -> None:
    if not operands:
        raise ZooError("Name the files or folders to label, as in `zoo predict photo.jpg`.")
    check_outputs([output], [*operands, checkpoint])
    from zoo.api.predict import label_files

    results = label_files(checkpoint, operands, **options)
    if output is None:
        print(tables.aligned([r["file"], r["label"], f"{r['probability']:.4f}"] for r in results))
    elif output.lower().endswith(".csv"):
        ranks = ["", *(f"_{rank}" for rank in range(2, len(results[0]["top"]) + 1))]
        header = ["file", *(name + rank for rank in ranks for name in ("label", "probability"))]
        rows = ([r["file"], *(x for top in r["top"] for x in top.values())] for r in results)
        tables.write_csv(output, header, rows)
    else:
        tables.write_json(output, results)
    if output:
        print(f"Wrote {len(results)} predictions to {output}.")
