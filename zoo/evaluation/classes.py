"""Matches a dataset's classes to a model's by name, never by position."""

import collections
from collections.abc import Sequence

import numpy as np

from zoo.data.labels import plain_spelling


def match_classes(
    names: Sequence[str], known: Sequence[str], aliases: Sequence[Sequence[str]] | None = None
) -> np.ndarray:
    """Each name's index in `known`, or -1. An alias or other spelling must be unambiguous."""
    exact = {name: index for index, name in enumerate(known)}
    loose = collections.defaultdict(set)
    for index, name in enumerate(known):
        for spelling in (name, *(aliases[index] if aliases else ())):
            loose[plain_spelling(spelling)].add(index)

    def find(name: str) -> int:
        candidates = {exact[name]} if name in exact else loose[plain_spelling(name)]
        return min(candidates) if len(candidates) == 1 else -1

    return np.array([find(name) for name in names], np.int32)
