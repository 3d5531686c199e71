"""Opens any form of dataset, and gives it the splits that the recipe asks for."""

import dataclasses
import importlib
import logging
import os
from pathlib import Path
from typing import Any

from zoo.config import DataConfig, cache_dir
from zoo.data.arrays import read_arrays, read_npz
from zoo.data.catalog import DATASETS
from zoo.data.dataset import Dataset
from zoo.data.folders import read_folder
from zoo.data.holdout import hold_out
from zoo.data.images.store import ImageStore, refuse_unreadable
from zoo.data.labels import indices_of, ordered_classes
from zoo.data.table_sets import read_table_set
from zoo.data.tables import TABLE_SUFFIXES
from zoo.errors import ZooError, unknown
from zoo.files import PathLike

DEFAULT_HOLDOUT = 0.1

Spec = PathLike | tuple[Any, Any]

_log = logging.getLogger(__name__)


def open_dataset(
    spec: Spec,
    config: DataConfig | None = None,
    data_dir: PathLike | None = None,
    *,
    verify: bool = False,
) -> Dataset:
    """Opens a name, `tfds:NAME`, a folder, a table, an .npz file or `(images, labels)`.

    With `verify`, every image file is decoded first, so that none can stop a run halfway.
    """
    config = config or DataConfig()
    dataset = _open(spec, config, data_dir, verify)
    if config.validation:
        dataset = _with_validation(dataset, _open(config.validation, config, data_dir, verify))
    share = config.holdout
    if share is None:
        share = DEFAULT_HOLDOUT if list(dataset.splits) == ["train"] else 0
    if share and "val" in dataset.splits:
        _log.warning("data.holdout is not used, as %s has a validation split.", dataset.name)
    elif share and "train" in dataset.splits:
        train, val = hold_out(dataset.splits["train"], share, config.holdout_seed)
        return dataset.with_splits(train=train, val=val)
    return dataset


def _open(spec: Spec, config: DataConfig, data_dir: Any, verify: bool) -> Dataset:
    root = Path(data_dir or os.environ.get("ZOO_DATA_DIR") or cache_dir() / "data")
    try:
        dataset = _read(spec, config, root.expanduser().absolute())
    except OSError as error:
        raise ZooError(f"Cannot read {error.filename or spec}: {error.strerror}.") from error
    if verify or config.skip_unreadable:
        dataset = _without_unreadable(dataset, config.skip_unreadable)
    return dataset.with_splits()


def _read(spec: Spec, config: DataConfig, root: Path) -> Dataset:
    if isinstance(spec, tuple | list):
        return read_arrays(spec)
    if not isinstance(spec, str | os.PathLike):
        raise ZooError(
            f"A dataset is a name, a path or (images, labels), not {type(spec).__name__}."
        )
    if isinstance(spec, str) and spec in DATASETS:
        module, function = DATASETS[spec].reader.split(":")
        reader = getattr(importlib.import_module(f"zoo.data.builtin.{module}"), function)
        return reader(spec, config.search if DATASETS[spec].displays else root / spec)
    if isinstance(spec, str) and spec.startswith("tfds:"):
        from zoo.data.tfds import read_tfds

        return read_tfds(spec.removeprefix("tfds:"), config, root)
    path = Path(os.path.normpath(Path(spec).expanduser().absolute()))
    if not spec or not path.exists():
        if isinstance(spec, str) and os.sep not in spec and not Path(spec).suffix:
            raise unknown("dataset", spec, DATASETS)
        raise ZooError(f"The dataset {path} does not exist. Check the path.")
    if path.is_dir():
        return read_folder(path)
    if path.suffix.lower() == ".npz":
        return read_npz(path)
    if path.suffix.lower() in TABLE_SUFFIXES:
        return read_table_set(path, config)
    raise ZooError(f"{path} is not a dataset. Give a folder, or a .csv, .tsv or .npz file.")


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
        known = set(other.classes) <= set(dataset.classes)
        classes = dataset.classes if known else ordered_classes(dataset.classes + other.classes)
        named = {name: (part, dataset.classes) for name, part in dataset.splits.items()}
        for name, (part, names) in (named | {"val": (val, other.classes)}).items():
            splits[name] = dataclasses.replace(part, labels=indices_of(names, classes)[part.labels])
    merged = dataclasses.replace(dataset, classes=classes, skipped=dataset.skipped + other.skipped)
    return merged.with_splits(**splits)
