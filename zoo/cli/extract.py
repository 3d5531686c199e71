"""Saves the activations of named layers, a row an example, with the rows' files or indices.
NAME.pre is a layer before its nonlinearity. Memory does not grow with the data.

Example: zoo extract --checkpoint=resnet18.imagenet --layers=layer3,layer4.pre --dataset=stimuli/ \\
             --pool=mean --nocrop --output=features.npz
"""

from typing import Any

from absl import flags

from zoo.cli import shared_flags
from zoo.errors import ZooError


def define_flags(values: flags.FlagValues) -> None:
    shared_flags.checkpoint(values)
    flags.DEFINE_list("layers", [], "the layers, with commas between them", values)
    shared_flags.examples(values, "any dataset, or a table with a column `image`")
    flags.DEFINE_string("pool", None, "mean or max, for one value a channel", values)
    flags.DEFINE_bool("crop", True, "--nocrop stretches whole images to the input size", values)
    flags.DEFINE_bool("labels", False, "also save each row's class, as `labels`", values)
    flags.DEFINE_integer("batch_size", None, "changes only speed and memory", flag_values=values)
    flags.DEFINE_string("precision", None, "float32 (default) or bfloat16", values)
    flags.DEFINE_string("output", None, "the .npz file to write", values)
    shared_flags.settings(values, "data.image_column=file")


def run(operands: list[str], **options: Any) -> None:
    if not options["output"]:
        raise ZooError("Name the file to write, as in --output=features.npz.")
    from zoo.api.extract import extract

    print(f"{options['output']} holds {', '.join(extract(**options))}.")
