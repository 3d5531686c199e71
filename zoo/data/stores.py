"""Where inputs are kept. A store hands out any of its rows, fitted to a model's input."""

import abc
import functools
import hashlib
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from zoo.data.images import digits, pixels
from zoo.data.keys import image_keys, row_keys
from zoo.data.preprocessing import Preprocessing
from zoo.errors import ZooError, listed

_HASHED_BYTES = 2**24  # At a time, so that no copy of a whole array is made.


class Store(Protocol):
    @property
    def names(self) -> Sequence[str] | None: ...

    def __len__(self) -> int: ...

    def read(self, rows: np.ndarray, preprocessing: Preprocessing) -> np.ndarray:
        """Those rows, each of `preprocessing.shape`, as uint8 or float32.

        The dtype is the same for any rows, except that unchecked files may prove to be deep.
        """

    def is_fitted(self, preprocessing: Preprocessing) -> bool:
        """Whether reading is little more than indexing."""

    def shapes(self, rows: np.ndarray) -> set[tuple[int, ...]]:
        """The shapes that those rows have before fitting."""

    def identities(self, rows: np.ndarray) -> Sequence[object]:
        """Values that are equal for rows with the same bytes, in this store only."""

    def keys(self, rows: np.ndarray) -> np.ndarray:
        """Content keys, which are equal for copies in any store."""

    def numbers(self, rows: np.ndarray) -> np.ndarray | None:
        """Those rows, if they are rows of numbers and not images."""

    def digest(self, rows: np.ndarray) -> bytes:
        """A hash of those rows' contents, in order."""


class Drawn(abc.ABC):
    """A store of generated images. Training keeps only their `codes` on the device."""

    codes: np.ndarray

    @abc.abstractmethod
    def draw(self, codes: Any, preprocessing: Preprocessing) -> Any:
        """The fitted images for some rows of `codes`, as a pure JAX function."""


class ArrayStore:
    """Images or rows of numbers in memory. `columns` names the features of a table."""

    names: Sequence[str] | None = None

    def __init__(self, array: np.ndarray, columns: tuple[str, ...] | None = None):
        self.array, self.columns = array, columns
        self.shape = (*array.shape[1:], 1) if array.ndim == 3 else array.shape[1:]
        self.holds_images = len(self.shape) == 3 and self.shape[2] in (1, 3)

    def __len__(self) -> int:
        return len(self.array)

    @functools.cached_property
    def white(self) -> float | None:
        """The value of a white pixel, or None if the numbers are not brightnesses."""
        return pixels.white_of(self.array) if self.holds_images else None

    @functools.cached_property
    def _keys(self) -> np.ndarray:
        return row_keys(self.array) if len(self.shape) == 1 else image_keys(self.array)

    def keys(self, rows: np.ndarray) -> np.ndarray:
        return self._keys[rows]

    def numbers(self, rows: np.ndarray) -> np.ndarray | None:
        return self.array[rows] if len(self.shape) == 1 else None

    def is_fitted(self, preprocessing: Preprocessing) -> bool:
        alike = preprocessing.shape in (self.shape, self.array.shape[1:])
        return len(self.shape) == 1 or (alike and preprocessing.crop_fraction == 1)

    def read(self, rows: np.ndarray, preprocessing: Preprocessing) -> np.ndarray:
        if len(self.shape) == 1:
            return self._features(rows, preprocessing)
        fitted = self.is_fitted(preprocessing)
        if not fitted and not self.holds_images:
            raise ZooError(
                f"The examples have the shape {self.shape}, but the model takes "
                f"{preprocessing.shape}. Only grey and RGB images can be resized."
            )
        batch = self.array[rows]
        if self.holds_images and (len(preprocessing.shape) == 3 or not fitted):
            batch = self._in_units_of(preprocessing, batch)
        if batch.dtype != np.uint8:
            batch = batch.astype(np.float32, copy=False)
        if fitted:
            batch = batch.reshape(len(rows), *preprocessing.shape)
            for index in digits.on_light_paper(batch) if preprocessing.digit else ():
                batch[index] = pixels.fit_array(batch[index], preprocessing)
            return batch
        result = np.empty((len(rows), *preprocessing.shape), batch.dtype)
        for index, image in enumerate(batch):
            result[index] = pixels.fit_array(image.reshape(self.shape), preprocessing)
        return result

    def _in_units_of(self, preprocessing: Preprocessing, batch: np.ndarray) -> np.ndarray:
        if batch.dtype == np.uint8 or len(preprocessing.shape) != 3:
            pixels.require_pixel_model(preprocessing)
            return batch * np.uint8(255) if self.white == 1 and not preprocessing.is_dark else batch
        if not preprocessing.takes_pixels:
            return batch
        white = pixels.WHITE_OF_16_BITS if self.array.dtype == np.uint16 else self.white
        if white is None:
            raise ZooError(
                f"The images hold values from {self.array.min():.3g} to {self.array.max():.3g}, "
                "but the model takes pixels and normalises them itself. Give it uint8 or uint16 "
                "images, or floats from 0 to 1."
            )
        return batch.astype(np.float32, copy=False) * np.float32(255 / white)

    def _features(self, rows: np.ndarray, preprocessing: Preprocessing) -> np.ndarray:
        batch = self.array[rows].astype(np.float32, copy=False)
        if self.columns and preprocessing.columns:
            places = {name.casefold(): place for place, name in enumerate(self.columns)}
            if missing := [name for name in preprocessing.columns if name.casefold() not in places]:
                raise ZooError(
                    f"The model was trained with the columns {listed(missing)}, which the table "
                    f"lacks. It has {listed(self.columns)}."
                )
            return batch[:, [places[name.casefold()] for name in preprocessing.columns]]
        if self.shape != preprocessing.shape:
            raise ZooError(
                f"The examples are rows of {self.shape[0]} numbers, but the model takes "
                f"{preprocessing.describe()}."
            )
        return batch

    def shapes(self, rows: np.ndarray) -> set[tuple[int, ...]]:
        return {self.shape}

    def identities(self, rows: np.ndarray) -> Sequence[object]:
        if not self.holds_images:
            return rows.tolist()  # Equal rows of a table are separate observations.
        return [hashlib.sha256(self.array[row].tobytes()).digest() for row in rows]

    def digest(self, rows: np.ndarray) -> bytes:
        # Runs know their uint16 arrays by the float32 values that are read from them.
        dtype = np.dtype(np.float32) if self.array.dtype == np.uint16 else self.array.dtype
        digest = hashlib.sha256(f"{dtype} {self.shape} {self.columns}".encode())
        step = max(1, _HASHED_BYTES // self.array[:1].nbytes)
        for start in range(0, len(rows), step):
            digest.update(np.ascontiguousarray(self.array[rows[start : start + step]], dtype).data)
        return digest.digest()


class Chain:
    """Several stores, end to end."""

    def __init__(self, stores: Sequence[Store]):
        self.stores = stores
        self.starts = np.cumsum([0, *map(len, stores)])

    def __len__(self) -> int:
        return int(self.starts[-1])

    @functools.cached_property
    def names(self) -> Sequence[str] | None:
        if any(store.names is None for store in self.stores):
            return None
        return [name for store in self.stores for name in store.names or ()]

    def _divide(self, rows: np.ndarray) -> Iterator[tuple[Store, np.ndarray, np.ndarray]]:
        """Each store, which of `rows` are in it, and its own numbers for them."""
        for store, start in zip(self.stores, self.starts, strict=False):
            inside = (rows >= start) & (rows < start + len(store))
            yield store, inside, rows[inside] - start

    def read(self, rows: np.ndarray, preprocessing: Preprocessing) -> np.ndarray:
        parts = [(at, store.read(own, preprocessing)) for store, at, own in self._divide(rows)]
        dtype = np.result_type(*(part for _, part in parts))
        result = np.empty((len(rows), *preprocessing.shape), dtype)
        for inside, part in parts:
            result[inside] = part
        return result

    def is_fitted(self, preprocessing: Preprocessing) -> bool:
        return all(store.is_fitted(preprocessing) for store in self.stores)

    def shapes(self, rows: np.ndarray) -> set[tuple[int, ...]]:
        return {shape for store, _, own in self._divide(rows) for shape in store.shapes(own)}

    def identities(self, rows: np.ndarray) -> Sequence[object]:
        keys: dict[int, object] = {}
        for store, inside, own in self._divide(rows):
            keys.update(zip(rows[inside], store.identities(own), strict=True))
        return [keys[row] for row in rows]

    def keys(self, rows: np.ndarray) -> np.ndarray:
        keys = np.empty(len(rows), np.uint64)
        for store, inside, own in self._divide(rows):
            keys[inside] = store.keys(own)
        return keys

    def numbers(self, rows: np.ndarray) -> np.ndarray | None:
        parts = [store.numbers(own) for store, _, own in self._divide(rows)]
        tables = [part for part in parts if part is not None]
        return np.concatenate(tables) if len(tables) == len(parts) else None

    def digest(self, rows: np.ndarray) -> bytes:
        return b"".join(store.digest(own) for store, _, own in self._divide(rows))
