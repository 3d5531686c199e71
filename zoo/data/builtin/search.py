"""`search:feature`, `search:conjunction` and `search:2v5`: is the target in the display?"""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from zoo.config import SearchConfig
from zoo.data.dataset import SPLITS, Dataset, Examples
from zoo.data.images import pixels
from zoo.data.keys import keys_of
from zoo.data.preprocessing import Preprocessing
from zoo.data.search import drawing, layouts
from zoo.data.stores import Drawn
from zoo.errors import ZooError

CLASSES = ("absent", "present")
MOST_DISPLAYS = 2_000_000
_DRAWN_AT_ONCE = 16


class Displays(Drawn):
    """Displays are drawn whole at the model's size: a crop could cut the target off."""

    names: Sequence[str] | None = None

    def __init__(self, stimulus: str, codes: np.ndarray, grid: int) -> None:
        self.stimulus, self.codes, self.grid = stimulus, codes, grid

    def __len__(self) -> int:
        return len(self.codes)

    def draw(self, codes: Any, preprocessing: Preprocessing) -> Any:
        return drawing.draw(codes, self.stimulus, preprocessing.shape)

    def read(self, rows: np.ndarray, preprocessing: Preprocessing) -> np.ndarray:
        pixels.require_pixel_model(preprocessing)
        images = np.empty((len(rows), *preprocessing.shape), np.uint8)
        for start in range(0, len(rows), _DRAWN_AT_ONCE):  # One shape, so one compilation.
            part = rows[start : start + _DRAWN_AT_ONCE]
            drawn = self.draw(self.codes[np.resize(part, _DRAWN_AT_ONCE)], preprocessing)
            images[start : start + len(part)] = np.asarray(drawn)[: len(part)]
        return images

    def is_fitted(self, preprocessing: Preprocessing) -> bool:
        return True

    def shapes(self, rows: np.ndarray) -> set[tuple[int, ...]]:
        return {(drawing.window(self.grid), drawing.window(self.grid), 3)}

    def identities(self, rows: np.ndarray) -> Sequence[object]:
        return rows.tolist()

    def keys(self, rows: np.ndarray) -> np.ndarray:
        return keys_of(self.stimulus.encode() + code.tobytes() for code in self.codes[rows])

    def numbers(self, rows: np.ndarray) -> None:
        return None

    def digest(self, rows: np.ndarray) -> bytes:
        return hashlib.sha256(self.stimulus.encode() + self.codes[rows].tobytes()).digest()


def _counts(config: SearchConfig, split: str) -> list[int]:
    """Displays for each set size. Half hold the target, so an odd one is left out."""
    asked, sizes = getattr(config, split), config.set_sizes
    counts = asked if isinstance(asked, list) else [asked // len(sizes)] * len(sizes)
    if len(counts) != len(sizes) or min(counts) < 2:
        raise ZooError(
            f"data.search.{split} = {asked} does not suit the set sizes {sizes}. Give a total of "
            f"at least {2 * len(sizes)}, or a count of at least 2 for each."
        )
    return [count - count % 2 for count in counts]


def generate(name: str, config: SearchConfig) -> Dataset:
    counts = {split: _counts(config, split) for split in SPLITS}
    if (total := sum(map(sum, counts.values()))) > MOST_DISPLAYS:
        raise ZooError(f"{total:,} displays were asked for; the most is {MOST_DISPLAYS:,}.")
    parts = []
    for split in SPLITS:
        by_size = [
            layouts.choose_displays(split, size, count, config.grid**2, config.seed)
            for size, count in zip(config.set_sizes, counts[split], strict=True)
        ]
        # Conditions take turns, so that the first N displays are balanced too.
        turns = [np.tile(np.linspace(0, 1, len(each) // 2, endpoint=False), 2) for each in by_size]
        parts.append(np.concatenate(by_size)[np.argsort(np.concatenate(turns), kind="stable")])
    store = Displays(name.removeprefix("search:"), np.concatenate(parts), config.grid)
    items = store.codes[:, :-2]
    labels = (items == layouts.TARGET).any(axis=1).astype(np.int32)
    whole = Examples(store, np.arange(total), labels, set_sizes=np.count_nonzero(items, axis=1))
    rows = np.split(np.arange(total), np.cumsum([len(part) for part in parts])[:-1])
    return Dataset(name, CLASSES, dict(zip(SPLITS, map(whole.take, rows), strict=True)))
