"""Sliding windows over maps shaped [outer, height, width, inner].

`inner` is the channels or the batch. It is never split, so every copy moves contiguous rows.
"""

import dataclasses
import itertools

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from zoo.layers.fusion import stored

Size = tuple[int, ...]  # Height and width.


@dataclasses.dataclass(frozen=True)
class Window:
    """A square of `size` that moves by `stride`, starting `padding` before the map's edge."""

    size: int
    stride: int = 1
    padding: int = 0

    def counts(self, size: Size) -> Size:
        """How many places it takes, down and across, in a padded map."""
        return tuple((each + 2 * self.padding - self.size) // self.stride + 1 for each in size)

    def pixels(self, size: Size, counts: Size) -> np.ndarray:
        """[size, size, rows, columns]: the pixel that each cell sees, or -1 beyond the map."""
        i, j, row, column = np.ix_(*map(np.arange, (self.size, self.size, *counts)))
        y, x = i + row * self.stride - self.padding, j + column * self.stride - self.padding
        return np.where((y >= 0) & (y < size[0]) & (x >= 0) & (x < size[1]), y * size[1] + x, -1)


def take(x: jax.Array, rows: np.ndarray) -> jax.Array:
    """[outer, *rows.shape, inner] from [outer, row, inner], with zeros where `rows` is -1."""
    numbers = lax.GatherDimensionNumbers((0, 2), (1,), (1,))
    indices = np.maximum(rows, 0).astype(np.int32).reshape(-1, 1)
    taken = lax.gather(x, indices, numbers, (x.shape[0], 1, x.shape[2]), mode="promise_in_bounds")
    if rows.min() < 0:
        present = lax.broadcast_in_dim(rows.ravel() >= 0, taken.shape, (1,))
        taken = lax.select(present, taken, lax.full_like(taken, 0))
    return taken.reshape(x.shape[0], *rows.shape, x.shape[2])


def unfold(x: jax.Array, pixels: np.ndarray) -> jax.Array:
    """Copies out the `pixels` of a map, as [outer, *pixels.shape, inner]."""
    return take(x.reshape(x.shape[0], -1, x.shape[3]), pixels)


def fold(cells: jax.Array, pixels: np.ndarray, size: Size) -> jax.Array:
    """The transpose of `unfold`: each pixel sums the cells that saw it.

    It gathers, once for each time that windows overlap, because XLA's scatter is slow.
    """
    cells = cells.reshape(cells.shape[0], -1, cells.shape[-1])
    first, *rest = (take(cells, each) for each in viewers(pixels, size))
    return stored(sum(rest, first))


def viewers(pixels: np.ndarray, size: Size) -> np.ndarray:
    """[overlap, height, width]: the places in flattened `pixels` that hold each pixel, then -1."""
    flat = pixels.ravel()
    places = np.argsort(flat, kind="stable")[np.count_nonzero(flat < 0) :]
    seen = flat[places]
    repeat = np.arange(len(seen)) - np.searchsorted(seen, seen)
    table = np.full((repeat.max(initial=0) + 1, size[0] * size[1]), -1)
    table[repeat, seen] = places
    return table.reshape(-1, *size)


def views(x: jax.Array, window: Window, fill: float) -> list[jax.Array]:
    """What each cell of the window sees at every place, in reading order."""
    counts = window.counts(x.shape[1:3])
    if window.padding:
        edge = (window.padding, window.padding, 0)
        x = lax.pad(x, jnp.asarray(fill, x.dtype), [(0, 0, 0), edge, edge, (0, 0, 0)])
    height, width = ((count - 1) * window.stride + 1 for count in counts)
    strides = (1, window.stride, window.stride, 1)
    return [
        lax.slice(x, (0, i, j, 0), (x.shape[0], i + height, j + width, x.shape[3]), strides)
        for i, j in itertools.product(range(window.size), repeat=2)
    ]
