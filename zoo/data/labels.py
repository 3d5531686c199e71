"""Class names: their order, and their numbering across splits."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

_DIGITS = re.compile(r"([0-9]+)")


def natural_key(text: str) -> tuple[list[str | int], str]:
    """Sorts 2 before 10 and ignores letter case, the same on every file system."""
    parts = _DIGITS.split(unicodedata.normalize("NFC", text).casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], text


def class_name(text: str) -> str:
    """macOS spells the accents in folder names differently, and they must still match."""
    return unicodedata.normalize("NFC", text.strip())


def ordered_classes(names: Iterable[str]) -> tuple[str, ...]:
    ordered = sorted(set(names), key=natural_key)
    if all(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", name) for name in ordered):
        ordered.sort(key=float)
    return tuple(ordered)


def indices_of(names: Iterable[str], classes: Sequence[str]) -> np.ndarray:
    places = {name: place for place, name in enumerate(classes)}
    return np.fromiter((places[name] for name in names), np.int32)
