"""What every source of data becomes: a `Dataset` of splits, each of them `Examples`."""

import dataclasses
import functools
import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from zoo.data.keys import chance_of_equal_rows, keys_of
from zoo.data.labels import place_in_class, why_not_classes
from zoo.data.preprocessing import Preprocessing
from zoo.data.stores import ArrayStore, Chain, Store
from zoo.errors import ZooError, listed

SPLITS = ("train", "val", "test")

# What people call them, in folders, tables and archives.
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}

_NO_VALUE = ("", "na", "n/a", "nan", "none", "null", "<na>")

Captions = Sequence[tuple[str, ...]]


@dataclass(frozen=True, eq=False)
class Examples:
    """Some rows of a store, with their labels or captions. One example is one image."""

    store: Store
    rows: np.ndarray
    labels: np.ndarray | None = None  # int32 indices into `Dataset.classes`.
    captions: Captions | None = None
    set_sizes: np.ndarray | None = None  # Of search displays, whose label 1 means "present".
    ids: Mapping[str, np.ndarray] = field(default_factory=dict)  # A table's identifying columns.

    @classmethod
    def from_store(
        cls, store: Store, labels: ArrayLike | None = None, captions: Captions | None = None
    ) -> "Examples":
        indices = None if labels is None else np.asarray(labels, np.int32)
        return cls(store, np.arange(len(store)), indices, captions)

    @classmethod
    def from_array(
        cls, inputs: ArrayLike, labels: ArrayLike | None = None, captions: Captions | None = None
    ) -> "Examples":
        """Wraps an array of any shape, batch first, without copying it."""
        return cls.from_store(ArrayStore(np.asarray(inputs)), labels, captions)

    @classmethod
    def concatenate(cls, parts: Sequence["Examples"]) -> "Examples":
        """Joins examples whose labels index the same classes."""
        if len(parts) == 1:
            return parts[0]
        stores = list(dict.fromkeys(part.store for part in parts))
        chain = Chain(stores)
        labels = [part.labels for part in parts if part.labels is not None]
        captions = [part.captions for part in parts if part.captions is not None]
        set_sizes = [part.set_sizes for part in parts if part.set_sizes is not None]
        return cls(
            stores[0] if len(stores) == 1 else chain,
            np.concatenate([part.rows + chain.starts[stores.index(part.store)] for part in parts]),
            np.concatenate(labels) if len(labels) == len(parts) else None,
            [texts for part in captions for texts in part] if len(captions) == len(parts) else None,
            np.concatenate(set_sizes) if len(set_sizes) == len(parts) else None,
            {
                name: np.concatenate([part.ids[name] for part in parts])
                for name in parts[0].ids
                if all(name in part.ids for part in parts)
            },
        )

    def with_inputs(self, inputs: np.ndarray) -> "Examples":
        """The same examples, with a row of `inputs` standing in for each image."""
        return dataclasses.replace(self, store=ArrayStore(inputs), rows=np.arange(len(inputs)))

    def __len__(self) -> int:
        return len(self.rows)

    @functools.cached_property
    def names(self) -> Sequence[str] | None:
        """The files' names, for showing to the user."""
        names = self.store.names
        return None if names is None else [names[row] for row in self.rows]

    def identifying_columns(self) -> dict[str, Sequence[object]]:
        """How users find each example again: by its file, its place in their data, and its ids."""
        place = {"index": self.store_rows.tolist()}
        columns: dict[str, Sequence[object]] = {"file": self.names} if self.names else {**place}
        taken = ("file", "noise", "label", "guess", "probability")
        for name, values in self.ids.items():
            columns[f"table_{name}" if name in taken else name] = values.tolist()
        return columns

    @property
    def store_rows(self) -> np.ndarray:
        """Each example's place in its own array or split, also where several were joined."""
        if not isinstance(self.store, Chain):
            return self.rows
        return self.rows - self.store.starts[self.store.starts.searchsorted(self.rows, "right") - 1]

    @functools.cached_property
    def keys(self) -> np.ndarray:
        """Each example's content key."""
        return self.store.keys(self.rows)

    @functools.cached_property
    def chance_of_equal(self) -> float:
        """How often two of these would be equal without being copies. Images never are."""
        if len(self) == 0 or (table := self.store.numbers(self.rows)) is None:
            return 0.0
        return chance_of_equal_rows(table)

    def group_keys(self, column: str) -> np.ndarray:
        """A key for each example's value in a column of `ids`, or 0 where it has none."""
        values = [str(value).casefold().removesuffix(".0") for value in self.ids[column]]
        title = "".join(filter(str.isalnum, column.casefold()))
        keys = keys_of(f"{title} {value}".encode(errors="backslashreplace") for value in values)
        return np.where([value in _NO_VALUE for value in values], np.uint64(0), keys)

    @property
    def class_count(self) -> int:
        """How many classes have examples here. Examples without labels are one class."""
        return min(len(self), 1) if self.labels is None else len(np.unique(self.labels))

    def where(self, mask: np.ndarray) -> "Examples":
        return self if mask.all() else self.take(np.flatnonzero(mask))

    def take(self, indices: ArrayLike) -> "Examples":
        chosen = np.asarray(indices, np.intp)
        return Examples(
            self.store,
            self.rows[chosen],
            None if self.labels is None else self.labels[chosen],
            None if self.captions is None else [self.captions[index] for index in chosen],
            None if self.set_sizes is None else self.set_sizes[chosen],
            {name: values[chosen] for name, values in self.ids.items()},
        )

    def first(self, limit: int | None) -> "Examples":
        """At most `limit` of them; without one, all."""
        return self.take(np.arange(len(self))[:limit])

    def spread(self, limit: int | None) -> "Examples":
        """At most `limit`: the first of every class, then more in proportion to its size."""
        if limit is None or self.labels is None:
            return self.first(limit)
        depth = place_in_class(self.labels) / np.bincount(self.labels)[self.labels]
        return self.take(np.sort(np.argsort(depth, kind="stable")[:limit]))

    def read(self, indices: ArrayLike, preprocessing: Preprocessing) -> np.ndarray:
        """Inputs fitted to `preprocessing.shape` but not normalised: uint8 or float32."""
        return self.store.read(self.rows[np.asarray(indices, np.intp)], preprocessing)


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    classes: tuple[str, ...] | None
    splits: dict[str, Examples]
    unsplit: bool = False  # The source had no splits of its own.
    skipped: tuple[str, ...] = ()  # Unreadable files that were left out.
    drawn: bool = False  # `val` was drawn from the training examples.
    fixed: bool = False  # It has a name, and never grows.
    in_class_folders: bool = False  # Its labels are classes, whatever their names look like.
    published_train: Examples | None = None  # Of a built-in set, whose splits are kept whole.
    published_splits: frozenset[str] = frozenset()
    group_columns: tuple[str, ...] = ()  # Keys of the examples' `ids`, which the draw keeps whole.
    subject_columns: tuple[str, ...] = ()  # Those that the user's own splits must respect too.
    doubt: str | None = None  # Why its labels must not be used, if they may be misread.
    notes: tuple[str, ...] = ()  # What the reader decided, for the summary before training.
    settings_used: frozenset[str] = frozenset()  # The keys of `DataConfig` that had an effect.

    def noting(self, *notes: str) -> "Dataset":
        return dataclasses.replace(self, notes=(*self.notes, *notes))

    def using(self, *keys: str) -> "Dataset":
        return dataclasses.replace(self, settings_used=self.settings_used.union(keys))

    @property
    def trained_checksum(self) -> int:
        """Of the `train` split's contents alone, in any order and form."""
        return int(self.select("train").keys.sum() >> np.uint64(16))

    def other_task(self) -> tuple[str, str] | None:
        """The task that its labels seem to be for, and the reason, if it is not classification."""
        if self.fixed or self.in_class_folders:
            return None
        return why_not_classes(self.class_counts("all"))

    def class_counts(self, split: str) -> dict[str, int]:
        """The examples of each class that a split has; nothing, if it has no labels."""
        if (labels := self.select(split).labels) is None or self.classes is None:
            return {}
        return {
            self.classes[i]: count for i, count in enumerate(np.bincount(labels).tolist()) if count
        }

    def select(self, split: str) -> Examples:
        """One split, or "all" of them. Data without splits comes whole in its original order."""
        if split in self.splits:
            return self.splits[split]
        if split != "all":
            raise ZooError(
                f"{self.name} has no split {split!r}. Choose from: {listed([*self.splits, 'all'])}."
            )
        # The splits of a truth table are one and the same object.
        whole = Examples.concatenate(list(dict.fromkeys(self.splits.values())))
        return whole.take(np.argsort(whole.rows, kind="stable"))

    def with_splits(self, **changed: Examples) -> "Dataset":
        """A copy with some splits replaced. Empty ones are dropped."""
        splits = self.splits | changed
        kept = {name: splits[name] for name in (*SPLITS, *splits) if splits.get(name)}
        return dataclasses.replace(self, splits=kept, drawn=self.drawn and "val" in kept)

    @functools.cached_property
    def fingerprint(self) -> str:
        """A digest of contents, labels and order, but not of locations or modification times."""
        digest = hashlib.sha256(json.dumps(self.classes).encode())
        for name, examples in self.splits.items():
            digest.update(json.dumps([name, len(examples), examples.captions]).encode())
            digest.update(examples.store.digest(examples.rows))
            if examples.labels is not None:
                digest.update(examples.labels.tobytes())
        return digest.hexdigest()[:32]
