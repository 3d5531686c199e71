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
    subjects: np.ndarray = dataclasses.field(default_factory=_no_keys)  # Those trained on.

    def after(self, dataset: Dataset) -> "Record":
        """The record of a model that has gone on to train on `dataset`."""
        train = dataset.select("train")
        trained, subjects = _joined(self.trained, train.keys), self.subjects
        for column in dataset.subject_columns:
            # A column that never repeats only numbers its rows, as another table's may too.
            if len(own := np.unique(train.group_keys(column))) < len(train):
                subjects = np.union1d(subjects, own[own != 0])
        drawn = dataset.splits["val"].keys if dataset.drawn else _no_keys()
        held_out = _joined(self.held_out, drawn)
        return Record(trained, held_out[~np.isin(held_out, trained)], subjects)

    def knows_subject(self, dataset: Dataset, examples: Examples) -> np.ndarray:
        """Which examples are of a patient or subject that was trained on."""
        known = np.zeros(len(examples), bool)
        for column in examples.ids.keys() & dataset.subject_columns if len(self.subjects) else ():
            known |= np.isin(examples.group_keys(column), self.subjects)
        return known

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
        return seen | self.knows_subject(dataset, examples)

    def write(self, path: Path) -> None:
        def packed(keys: np.ndarray) -> np.ndarray:
            return keys.astype("<u8").view(np.uint8).reshape(-1, 8)[:, :KEY_BYTES]

        np.savez(path, **{name: packed(keys) for name, keys in vars(self).items()})  # type: ignore[arg-type]

    @classmethod
    def read(cls, path: Path) -> "Record":
        def unpacked(stored: np.ndarray) -> np.ndarray:
            return np.pad(stored, ((0, 0), (0, 8 - KEY_BYTES))).ravel().view("<u8")

        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            return cls(*(unpacked(archive[each.name]) for each in dataclasses.fields(cls)))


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
    share = min(len(keys) * examples.chance_of_equal, 1)
    counts = np.unique(keys, return_counts=True)[1]
    if len(counts) >= 50 and counts.max() > 1:
        # Good and Turing: a new row is among them about as often as one of their own has a twin.
        share = min(share, 1.25 * counts[counts > 1].sum() / len(keys))
    by_chance = len(examples) * share
    return found & (found.sum() > by_chance + 4 * math.sqrt(by_chance))
