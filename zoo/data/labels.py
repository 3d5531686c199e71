"""Class names: their spelling, their order, and their numbering across splits."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from zoo.files import storable

_DIGITS = re.compile(r"([0-9]+)")
NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?")


def natural_key(text: str) -> tuple[list[str | tuple[int, str]], str]:
    """Sorts 2 before 10 and ignores letter case, the same on every file system."""
    parts = _DIGITS.split(unicodedata.normalize("NFC", text).casefold())
    # By length and then by text, because `int` refuses thousands of digits.
    numbers = [(len(part.lstrip("0")), part.lstrip("0")) for part in parts]
    return [numbers[place] if place % 2 else part for place, part in enumerate(parts)], text


def class_name(text: str) -> str:
    """macOS spells the accents in folder names differently, and they must still match."""
    return unicodedata.normalize("NFC", text.strip() if text.isascii() else storable(text.strip()))


def plain_spelling(name: str) -> str:
    """What `Hot dog`, `hot_dog` and `hot-dog` have in common, and `1`, `+1` and `1.0`."""
    name = re.sub(r"^\+?(-?[0-9]+)(\.0+)?$", r"\1", unicodedata.normalize("NFKC", name))
    name = re.sub(r"(?<=[^\W\d]{3})[.\0]+$", "", name)
    return " ".join(re.sub(r"_|(?<=[^\W\d])-(?=[^\W\d])", " ", name).casefold().split())


def ordered_classes(names: Iterable[str]) -> tuple[str, ...]:
    ordered = sorted(set(names), key=natural_key)
    if all(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", name) for name in ordered):
        ordered.sort(key=float)
    return tuple(ordered)


def usual_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """For each name, the commonest way to write its class.

    Case matters where most names are so short as to be characters (`A`, `a`) or genotypes (`Aa`).
    """
    are_symbols = sum(len(name) <= 2 for name in counts) > 0.7 * len(counts)

    def key(name: str) -> str:
        return name if are_symbols and len(name) <= 2 and name.isalpha() else plain_spelling(name)

    usual: dict[str, str] = {}
    for name in sorted(counts, key=lambda name: (-counts[name], name)):
        usual.setdefault(key(name), name)
    return {name: usual[key(name)] for name in counts}


def spelling_notes(usual: Mapping[str, str]) -> list[str]:
    """A note for each name that `usual_spellings` merged into another."""
    return [f"{name!r} is read as {own!r}." for name, own in usual.items() if name != own]


def indices_of(names: Iterable[str], classes: Sequence[str]) -> np.ndarray:
    places = {name: place for place, name in enumerate(classes)}
    return np.fromiter((places[name] for name in names), np.int32)


def place_in_class(labels: np.ndarray) -> np.ndarray:
    """For each label, how many equal ones come before it."""
    order = np.argsort(labels, kind="stable")
    places = np.empty(len(labels), np.intp)
    places[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return places


def why_not_classes(counts: Mapping[str, int]) -> tuple[str, str] | None:
    """The task that these labels seem to be for, and the reason, if it is not classification."""
    numbers = [name for name in counts if NUMBER.fullmatch(name)]
    if len(numbers) > 0.9 * len(counts):  # The rest may be such as `NA`.
        for name in numbers:
            if not float(name.replace(",", ".")).is_integer():
                return "regress", f"are decimal numbers, such as {name[:40]}"
        if len(counts) >= 20 and len(counts) > sum(counts.values()) / 2:
            return "regress", f"are {len(counts):,} different numbers, most of them used once"
        return None
    tags = {name: frozenset(re.split(r"\s*[\s,;|+]\s*", name.strip("[]()"))) for name in counts}
    uses = Counter(tag for own in tags.values() for tag in own)
    spelt: dict[frozenset[str], str] = {}
    for name, own in tags.items():
        reordered = spelt.setdefault(own, name) != name
        separated = re.search(r"[;|]|^\[", name) and any(uses[tag] > 1 for tag in own)
        if len(own) > 1 and (reordered or separated or own <= counts.keys()):
            return "multilabel", f"look like lists of tags, such as {name[:80]!r}"
    return None
