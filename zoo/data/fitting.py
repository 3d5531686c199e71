"""Chooses a new model's preprocessing from its training examples."""

import math

import numpy as np

from zoo.config import DataConfig
from zoo.data.dataset import Examples
from zoo.data.images.store import ImageStore
from zoo.data.loading import load_all
from zoo.data.preprocessing import Preprocessing
from zoo.data.stores import ArrayStore
from zoo.errors import ZooError

_SAMPLED_VALUES = 2**22
_SAMPLED_FILES = 256
_MOST_SAMPLED_VALUES = 2**26


def choose_preprocessing(examples: Examples, config: DataConfig, largest: int) -> Preprocessing:
    """`largest` bounds the sides of images from files, unless `config.image_size` is set."""
    return with_statistics(choose_input(examples, config, largest), examples)


def choose_input(examples: Examples, config: DataConfig, largest: int) -> Preprocessing:
    """The input's shape and scale, without loading any example."""
    array = examples.store if isinstance(examples.store, ArrayStore) else None
    shapes = examples.store.shapes(examples.rows)
    if array is None or array.holds_images:
        shape = _image_shape(shapes, config, largest if array is None else None)
    elif config.image_size or config.channels:
        raise ZooError(
            "data.image_size and data.channels are for grey or RGB images, but these examples "
            f"have the shape {array.shape}. Leave both unset."
        )
    else:
        shape = array.shape
    return Preprocessing(
        shape=shape,
        mean=(0.0,) * shape[-1],
        std=(1.0,) * shape[-1],
        scale=255.0 if array is None or array.white else 1.0,
        draft=True,
        columns=None if array is None else array.columns,
        white=examples.store.white if isinstance(examples.store, ImageStore) else None,
    )


def with_statistics(plain: Preprocessing, examples: Examples) -> Preprocessing:
    """Adds the mean and deviation of a fixed sample."""
    values = math.prod(plain.shape)
    in_memory = isinstance(examples.store, ArrayStore)
    count = max(64, _SAMPLED_VALUES // values) if in_memory else _SAMPLED_FILES
    count = min(count, max(_MOST_SAMPLED_VALUES // values, 1))
    mean, std = _moments(load_all(examples.take(_spread(len(examples), count)), plain))
    # A constant channel or column is only centred.
    std = np.where(std > 1e-7 * np.abs(mean), std / plain.scale, 1.0)
    return plain.model_copy(update={"mean": _rounded(mean / plain.scale), "std": _rounded(std)})


def _image_shape(
    shapes: set[tuple[int, ...]], config: DataConfig, largest: int | None
) -> tuple[int, ...]:
    channels = config.channels or max(shape[2] for shape in shapes)
    if config.image_size:
        return config.image_size, config.image_size, channels
    (height, width), *others = {shape[:2] for shape in shapes}
    if largest is None or (not others and max(height, width) <= largest):
        return height, width, channels
    side = min(largest, max(min(shape[:2]) for shape in shapes))
    return side, side, channels


def _spread(total: int, count: int) -> np.ndarray:
    """Indices at golden-ratio steps: fixed, and unlike even steps not in time with the classes."""
    if total <= count:
        return np.arange(total)
    return np.sort((np.arange(count) * (math.sqrt(5) - 1) / 2 % 1 * total).astype(np.intp))


def _moments(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values = sample.reshape(-1, sample.shape[-1])
    if values.dtype == np.uint8 and values.shape[1] <= 3:
        shares = np.stack([np.bincount(channel, minlength=256) for channel in values.T]) / len(
            values
        )
        mean = shares @ np.arange(256)
        return mean, np.sqrt((shares * (np.arange(256) - mean[:, None]) ** 2).sum(axis=1))
    return values.mean(axis=0, dtype=np.float64), values.std(axis=0, dtype=np.float64)


def _rounded(values: np.ndarray) -> tuple[float, ...]:
    return tuple(float(str(value)) for value in values.astype(np.float32))
