"""The classes of ImageNet's 1,000-way task."""

import functools
import re
from collections import Counter
from collections.abc import Sequence
from importlib import resources

from zoo.errors import ZooError, listed


@functools.cache
def imagenet_classes() -> tuple[tuple[str, ...], tuple[tuple[str, ...], ...]]:
    """Each class's name, and its aliases: the WordNet id, the index and its synonyms.

    A synonym that two classes share is left out, so that no word matches the wrong class.
    """
    table = resources.files(__package__).joinpath("imagenet_classes.tsv").read_text("utf-8")
    rows = [line.split("\t") for line in table.splitlines() if not line.startswith("#")]
    uses = Counter(word for row in rows for word in set(map(str.lower, row)))
    aliases = tuple(
        (wordnet_id, str(index), *(word for word in synonyms if uses[word.lower()] == 1))
        for index, (wordnet_id, _, *synonyms) in enumerate(rows)
    )
    return tuple(row[1] for row in rows), aliases


def with_wordnet_names(classes: Sequence[str]) -> list[str]:
    """The classes as words for a prompt: `n07749582` and `n07749582-lemon` become `lemon`."""
    matches = [re.fullmatch(r"(n\d{8})(?:[-_ ]+(.+))?", name) for name in classes]
    if not any(matches):
        return list(classes)
    names, aliases = imagenet_classes()
    known = {own[0]: name for name, own in zip(names, aliases, strict=True)}
    if nameless := [x[0] for x in matches if x and not (x[2] or x[1] in known)]:
        raise ZooError(
            f"The classes {listed(nameless, 5)} are WordNet ids from outside ImageNet's 1,000, and "
            "a prompt needs words. Add each one's name, as in n00000000_name."
        )
    return [x[2] or known[x[1]] if x else name for name, x in zip(classes, matches, strict=True)]
