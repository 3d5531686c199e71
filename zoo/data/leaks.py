"""Keeps what is trained on and what is scored apart, in every form of data."""

import numpy as np

from zoo.data.dataset import Dataset, Examples
from zoo.data.record import Record, copies_among
from zoo.errors import ZooError, listed


def without_leaks(dataset: Dataset) -> Dataset:
    """Training loses what `val` or `test` has too, so that those stay as the user made them.

    If that would empty a class, training keeps its copies, and `without_seen` drops them from the
    scores instead. A publisher's splits stay whole.
    """
    given = {"val", "test"} - ({"val"} if dataset.drawn else set())
    held_out = {name: part for name, part in dataset.splits.items() if name in given}
    if not held_out or "train" not in dataset.splits or dataset.published_splits:
        return dataset
    train, where = dataset.splits["train"], " or ".join(held_out)
    for column in dataset.subject_columns:
        theirs = [part.group_keys(column) for part in held_out.values() if column in part.ids]
        own = train.group_keys(column)
        shared = np.isin(own, np.concatenate([own[:0], *theirs])) & (own != 0)
        if _empties_a_class(train, shared):
            raise ZooError(
                f"{shared.sum():,} of the {len(train):,} training examples of {dataset.name} share "
                f"their {column!r} with {where}, and too few are left without them. Split the "
                "table by that column or, to score within subjects, use "
                '--set=data.group_column="".'
            )
        train = train.where(~shared)
        dataset = _noted(dataset, shared, f"share their {column!r} with {where}")
    copied = copies_among(train, np.concatenate([part.keys for part in held_out.values()]))
    if not _empties_a_class(train, copied):
        train = train.where(~copied)
        dataset = _noted(dataset, copied, f"are also in {where}")
    return dataset.with_splits(train=train)


def without_copied_files(dataset: Dataset) -> Dataset:
    """What a run of format 1 left out of training: files whose bytes `val` or `test` has too."""
    parts = {name: part for name, part in dataset.splits.items() if part.names}
    train = parts.pop("train")
    held_out = {each for part in parts.values() for each in part.store.identities(part.rows)}
    kept = [each not in held_out for each in train.store.identities(train.rows)]
    return dataset.with_splits(train=train.where(np.array(kept)))


def without_seen(dataset: Dataset, record: Record) -> Dataset:
    """`val` and `test` without the examples that were trained on. One that is emptied is gone."""
    for name in [name for name in ("val", "test") if name in dataset.splits]:
        examples = dataset.splits[name]
        if (seen := record.seen(dataset, name, examples)).any():
            dataset = dataset.noting(
                f"{seen.sum():,} of the {len(seen):,} examples of {name} are trained on, by this "
                "run or an earlier one, and are left out of its scores."
            )
        dataset = dataset.with_splits(**{name: examples.where(~seen)})
    return dataset


def _empties_a_class(train: Examples, dropped: np.ndarray) -> bool:
    return train.where(~dropped).class_count < train.class_count


def _noted(dataset: Dataset, dropped: np.ndarray, reason: str) -> Dataset:
    if not dropped.any():
        return dataset
    return dataset.noting(f"{dropped.sum():,} training examples {reason}, and are left out.")


def require_shared_classes(dataset: Dataset, split: str) -> None:
    """Refuses a held-out split that has none of the training split's classes."""
    train, other = (dataset.class_counts(name) for name in ("train", split))
    if train and other and not train.keys() & other.keys():
        raise ZooError(
            f"The splits of {dataset.name} share no class: train has {listed(train, 5)}, and "
            f"{split} has {listed(other, 5)}. Give them the same class names, or move {split} out "
            "of the dataset."
        )
