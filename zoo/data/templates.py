"""Prompts that turn a class name into a caption."""

import os
from collections.abc import Sequence

from zoo.errors import ZooError
from zoo.files import PathLike, input_path

_QUALITIES = ("", "blurry ", "black and white ", "low contrast ", "high contrast ", "bad ", "good ")
_FORMS = [(quality, "") for quality in _QUALITIES] + [("", "small "), ("", "big ")]

# The sets that Radford et al. (2021) published for these datasets.
NAMED = {
    "cifar10": [
        f"a {quality}photo of {article} {size}{{}}."
        for article in ("a", "the")
        for quality, size in _FORMS
    ],
    "mnist": ['a photo of the number: "{}".'],
}

Templates = PathLike | Sequence[str]


def read_templates(templates: Templates) -> list[str]:
    """Takes prompts with `{}`, files with one a line, or the names of published sets."""
    given = [templates] if isinstance(templates, str | os.PathLike) else templates
    prompts = [prompt for each in given for prompt in _expanded(os.fspath(each))]
    if not prompts:
        raise ZooError(f"There is no template in {templates}.")
    return prompts


def _expanded(text: str) -> list[str]:
    if "{}" in text:
        return [text]
    if text in NAMED:
        return NAMED[text]
    path = input_path(text)
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise ZooError(
            f"The template {text!r} has no {{}} for the class name, is not one of "
            f"{', '.join(NAMED)}, and cannot be read as a UTF-8 file ({error})."
        ) from None
    for number, line in enumerate(lines, 1):
        if line.strip() and "{}" not in line:
            raise ZooError(f"{text}, line {number}: {line!r} has no {{}} for the class name.")
    return [line.strip() for line in lines if line.strip()]


def prompts_for(classes: Sequence[str], templates: Sequence[str]) -> list[list[str]]:
    """Every template for each class. Underscores, as in folders' names, become spaces."""
    return [[each.replace("{}", name.replace("_", " ")) for each in templates] for name in classes]
