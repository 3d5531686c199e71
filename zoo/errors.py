"""The one exception for a user's mistake, and helpers that word it."""

import difflib
from collections.abc import Iterable


class ZooError(ValueError):
    """A mistake that the user can put right. The message names the cause and the remedy."""


def listed(names: Iterable[object], limit: int = 12) -> str:
    """Joins names for a message, cutting a long list short."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - limit} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + rest


def unknown(kind: str, name: str, choices: Iterable[str]) -> ZooError:
    """The error for a name that is not among `choices`; it suggests the nearest one."""
    options = list(choices)
    # A dotted key is also found by its last part: `learning_rate` is `optimizer.learning_rate`.
    spellings = {option.rpartition(".")[2]: option for option in reversed(options)}
    spellings |= {option: option for option in options}
    nearest = difflib.get_close_matches(name.lower(), spellings, n=1, cutoff=0.5)
    hint = f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""
    return ZooError(f"Unknown {kind} {name!r}.{hint} Choose from: {listed(options, 40) or 'none'}.")
