"""Flags that several commands have."""

from absl import flags


def checkpoint(values: flags.FlagValues) -> None:
    text = "RUN, RUN@STEP, RUN@best, published weights or a file; by default the newest run"
    flags.DEFINE_string("checkpoint", None, text, values)


def data_dir(values: flags.FlagValues) -> None:
    text = "where named datasets are kept; by default ZOO_DATA_DIR, else the user's cache"
    flags.DEFINE_string("data_dir", None, text, values)


def settings(values: flags.FlagValues, example: str) -> None:
    text = f"KEY=VALUE for any other setting, such as {example}; may be repeated"
    flags.DEFINE_multi_string("set", [], text, values)


def templates(values: flags.FlagValues) -> None:
    text = 'zero-shot prompts: "a photo of a {}.", a file of them, cifar10 or mnist'
    flags.DEFINE_multi_string("templates", None, text, values)


def skip_unreadable(values: flags.FlagValues) -> None:
    flags.DEFINE_bool("skip_unreadable", False, "list unreadable images and go on", values)
