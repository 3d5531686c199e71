"""Finds the images of a folder that match a text or an image. Their embeddings are kept.

Example: zoo search --checkpoint=clip_vit_b32.openai --query="a red bicycle" photos/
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
    flags.DEFINE_string("query", None, "the text to look for, or an image file", values)
    flags.DEFINE_integer("top_k", 10, "how many images to list", 1, None, values)
    flags.DEFINE_string("output", None, "a .json, .csv or .tsv file for the result", values)
    shared_flags.skip_unreadable(values)


def run(operands: list[str], output: str | None, **options: Any) -> None:
    if len(operands) != 1 or not options["query"]:
        raise ZooError('Give a query and one folder, as in `zoo search --query="a dog" photos/`.')
    check_output(output, ".json", *TABLE_ENDINGS)
    from zoo.api.search import search

    matches = search(folder=operands[0], **options)
    print(tables.aligned([f"{match['score']:.4f}", match["file"]] for match in matches))
    if output:
        tables.write_records(output, matches)
