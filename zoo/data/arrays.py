"""Datasets from arrays in memory and from .npz files."""

import dataclasses
import math
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

from zoo.config import DataConfig
from zoo.data.columns import assign_roles, ids_of, is_named_as_identifier
from zoo.data.dataset import SPLIT_NAMES, Dataset, Examples
from zoo.data.folders import IMAGE_SUFFIXES
from zoo.data.labels import class_name, indices_of, ordered_classes
from zoo.data.stores import ArrayStore
from zoo.data.table_sets import with_roles
from zoo.errors import ZooError, listed
from zoo.files import input_path, storable
from zoo.memory import require_memory


def as_inputs(values: Any, what: str) -> np.ndarray:
    """A batch as float32 rows of numbers, or as uint8, uint16 or float32 images, channels last."""
    try:
        array = np.asarray(values)
        if array.dtype.kind == "c":
            raise TypeError("they are complex")
        if array.dtype.kind not in "buif":
            array = array.astype(np.float32)
    except (ValueError, TypeError) as error:
        raise ZooError(f"{what} must be numbers, all examples of one shape: {error}") from error
    if array.ndim not in (2, 3, 4) or array.size == 0:
        raise ZooError(
            f"{what} must be [examples, features] or [examples, height, width], with or without "
            f"channels last, and not empty; the shape is {array.shape}."
        )
    if array.ndim == 4 and array.shape[1] in (1, 3) and array.shape[3] > 4:
        array = array.transpose(0, 2, 3, 1)  # PyTorch's layout.
    if array.ndim > 2 and array.dtype == bool:
        array = array * np.uint8(255)
    if array.ndim > 2 and array.dtype.kind in "iu" and _within_a_byte(array):
        array = array.astype(np.uint8, copy=False)
        return _on_white(array) if array.shape[3:] == (4,) else array
    if array.ndim > 2 and array.dtype.str[1:] == "u2":
        return array.astype(np.uint16, copy=False)
    with np.errstate(over="ignore"):
        array = array.astype(np.float32, copy=False)
    if not np.isfinite([array.min(), array.max()]).all():
        row = next(row for row, example in enumerate(array) if not np.isfinite(example).all())
        raise ZooError(f"{what}: example {row} holds NaN or infinity. Fill it in or leave it out.")
    return array


def _within_a_byte(array: np.ndarray) -> bool:
    return array.dtype == np.uint8 or (array.min() >= 0 and array.max() <= 255)


def _on_white(rgba: np.ndarray) -> np.ndarray:
    ink = (255 - rgba[..., :3]).astype(np.uint16) * rgba[..., 3:]
    return 255 - ((ink + 127) // 255).astype(np.uint8)


def _label_names(values: Any, count: int, what: str) -> list[str]:
    # As objects, or NumPy would turn a missing label among texts into the class "nan".
    labels = np.asarray(values, object if isinstance(values, list | tuple) else None)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    elif labels.ndim == 2 and np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all():
        labels = labels.argmax(axis=1)
    if labels.ndim == 2 and len(labels) == count:
        raise ZooError(
            f"{what} has {labels.shape[1]} values for each example, and is not one-hot. "
            "Multi-label and regression targets are not supported yet; give each example one class."
        )
    if labels.shape != (count,):
        raise ZooError(f"{what} has the shape {labels.shape}; give one label each for {count}.")
    if labels.dtype.kind in "iub":
        return [str(label) for label in labels.tolist()]
    names = []
    for row, label in enumerate(labels.tolist()):
        if getattr(label, "shape", None) == ():
            label = label.item()
        if isinstance(label, float) and math.isfinite(label):
            label = int(label) if label.is_integer() else f"{label:.7g}"
        if isinstance(label, bytes):
            label = label.decode(errors="backslashreplace")
        if not isinstance(label, int | str) or not str(label).strip():
            raise ZooError(f"{what}: label {row} is {label!r}. Labels are whole numbers or text.")
        names.append(class_name(str(label)))
    return names


def read_arrays(
    pair: tuple[Any, ...] | list[Any],
    config: DataConfig,
    columns: Sequence[str] | None = None,
    format_1: bool = False,
) -> Dataset:
    """The dataset for `(inputs, labels)`, where the labels may be None.

    A data frame's columns are sorted out as a table's are, or are a trained model's `columns`.
    For a model that knows no names, they are taken as they come.
    """
    if len(pair) != 2:
        raise ZooError(f"Arrays are given as (images, labels), not as {len(pair)} items.")
    header = None if format_1 or columns == () else column_names(pair[0])
    if not format_1:
        _refuse_paths(pair[0], header)
    inputs = as_inputs(pair[0], "The images") if header is None else np.asarray(pair[0])
    classes, labels = None, None
    if pair[1] is not None:
        names = _label_names(pair[1], len(inputs), "The array of labels")
        if not format_1 and len(titles := column_names(pair[1]) or ()) > 1:  # One-hot columns.
            names = [titles[int(name)] for name in names]
        labels = indices_of(names, classes := ordered_classes(names))
    if header is None:
        return Dataset("arrays", classes, {"train": Examples.from_array(inputs, labels)}, True)
    _require_aligned(*pair)
    index = _identifying_index(pair[0], header)
    header, cells = [*header, *index], [*inputs.T, *index.values()]
    roles = assign_roles(
        header, cells, _label_columns(header, pair[1], config), config, labels, columns
    )
    examples = Examples.from_store(frame_store(inputs, header, roles.features), labels)
    examples = dataclasses.replace(examples, ids=ids_of(header, cells, roles))
    return with_roles(Dataset("arrays", classes, {"train": examples}, True), header, roles, True)


def _refuse_paths(values: Any, header: Sequence[str] | None) -> None:
    """Beside columns of numbers, a column of file names is only text to be left out."""
    first = np.ravel(values[:1] if isinstance(values, list | tuple) else np.atleast_1d(values)[:1])
    texts = map(str, first) if first.dtype.kind in "OU" and len(header or ()) < 3 else ()
    if any(text.lower().endswith(IMAGE_SUFFIXES) for text in texts):
        raise ZooError(
            "These inputs are paths of images. Write them into a .csv file with the columns "
            "`image` and `label`, and give that as the dataset."
        )


def _require_aligned(frame: Any, labels: Any) -> None:
    own, theirs = (getattr(each, "index", None) for each in (frame, labels))
    if hasattr(own, "equals") and hasattr(theirs, "equals"):
        rows, others = list(cast(Any, own)), list(cast(Any, theirs))
        if rows != others and set(rows) == set(others):
            raise ZooError(
                "The data frame and its labels have the same rows in different orders. Give "
                "labels.loc[frame.index] or, to pair them by position, labels.to_numpy()."
            )


def _identifying_index(frame: Any, header: Sequence[str]) -> dict[str, np.ndarray]:
    """The levels of a frame's index that are named as identifiers are, such as `patient_id`."""
    levels = getattr(getattr(frame, "index", None), "names", ())
    names = [
        x for x in levels if isinstance(x, str) and x not in header and is_named_as_identifier(x)
    ]
    return {name: np.asarray(frame.index.get_level_values(name)) for name in names}


def _label_columns(header: Sequence[str], labels: Any, config: DataConfig) -> list[int]:
    """A frame often still holds the labels that were taken from it."""
    names = {config.label_column, getattr(labels, "name", None), *(column_names(labels) or ())}
    return [place for place, title in enumerate(header) if title in names]


def column_names(values: Any) -> list[str] | None:
    """A data frame's, unless they are only the numbers that pandas gives an array's."""
    titles = list(getattr(values, "columns", ()))
    if not any(isinstance(title, str) for title in titles):
        return None
    names = list(map(str, titles))
    if len({name.casefold() for name in names}) < len(names):
        raise ZooError(f"Two of the columns {listed(names)} have one name. Rename one of them.")
    return names


def frame_store(cells: np.ndarray, header: Sequence[str], places: Sequence[int]) -> ArrayStore:
    for place in places if cells.dtype.kind not in "buif" else ():
        try:
            cells[:, place].astype(np.float32)
        except (TypeError, ValueError) as error:
            raise ZooError(
                f"The column {header[place]!r} must hold numbers ({error}). Encode it, or leave it "
                "out with --set=data.drop_columns=NAME."
            ) from None
    names = tuple(header[place] for place in places)
    return ArrayStore(as_inputs(cells[:, places], "The data frame's features"), names)


def _require_room(archive: np.lib.npyio.NpzFile, path: Path) -> None:
    """Reads only the headers. All but 8-bit and 16-bit images are also held as float32."""
    size = 0
    for name in archive.zip.namelist() if archive.zip else ():
        if name.lower().startswith(("x_", "y_")) and archive.zip:
            with archive.zip.open(name) as member:
                is_first = np.lib.format.read_magic(member) == (1, 0)
                formats = np.lib.format
                read = formats.read_array_header_1_0 if is_first else formats.read_array_header_2_0
                shape, _, dtype = read(member)
            converted = dtype.str[1:] not in ("u1", "u2", "f4") or len(shape) < 3
            size += math.prod(shape) * (dtype.itemsize + (4 if converted and dtype != "f4" else 0))
    remedy = "Take a part of it, or save the images as files, which are streamed."
    require_memory(size, f"Loading {path}", remedy)


def read_npz(path: Path, labelled: bool = True) -> Dataset:
    """Reads `x_train`, `y_train` and their like for `val` and `test`."""
    inputs, names = {}, {}
    try:
        with input_path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            _require_room(archive, path)
            keys = {key.lower(): key for key in archive.files}
            for suffix, split in SPLIT_NAMES.items():
                x, y = f"x_{suffix}", f"y_{suffix}"
                if (x in keys) != (y in keys) and labelled:
                    raise ZooError(
                        f"{path} needs both {x} and {y}; it has {listed(keys.values())}."
                    )
                if x in keys:
                    inputs[split] = as_inputs(archive[keys[x]], f"{x} in {path}")
                if x in keys and labelled:
                    count = len(inputs[split])
                    names[split] = _label_names(archive[keys[y]], count, f"{y} in {path}")
    except (ZooError, OSError):
        raise
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise ZooError(
            f"Cannot read {path}: {error}. Write it with numpy.savez, from arrays of numbers or "
            "text; arrays of Python objects are never loaded."
        ) from error
    if not inputs:
        raise ZooError(
            f"{path} holds {listed(keys.values()) or 'nothing'}. Name the arrays x_train and "
            "y_train, and x_test and y_test if there is a test split."
        )
    classes = ordered_classes(name for split in names.values() for name in split)
    labels = {split: indices_of(texts, classes) for split, texts in names.items()}
    splits = {split: Examples.from_array(inputs[split], labels.get(split)) for split in inputs}
    return Dataset(storable(str(path)), classes or None, splits, unsplit=list(splits) == ["train"])
