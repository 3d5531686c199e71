"""Opens any form of dataset, and gives it the splits that the recipe asks for."""

import dataclasses
import importlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from zoo.config import DataConfig
from zoo.data.arrays import read_arrays, read_npz
from zoo.data.builtin.download import data_roots, dataset_folder
from zoo.data.catalog import DATASETS
from zoo.data.dataset import Dataset
from zoo.data.folders import images_in, read_folder
from zoo.data.holdout import draw_as_format_1, draw_by_content, draw_by_position
from zoo.data.images.store import ImageStore, refuse_unreadable
from zoo.data.labels import indices_of, ordered_classes, plain_spelling
from zoo.data.record import Record
from zoo.data.table_sets import read_table_set
from zoo.data.tables import TABLE_SUFFIXES, read_table
from zoo.errors import ZooError, unknown
from zoo.files import PathLike, input_path, local_path, storable

DEFAULT_HOLDOUT = 0.1
ARRAYS = "arrays"  # The name of data that came from Python.

Spec = PathLike | tuple[Any, Any]


@dataclasses.dataclass(frozen=True)
class Reader:
    """How data is read for one model."""

    config: DataConfig
    data_dir: PathLike | None = None
    verify: bool = False  # Decodes every image file first, so that none can stop a run halfway.
    columns: Sequence[str] | None = None  # A trained model's features; empty if it has no names.
    format_1: bool = False  # The rules under which runs of that format began, and must go on.
    only: str | None = None  # The one split that is wanted, where the others are costly.

    def read(self, spec: Spec) -> Dataset:
        """The data with the splits that it came with."""
        try:
            dataset = self._read(spec)
            if self.verify or self.config.skip_unreadable:
                dataset = _without_unreadable(dataset, self.config.skip_unreadable)
        except OSError as error:
            raise ZooError(f"Cannot read {error.filename or spec}: {error.strerror}.") from error
        return dataset.with_splits().using("skip_unreadable")

    def divide(self, dataset: Dataset, record: Record | None = None) -> Dataset:
        """Adds `val` from `data.validation` or by a draw, which never takes what `record` has."""
        config = self.config
        if config.validation:
            other = dataclasses.replace(self, columns=_columns_of(dataset), only=None)
            dataset = _with_validation(dataset, other.read(config.validation)).using("validation")
        share = config.holdout
        if share is None:
            share = DEFAULT_HOLDOUT if list(dataset.splits) == ["train"] else 0
        if not share or "val" in dataset.splits or "train" not in dataset.splits:
            return dataset if share else dataset.using("holdout")
        examples, seed, record = dataset.splits["train"], config.holdout_seed, record or Record()
        if self.format_1:
            held = draw_as_format_1(examples, share, seed)
        elif dataset.fixed:
            held = draw_by_position(examples, share, seed, record)
        else:
            held = draw_by_content(dataset, share, seed, record)
        if not self.format_1 and examples.where(held).class_count == 1 < examples.class_count:
            held[:] = False  # One class cannot be scored, so its examples are better trained on.
        dataset = dataclasses.replace(dataset, drawn=True).using("holdout", "holdout_seed")
        return dataset.with_splits(train=examples.where(~held), val=examples.where(held))

    def _read(self, spec: Spec) -> Dataset:
        if isinstance(spec, tuple | list):
            return read_arrays(spec, self.config, self.columns, self.format_1)
        if not isinstance(spec, str | os.PathLike):
            raise ZooError(
                f"A dataset is a name, a path or (images, labels), not {type(spec).__name__}."
            )
        if isinstance(spec, str) and spec in DATASETS:
            return self._read_builtin(spec)
        if isinstance(spec, str) and spec.startswith("tfds:"):
            from zoo.data.tfds import read_tfds

            roots, name = data_roots(self.data_dir), spec.removeprefix("tfds:")
            return read_tfds(name, self.config, roots, self.only, self.format_1)
        path = _absolute(input_path(spec))
        if not spec or not path.exists():
            if isinstance(spec, str) and os.sep not in spec and not Path(spec).suffix:
                raise unknown("dataset", spec, DATASETS)
            raise ZooError(f"The dataset {path} does not exist. Check the path.")
        if path.is_dir():
            return read_folder(path, self.config, self.format_1)
        if path.suffix.lower() == ".npz":
            return read_npz(path)
        if path.suffix.lower() in TABLE_SUFFIXES:
            return read_table_set(path, self.config, self.columns, self.format_1)
        raise ZooError(f"{path} is not a dataset. Give a folder, or a .csv, .tsv or .npz file.")

    def _read_builtin(self, name: str) -> Dataset:
        module, function = DATASETS[name].reader.split(":")
        reader = getattr(importlib.import_module(f"zoo.data.builtin.{module}"), function)
        if DATASETS[name].displays:
            dataset = reader(name, self.config.search).using("search")
        else:
            dataset = reader(name, dataset_folder(name, self.data_dir))
        published = {"published_train": dataset.splits["train"], "fixed": True}
        return dataclasses.replace(dataset, published_splits=frozenset(dataset.splits), **published)


def open_dataset(
    spec: Spec,
    config: DataConfig | None = None,
    data_dir: PathLike | None = None,
    *,
    verify: bool = False,
) -> Dataset:
    """Opens a name, `tfds:NAME`, a folder, a table, an .npz file or `(images, labels)`.

    This is for a new model. For a trained one, see `zoo.evaluation.splits`.
    """
    reader = Reader(config or DataConfig(), data_dir, verify)
    return reader.divide(reader.read(spec))


def is_named(spec: object) -> bool:
    """Whether this is a dataset's name, and not a path or arrays."""
    return isinstance(spec, str) and (spec in DATASETS or spec.startswith("tfds:"))


def name_of(spec: Spec) -> str:
    """The name that the opened dataset will have, which means the same from any directory."""
    if not isinstance(spec, str | os.PathLike):
        return ARRAYS
    return str(spec) if is_named(spec) else storable(str(_absolute(local_path(spec))))


def images_of(path: Path, image_column: str) -> list[Path]:
    """The image files that a folder holds or a table lists; none, if it cannot be read."""
    try:
        if path.is_dir():
            return [path / file for file in images_in(path, strict=False)]
        if path.suffix.lower() not in TABLE_SUFFIXES:
            return []
        table = read_table(path, lambda cells: image_column.casefold() in cells, "images")
        return list(map(Path, table.paths(table.find(image_column) or 0)))
    except (ZooError, OSError):
        return []


def _absolute(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))


def _columns_of(dataset: Dataset) -> Sequence[str] | None:
    return getattr(next(iter(dataset.splits.values())).store, "columns", None)


def _without_unreadable(dataset: Dataset, skip: bool) -> Dataset:
    problems: dict[str, str] = {}
    readable = {}
    for split, examples in dataset.splits.items():
        if isinstance(examples.store, ImageStore):
            kept, found = examples.store.screen(examples.rows)
            readable[split] = examples.take(kept)
            problems |= found
    remaining = dataset.with_splits(**readable)
    refuse_unreadable(problems, skip, bool(remaining.splits), "--set=data.skip_unreadable=true")
    return dataclasses.replace(remaining, skipped=tuple(problems))


def _with_validation(dataset: Dataset, other: Dataset) -> Dataset:
    """Takes `val` from another dataset, whose classes are matched by name."""
    val = next(other.splits[name] for name in ("val", "test", "train") if name in other.splits)
    own = next(iter(dataset.splits.values()))
    if not (dataset.classes and other.classes) and not (own.captions and val.captions):
        raise ZooError(
            f"data.validation, {other.name}, and {dataset.name} must both have labels, or both "
            "have captions."
        )
    splits = {"val": dataclasses.replace(val, labels=None)}
    classes = dataset.classes
    if dataset.classes and other.classes:
        spellings = {plain_spelling(name): name for name in dataset.classes}
        theirs = tuple(
            name if name in dataset.classes else spellings.get(plain_spelling(name), name)
            for name in other.classes
        )
        known = set(theirs) <= set(dataset.classes)
        classes = dataset.classes if known else ordered_classes(dataset.classes + theirs)
        named = {name: (part, dataset.classes) for name, part in dataset.splits.items()}
        for name, (part, names) in (named | {"val": (val, theirs)}).items():
            splits[name] = dataclasses.replace(part, labels=indices_of(names, classes)[part.labels])
    merged = dataclasses.replace(
        dataset,
        classes=classes,
        skipped=dataset.skipped + other.skipped,
        doubt=dataset.doubt or other.doubt,
        published_splits=dataset.published_splits - {"val"},
    )
    return merged.with_splits(**splits)
