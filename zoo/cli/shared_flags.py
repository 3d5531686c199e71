"""Flags that several commands have."""

from typing import Any

from absl import flags

from zoo.errors import ZooError


def numbers(flag: str, texts: list[str], kind: type[int] | type[float]) -> list[Any]:
    """The values of a flag that is a comma list of numbers."""
    try:
        return [kind(text) for text in texts]
    except ValueError:
        what = "whole numbers" if kind is int else "numbers"
        raise ZooError(f"--{flag} takes {what}, not {','.join(texts)}.") from None


def checkpoint(values: flags.FlagValues) -> None:
    text = "RUN, RUN@STEP, RUN@best, published weights or a file; by default the newest run"
    flags.DEFINE_string("checkpoint", None, text, values)


def data_dir(values: flags.FlagValues) -> None:
    text = "where named datasets are kept; by default ZOO_DATA_DIR, else the user's data folder"
    flags.DEFINE_string("data_dir", None, text, values)


def settings(values: flags.FlagValues, example: str) -> None:
    text = f"KEY=VALUE for any other setting, such as {example}; may be repeated"
    flags.DEFINE_multi_string("set", [], text, values)


def templates(values: flags.FlagValues) -> None:
    text = 'zero-shot prompts: "a photo of a {}.", a file of them, cifar10 or mnist'
    flags.DEFINE_multi_string("templates", None, text, values)


def skip_unreadable(values: flags.FlagValues) -> None:
    flags.DEFINE_bool("skip_unreadable", False, "list unreadable images and go on", values)


def examples(values: flags.FlagValues, purpose: str) -> None:
    """The flags that choose the examples for an instrument."""
    flags.DEFINE_string("dataset", None, f"{purpose}; by default the run's own", values)
    text = "train, val, test or all; by default every file, or a packed set's test split"
    flags.DEFINE_string("split", None, text, values)
    flags.DEFINE_integer("limit", None, "take only the first N examples", flag_values=values)
    data_dir(values)
    skip_unreadable(values)


def optimization(values: flags.FlagValues) -> None:
    """The flags of commands that optimise images."""
    flags.DEFINE_integer("steps", None, "steps of optimisation (default 256)", flag_values=values)
    text = "images for each target, pushed to differ (default 1)"
    flags.DEFINE_integer("variations", None, text, flag_values=values)
    text = "a folder of images whose theme steers the result; may be repeated"
    flags.DEFINE_multi_string("facet", [], text, values)
    flags.DEFINE_integer("seed", None, "of every random draw (default 0)", flag_values=values)
