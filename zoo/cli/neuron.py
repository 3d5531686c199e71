"""Writes one unit's page: optimised images, examples from the most inhibited to the most excited,
the density, each category's share across the range and, for a dual encoder, its words.

Example: zoo neuron --checkpoint=runs/lenet --layer=fc2 --unit=3 --dataset=mnist --output=unit3
"""

from typing import Any

from absl import flags

from zoo.cli import shared_flags


def define_flags(values: flags.FlagValues) -> None:
    shared_flags.checkpoint(values)
    flags.DEFINE_string("layer", None, "the layer; it is read before its nonlinearity", values)
    flags.DEFINE_integer("unit", None, "the channel, counted from 0", flag_values=values)
    flags.DEFINE_string("pool", "mean", "mean or max, over the channel's map", values)
    shared_flags.examples(values, "the examples to show it")
    flags.DEFINE_string("output", None, "the folder to write; by default under neurons/", values)
    text = "names for CLIP to sort the examples into: a,b,c or a file with one a line"
    flags.DEFINE_string("categories", None, text, values)
    text = "the dual encoder that sorts them; by default this one, or clip_vit_b32.openai"
    flags.DEFINE_string("labeller", None, text, values)
    shared_flags.templates(values)
    flags.DEFINE_string("sheet", None, "a folder to write, of images for a person to sort", values)
    flags.DEFINE_string("labels", None, "that folder, or its table, once filled in", values)
    text = "words to try, as for --categories; by default the tokenizer's commonest"
    flags.DEFINE_string("words", None, text, values)
    shared_flags.optimization(values)
    shared_flags.settings(values, "per_bucket=50")


def run(operands: list[str], **options: Any) -> None:
    from zoo.api.neuron import neuron

    result = neuron(**options)
    print(f"{result['summary']}\nReport: {result['report']}")
