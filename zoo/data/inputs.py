"""Whatever users hand to `predict`, as examples without labels."""

import contextlib
import dataclasses
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import numpy as np
from PIL import Image

from zoo.config import DataConfig
from zoo.data.arrays import as_inputs, column_names, frame_store, read_npz
from zoo.data.columns import assign_roles, ids_of
from zoo.data.dataset import Examples
from zoo.data.folders import images_in
from zoo.data.images.store import ImageStore, Item, UnreadableImage, refuse_unreadable
from zoo.data.numbers import is_number
from zoo.data.preprocessing import Preprocessing
from zoo.data.stores import ArrayStore
from zoo.data.table_sets import feature_store
from zoo.data.tables import TABLE_SUFFIXES, read_table
from zoo.errors import ZooError, listed
from zoo.files import PathLike, input_path


def as_examples(
    images: Any,
    preprocessing: Preprocessing,
    skip_unreadable: bool | None = False,
    image_column: str = "image",
) -> Examples:
    """Takes one or a list of paths, folders, PIL images and arrays, or a whole batch as an array.

    A path may also be an .npz file, or a table of images or of numbers. A model of numbers takes
    rows too. Examples have names if any of them comes from a file. `skip_unreadable` is None
    if the caller has no such option.
    """
    if isinstance(images, str | os.PathLike | Image.Image):
        images = [images]
    if len(preprocessing.shape) == 1 and (header := column_names(images)):
        return _from_frame(np.asarray(images), header, preprocessing)
    if hasattr(images, "__array__") and np.asarray(images).dtype.kind in "OU":
        images = np.asarray(images).tolist()
    if hasattr(images, "__array__"):
        return _from_array(images, preprocessing)
    if not hasattr(images, "__iter__") or isinstance(images, bytes):
        raise ZooError(f"Give paths, PIL images or arrays, not {type(images).__name__}.")
    items = list(images)
    if not items:
        raise ZooError("There is nothing to read: the list of inputs is empty.")
    if not any(isinstance(item, str | os.PathLike | Image.Image) for item in items):
        kinds = {(getattr(item, "shape", None), getattr(item, "dtype", None)) for item in items}
        if len(kinds) == 1 or len(preprocessing.shape) == 1:
            return _from_array(items, preprocessing, batch=getattr(items[0], "ndim", 0) > 1)
    if all(_suffix(item) == ".npz" for item in items):
        return Examples.concatenate([part for item in items for part in _from_npz(item)])
    if len(preprocessing.shape) == 1:
        return Examples.concatenate([_from_table(item, preprocessing) for item in items])
    return _from_items(items, skip_unreadable, image_column)


def _suffix(item: Any) -> str:
    return Path(item).suffix.lower() if isinstance(item, str | os.PathLike) else ""


def _from_frame(cells: np.ndarray, header: list[str], preprocessing: Preprocessing) -> Examples:
    """Columns by name or, for a model that was trained on plain arrays, as they come."""
    known = preprocessing.columns or header
    places = assign_roles(header, [*cells.T], (), DataConfig(), known=known).features
    return Examples.from_store(frame_store(cells, header, places))


def _from_array(values: Any, preprocessing: Preprocessing, batch: bool = False) -> Examples:
    if len(preprocessing.shape) == 1:
        one_row = np.asarray(values, object if isinstance(values, list) else None).ndim == 1
        if one_row and hasattr(values, "to_frame") and preprocessing.columns:  # A named row.
            return as_examples(values.to_frame().T, preprocessing)
        return Examples.from_array(as_inputs([values] if one_row else values, "The rows"))
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ZooError("Give images of several sizes as NumPy arrays, not as lists.") from error
    if not batch and _is_one_image(array.shape, preprocessing):
        array = array[None]
    return Examples.from_array(as_inputs(array, "The images"))


def _is_one_image(shape: tuple[int, ...], preprocessing: Preprocessing) -> bool:
    height, width, channels = preprocessing.shape
    if len(shape) == 2:
        if shape[1] == height * width * channels:
            raise ZooError(
                f"An array of {shape} looks like flattened images. Reshape it to "
                f"(-1, {height}, {width}, {channels})."
            )
        return True
    if len(shape) != 3 or shape == preprocessing.shape:
        return len(shape) == 3
    if shape[0] == channels == 3 and shape[2] > 4:
        raise ZooError(
            f"An array of {shape} could be one colour image or three grey ones. Put the channels "
            "last, or give a list of images."
        )
    return shape[2] in (1, 3, 4) and shape[1:] != (height, width)


def _from_npz(item: PathLike) -> Iterator[Examples]:
    for split, examples in read_npz(_existing(item), labelled=False).splits.items():
        store = cast(ArrayStore, examples.store)
        store.names = [f"{item}:x_{split}[{row}]" for row in range(len(store))]
        yield examples


def _files(path: Path, image_column: str) -> list[Path]:
    if path.is_dir():
        return [path / file for file in images_in(path)]
    if _suffix(path) not in TABLE_SUFFIXES:
        return [path]
    table = read_table(path, lambda cells: image_column.casefold() in cells, repr(image_column))
    files = table.paths(cast(int, table.find(image_column)))
    # A trial list may show an image twice; a table of captions only repeats its name.
    return list(map(Path, files if table.find("caption") is None else dict.fromkeys(files)))


def _from_items(items: list[Any], skip_unreadable: bool | None, image_column: str) -> Examples:
    images: list[Item] = []
    names: list[str] = []
    for item in items:
        if isinstance(item, str | os.PathLike):
            files = _files(_existing(item, bool(skip_unreadable)), image_column)
            images += [str(file.absolute()) for file in files]
            names += map(str, files)
        else:
            images.append(item if isinstance(item, Image.Image) else _as_image(item))
            names.append(f"number {len(names)}")
    for image in images:
        if isinstance(image, Image.Image):
            _load(image)
    store = ImageStore(images, names if any(isinstance(image, str) for image in images) else None)
    store.may_skip = skip_unreadable is not None
    examples = Examples.from_store(store)
    return readable(examples, skip=True) if skip_unreadable else examples


def readable(examples: Examples, skip: bool) -> Examples:
    """Checks every file before any work, and names all that cannot be read."""
    if not isinstance(examples.store, ImageStore):
        return examples
    kept, problems = examples.store.screen(examples.rows)
    refuse_unreadable(problems, skip, any_left=len(kept) > 0, how="--skip_unreadable")
    return examples.take(kept)


@contextlib.contextmanager
def naming_all_unreadable(examples: Examples) -> Iterator[None]:
    """If one file fails, the error names all the others that would."""
    try:
        yield
    except UnreadableImage:
        readable(examples, skip=False)
        raise


def _load(image: Image.Image) -> None:
    """Pillow loads lazily, and not safely from several threads if an image is listed twice."""
    try:
        image.load()
    except (OSError, ValueError) as error:
        raise ZooError(
            f"Cannot read the image {getattr(image, 'filename', '')}: {error}."
        ) from error


def _as_image(values: Any) -> Image.Image:
    store = ArrayStore(as_inputs([values], "Each image"))
    if store.shape[2:] == (1,) and store.array.dtype != np.uint8:
        return Image.fromarray(store.array.reshape(store.shape[:2]))
    if store.white is None:
        raise ZooError(
            f"An array of {store.shape} among images of several sizes must be grey or RGB, as "
            "uint8 or as floats from 0 to 1."
        )
    levels = np.rint(store.array[0] * np.float32(255 / store.white)).astype(np.uint8)
    return Image.fromarray(levels.reshape(store.shape[:2]) if store.shape[2] == 1 else levels)


def _existing(item: PathLike, may_be_missing: bool = False) -> Path:
    path = input_path(item)
    if not item or not (may_be_missing or path.exists()):
        raise ZooError(f"There is no file or folder {os.fspath(item)!r}. Check the path.")
    return path


def _from_table(item: Any, preprocessing: Preprocessing) -> Examples:
    if _suffix(item) not in TABLE_SUFFIXES:
        raise ZooError(
            f"The model takes {preprocessing.describe()}, as an array or a .csv or .tsv file, "
            f"not {item}."
        )
    path = _existing(item)
    if columns := preprocessing.columns:
        titles = {title.casefold() for title in columns}
        table = read_table(path, titles.issubset, f"the model's: {listed(map(repr, columns), 40)}")
    else:

        def is_header(cells: list[str]) -> bool:
            return (
                sum(bool(cell) and not is_number(cell) for cell in cells) >= preprocessing.shape[0]
            )

        table = read_table(
            path, is_header, f"a header that names {preprocessing.shape[0]} features"
        )
    others = [table.find("label")]
    roles = assign_roles(table.header, table.columns, others, DataConfig(), known=columns)
    store = feature_store(table, roles.features)
    store.names = [f"{path}:{line}" for line in table.lines]
    ids = ids_of(table.header, table.columns, roles)
    return dataclasses.replace(Examples.from_store(store), ids=ids)
