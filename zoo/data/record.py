"""What a model and its ancestors trained on, by content."""

import dataclasses
import math
from pathlib import Path

import numpy as np

from zoo.data.dataset import Dataset, Examples
from zoo.data.keys import KEY_BYTES


def _no_keys() -> np.ndarray:
    return np.empty(0, np.uint64)


@dataclasses.dataclass(frozen=True, eq=False)
class Record:
    """Content keys. `held_out` are those drawn for validation, which later runs hold out too."""

    trained: np.ndarray = dataclasses.field(default_factory=_no_keys)
    held_out: np.ndarray = dataclasses.field(default_factory=_no_keys)

    def after(self, dataset: Dataset) -> "Record":
        """The record of a model that has gone on to train on `dataset`."""
        trained = _joined(self.trained, dataset.select("train").keys)
        drawn = dataset.splits["val"].keys if dataset.drawn else _no_keys()
        held_out = _joined(self.held_out, drawn)
        return Record(trained, held_out[~np.isin(held_out, trained)])

    def covers(self, examples: Examples) -> bool:
        """Whether every one of the examples has been trained on or held out."""
        known = np.concatenate([self.trained, self.held_out])
        return len(known) > 0 and bool(copies_among(examples, known).all())

    def seen(self, dataset: Dataset, split: str, examples: Examples) -> np.ndarray:
        """Which of a split's `examples` were trained on, or are in a group with one that was.

        A publisher's own repeats between its splits do not count, so scores compare with papers'.
        """
        seen = copies_among(examples, self.trained)
        if seen.any() and split in dataset.published_splits and dataset.published_train:
            seen &= ~np.isin(examples.keys, dataset.published_train.keys)
        for column in dataset.group_columns if seen.any() and split == "all" else ():
            groups = examples.group_keys(column)
            seen |= np.isin(groups, groups[seen]) & (groups != 0)
        return seen

    def write(self, path: Path) -> None:
        def packed(keys: np.ndarray) -> np.ndarray:
            return keys.astype("<u8").view(np.uint8).reshape(-1, 8)[:, :KEY_BYTES]

        np.savez(path, trained=packed(self.trained), held_out=packed(self.held_out))

    @classmethod
    def read(cls, path: Path) -> "Record":
        def unpacked(stored: np.ndarray) -> np.ndarray:
            return np.pad(stored, ((0, 0), (0, 8 - KEY_BYTES))).ravel().view("<u8")

        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            return cls(unpacked(archive["trained"]), unpacked(archive["held_out"]))


def _joined(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Repeats within `new` are kept, because they tell how likely a row is to recur by chance."""
    return np.concatenate([old, new[~np.isin(new, old)]])


def copies_among(examples: Examples, keys: np.ndarray) -> np.ndarray:
    """Which examples are copies of those that have `keys`.

    Rows of a few discrete values are not copies, unless far more recur than chance would explain.
    """
    if len(keys) == 0:
        return np.zeros(len(examples), bool)
    found = np.isin(examples.keys, keys)
    if not found.any():
        return found
    by_chance = len(examples) * min(len(keys) * examples.chance_of_equal, 1)
    beyond_chance = found.sum() > by_chance + 4 * math.sqrt(by_chance)
    return found & (beyond_chance or _holds_every_row(examples.keys, keys))


def _holds_every_row(own: np.ndarray, others: np.ndarray) -> bool:
    """Whether a table of discrete rows is the other one again, shuffled or somewhat extended.

    A truth table (no repeats) or a few patterns (many repeats) would be so by chance.
    """
    keys, counts = np.unique(others, return_counts=True)
    if not (50 <= len(keys) < len(others) < 4 * len(keys) and len(own) <= 2 * len(others)):
        return False
    own = np.sort(own)
    return bool((own.searchsorted(keys, "right") - own.searchsorted(keys) >= counts).all())
