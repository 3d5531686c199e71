"""Chooses what each display holds. A layout is a set of cells and one offset for all of them."""

import math

import numpy as np

from zoo.errors import ZooError

JITTER = 12  # Whole-pixel offsets on each axis.
EMPTY, TARGET, DISTRACTOR = 0, 1, 2  # A conjunction's second distractor is 3.

# Of the 144 offsets that a set of cells can have, these belong to each split. The share is a
# property of the layout, so no seed or count can put a training layout into a test.
_SHARES = {"test": range(14), "val": range(14, 18), "train": range(18, JITTER**2)}
_STRIDE = 89  # Coprime with 144, and its golden section: neighbouring shares lie far apart.
_DRAWS = 4096


def most_displays(split: str, set_size: int, cells: int) -> int:
    """Each layout can be shown once with the target and once without."""
    return 2 * len(_SHARES[split]) * math.comb(cells, set_size)


def choose_displays(split: str, set_size: int, count: int, cells: int, seed: int) -> np.ndarray:
    """`count` displays, the first half with a target. A row: each cell's item and the offset."""
    if set_size > cells:
        raise ZooError(
            f"A display has {cells} cells, so the largest set size is {cells}, not {set_size}. "
            "data.search.grid gives it more."
        )
    if count > (most := most_displays(split, set_size, cells)):
        raise ZooError(
            f"{count:,} {split} displays of set size {set_size} were asked for, but at most "
            f"{most:,} distinct ones exist. Ask for fewer, with a count for each set size."
        )
    random = np.random.default_rng([seed, set_size, list(_SHARES).index(split)])
    # Present and absent displays share a layout only when there are too few to go round.
    layouts = _distinct_layouts(random, _SHARES[split], set_size, min(count, most // 2), cells)
    layouts = np.concatenate([layouts[: count // 2], layouts[len(layouts) - count // 2 :]])
    items = DISTRACTOR + (np.arange(set_size) + random.integers(2, size=(count, 1))) % 2
    items[: count // 2, 0] = TARGET
    displays = np.full((count, cells + 2), EMPTY, np.uint8)
    np.put_along_axis(displays, random.permuted(layouts[:, :-1], axis=1), items, axis=1)
    displays[:, cells], displays[:, cells + 1] = np.divmod(layouts[:, -1], JITTER)
    return displays


def _distinct_layouts(
    random: np.random.Generator, shares: range, set_size: int, count: int, cells: int
) -> np.ndarray:
    """Rows of the occupied cells in rising order, then the offset's number."""
    found: dict[bytes, None] = {}
    while len(found) < count:
        chosen = np.sort(random.random((_DRAWS, cells)).argsort(axis=1)[:, :set_size], axis=1)
        turn = ((chosen + 1) ** 2 + 6 * chosen).sum(axis=1)
        offsets = (random.choice(shares, _DRAWS) + turn) * _STRIDE % JITTER**2
        found |= dict.fromkeys(map(bytes, np.column_stack([chosen, offsets]).astype(np.uint8)))
    return np.frombuffer(b"".join(found), np.uint8).reshape(-1, set_size + 1)[:count]
