"""Turns displays into pixels, on the device.

The geometry is that of the published 224-pixel displays, which come out exactly. At any other
size a pixel is the mean of the area that it covers, so the same displays exist at every size.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from zoo.data.search.layouts import JITTER

PITCH, BOX, BORDER = 39, 30, 15
LUMA = np.array([[0.299], [0.587], [0.114]], np.float32)


class Items(NamedTuple):
    """Items are flat colour between these edges of their box, so each is a tiny picture."""

    row_edges: tuple[int, ...]
    column_edges: tuple[int, ...]
    pictures: np.ndarray  # Nothing, the target, and two distractors: [4, rows, columns, 3].


def _items(rows: tuple[int, ...], columns: tuple[int, ...], *pictures: np.ndarray) -> Items:
    return Items(rows, columns, np.array([0 * pictures[0], *pictures], np.float32))


_RED, _GREEN, _WHITE = np.array([[255, 0, 0], [0, 255, 0], [255, 255, 255]])
_UPRIGHT = np.array([[0, 1, 0]] * 3)[..., None]
_FLAT = _UPRIGHT.swapaxes(0, 1)
_TWO = np.array([[1, 1, 1], [0, 0, 1], [1, 1, 1], [1, 0, 0], [1, 1, 1]])[..., None] * _WHITE
_THIRDS = (0, 10, 20, 30)

STIMULI = {
    "feature": _items(_THIRDS, _THIRDS, _UPRIGHT * _RED, _UPRIGHT * _GREEN, _UPRIGHT * _GREEN),
    "conjunction": _items(_THIRDS, _THIRDS, _UPRIGHT * _RED, _UPRIGHT * _GREEN, _FLAT * _RED),
    "2v5": _items((0, 4, 13, 17, 26, 30), (0, 4, 26, 30), _TWO, _TWO[:, ::-1], _TWO[:, ::-1]),
}


def window(grid: int) -> int:
    """The side of a display in the published pixels: 224 for five cells."""
    return grid * PITCH + 2 * BORDER - 1


def _coverage(edges: tuple[int, ...], grid: int, size: int) -> np.ndarray:
    """The share of each pixel that each band of each cell covers: [offsets, pixels, bands]."""
    # AlexNet's published displays are 3 pixels wider, and their cells start one pixel sooner.
    side, first = (227, 19) if (size, grid) == (227, 5) else (window(grid), 20)
    corners = first + PITCH * np.arange(grid) + np.arange(JITTER)[:, None] - JITTER // 2
    places = (corners[..., None] + np.array(edges)) * size / side
    passed = np.clip(places[:, None] - np.arange(size)[:, None, None], 0, 1)
    return np.diff(passed).reshape(JITTER, size, -1).astype(np.float32)


@functools.partial(jax.jit, static_argnames=("stimulus", "shape"))
def draw(displays: jax.Array, stimulus: str, shape: tuple[int, ...]) -> jax.Array:
    """uint8 images of `shape`, which is (height, width, 1 or 3)."""
    (height, width, channels), items = shape, STIMULI[stimulus]
    count, grid = len(displays), round((displays.shape[1] - 2) ** 0.5)
    pictures = items.pictures if channels == 3 else items.pictures @ LUMA
    _, rows, columns, _ = pictures.shape
    cells = jnp.asarray(pictures)[displays[:, :-2]]
    bands = cells.reshape(count, grid, grid, rows, columns, channels).swapaxes(2, 3)
    bands = bands.reshape(count, grid * rows, grid * columns, channels)
    down = jnp.asarray(_coverage(items.row_edges, grid, height))[displays[:, -2]]
    across = jnp.asarray(_coverage(items.column_edges, grid, width))[displays[:, -1]]
    # The default precision of accelerators would change the levels of edge pixels.
    lines = jnp.einsum("nijc,nxj->nixc", bands, across, precision="highest")
    images = jnp.einsum("nyi,nixc->nyxc", down, lines, precision="highest")
    return (images + 0.5).astype(jnp.uint8)
