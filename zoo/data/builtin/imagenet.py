"""The classes of ImageNet's 1,000-way task."""

from collections import Counter
from importlib import resources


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
