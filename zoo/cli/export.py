"""Writes a checkpoint as one file for other programs.

Example: zoo export --checkpoint=runs/lenet --format=safetensors --output=lenet.safetensors
"""

from typing import Any

from absl import flags

from zoo.cli import shared_flags
from zoo.errors import ZooError


def define_flags(values: flags.FlagValues) -> None:
    shared_flags.checkpoint(values)
    flags.DEFINE_string(
        "format", None, "safetensors or stablehlo; by default as --output ends", values
    )
    flags.DEFINE_string("output", None, "the file to write", values)


def run(operands: list[str], **options: Any) -> None:
    if not options["output"]:
        raise ZooError("Name the file to write, as in --output=model.safetensors.")
    from zoo.api.export import export

    export(**options)
    print(f"Wrote {options['output']}.")
