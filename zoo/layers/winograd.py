"""Winograd's convolution (Lavin and Gray, 2016), for stride 1 and many channels.

A tile of t x t outputs takes (t + k - 1)^2 multiplications a channel pair in place of (t k)^2:
the tile and the kernel are evaluated as polynomials, multiplied, and interpolated back.
"""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from zoo.layers.direct import Direct
from zoo.layers.fusion import stored
from zoo.layers.products import product
from zoo.layers.windows import Size, Window, fold, unfold

# Where to evaluate, by the width of the input tile. Each point comes with its negative, and all
# with infinity. They were searched for the least rounding error, which doubles with each step.
_POINTS = {
    4: (0, 1),
    5: (3 / 8, 4 / 3),
    6: (0, 2 / 3, 3 / 2),
    7: (1 / 4, 3 / 4, 2),
    8: (0, 1 / 2, 1, 2),
    9: (1 / 4, 2 / 3, 1, 5 / 2),
    10: (0, 2 / 5, 3 / 4, 4 / 3, 5 / 2),
}
SPANS = tuple(_POINTS)


@functools.cache
def transforms(tile: int, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The matrices for an input tile's side, a whole kernel, and an output tile's side."""
    span = tile + size - 1
    points = np.unique(np.outer(_POINTS[span], (1.0, -1.0)))

    def evaluation(terms: int) -> np.ndarray:
        return np.vstack([np.vander(points, terms, increasing=True), np.eye(terms)[-1]])

    kernel = np.kron(evaluation(size), evaluation(size))
    return np.linalg.inv(evaluation(span)).T, kernel, evaluation(tile).T


def mix(down: np.ndarray, across: np.ndarray, tiles: jax.Array) -> jax.Array:
    """Multiplies the first axis of `tiles` by `down` and the second by `across`."""
    mixed = product(jnp.float32(down), tiles.reshape(len(tiles), -1))
    each_row = jnp.float32(np.broadcast_to(across, (len(down), *across.shape)))
    mixed = product(each_row, mixed.reshape(len(down), tiles.shape[1], -1))
    return mixed.reshape(len(down), len(across), *tiles.shape[2:])


@dataclasses.dataclass(frozen=True)
class Tiling:
    """A linear map from a picture to its transformed tiles, [point, point, outer, tile, inner]."""

    window: Window
    size: Size
    counts: Size
    matrix: np.ndarray

    def split(self, x: jax.Array) -> jax.Array:
        down, across, pixels = self._plan()
        x = stored(x)
        tiles = x[:, :, :, None] if pixels is None else unfold(x, pixels)
        return mix(down, across, stored(tiles.transpose(1, 2, 0, 3, 4)))

    def join(self, tiles: jax.Array) -> jax.Array:
        """The transpose of `split`."""
        down, across, pixels = self._plan()
        tiles = mix(down.T, across.T, tiles).transpose(2, 0, 1, 3, 4)
        return stored(tiles[:, :, :, 0]) if pixels is None else fold(tiles, pixels, self.size)

    def _plan(self) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        start, span = self.window.padding, self.window.size
        if self.counts == (1, 1):  # Padding then only drops columns of the matrix.
            down, across = (self.matrix[:, start : start + each] for each in self.size)
            return down, across, None
        pixels = self.window.pixels(self.size, self.counts)
        return self.matrix, self.matrix, pixels.reshape(span, span, -1)


@dataclasses.dataclass(frozen=True)
class Winograd(Direct):
    """Always in float32: the transforms would magnify bfloat16's rounding too much."""

    tile: int
    training_tile: int

    def infer(self, x: jax.Array, kernel: jax.Array) -> jax.Array:
        return self._convolve(x, kernel, self.tile)[0]

    def forward(self, x: jax.Array, kernel: jax.Array) -> tuple[jax.Array, Any]:
        return self._convolve(x, kernel, self.training_tile)

    def backward(self, inputs: Any, saved: Any, grad: jax.Array) -> tuple[jax.Array, ...]:
        (x, kernel), (data, weights) = inputs, saved
        source, result = self._tilings(x.shape[1:3], self.training_tile)
        tiles = result.split(grad)
        grad = tiles.reshape(*data.shape[:2], -1)
        x_grad = source.join(product(grad, weights, (1, 1)).reshape(*tiles.shape[:4], -1))
        weights_grad = product(data, grad, (0, 0)).reshape(len(data), -1)
        matrix = transforms(self.training_tile, self.window.size)[1]
        return x_grad, product(jnp.float32(matrix.T), weights_grad).reshape(kernel.shape)

    def _convolve(self, x: jax.Array, kernel: jax.Array, tile: int) -> tuple[jax.Array, Any]:
        source, result = self._tilings(x.shape[1:3], tile)
        matrix = transforms(tile, self.window.size)[1]
        weights = product(jnp.float32(matrix), kernel.reshape(matrix.shape[1], -1))
        weights = weights.reshape(-1, *kernel.shape[2:])
        tiles = source.split(x)
        data = tiles.reshape(len(weights), -1, x.shape[3])
        return result.join(product(data, weights).reshape(*tiles.shape[:4], -1)), (data, weights)

    def _tilings(self, size: Size, tile: int) -> tuple[Tiling, Tiling]:
        source, _, result = transforms(tile, self.window.size)
        outputs = self.window.counts(size)
        counts = tuple(-(-each // tile) for each in outputs)
        return (
            Tiling(Window(len(source), tile, self.window.padding), size, counts, source),
            Tiling(Window(tile, tile), outputs, counts, result.T),
        )
