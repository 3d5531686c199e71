"""Winograd's convolution (Lavin and Gray, 2016), for stride 1 and many channels.

A tile of t x t outputs takes (t + k - 1)^2 multiplications a channel pair in place of (t k)^2:
the tile and the kernel are evaluated as polynomials, multiplied, and interpolated back.
"""

import dataclasses
import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from zoo.layers.direct import Direct
from zoo.layers.fusion import in_parts, stored
from zoo.layers.pooling import HALVE, spread_over
from zoo.layers.products import product
from zoo.layers.windows import Size, Window, fold, unfold

# Where to evaluate, by the width of the input tile. Each point comes with its negative, and all
# with infinity. They were searched for the least rounding error, which grows with the width.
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


def _mix(down: np.ndarray, across: np.ndarray, tiles: jax.Array) -> jax.Array:
    """Multiplies the first axis of `tiles` by `down` and the second by `across`."""
    mixed = product(jnp.float32(down), tiles.reshape(len(tiles), -1))
    each_row = jnp.float32(np.broadcast_to(across, (len(down), *across.shape)))
    mixed = product(each_row, mixed.reshape(len(down), tiles.shape[1], -1))
    return mixed.reshape(len(down), len(across), *tiles.shape[2:])


@dataclasses.dataclass(frozen=True)
class Tiling:
    """Cuts maps of `size` into `counts` tiles, held as [row, column, batch, tile, channels]."""

    window: Window
    size: Size
    counts: Size

    @property
    def whole(self) -> bool:
        """One tile is the map itself, left unpadded: its padding drops columns of a transform."""
        return self.counts == (1, 1) and max(self.size) + self.window.padding <= self.window.size

    def cut(self, x: jax.Array) -> jax.Array:
        x = stored(x)
        tiles = x[:, :, :, None] if self.whole else unfold(x, self._pixels())
        return stored(tiles.transpose(1, 2, 0, 3, 4))

    def paste(self, tiles: jax.Array) -> jax.Array:
        """The transpose of `cut`."""
        tiles = tiles.transpose(2, 0, 1, 3, 4)
        return stored(tiles[:, :, :, 0]) if self.whole else fold(tiles, self._pixels(), self.size)

    def transform(self, matrix: np.ndarray, tiles: jax.Array) -> jax.Array:
        """Multiplies each tile by `matrix`, down and across."""
        down, across = self._sides(matrix)
        return _mix(down, across, tiles)

    def transform_back(self, matrix: np.ndarray, tiles: jax.Array) -> jax.Array:
        """The transpose of `transform`."""
        down, across = self._sides(matrix)
        return _mix(down.T, across.T, tiles)

    def _sides(self, matrix: np.ndarray) -> list[np.ndarray]:
        start = self.window.padding
        return [matrix[:, start : start + each] if self.whole else matrix for each in self.size]

    def _pixels(self) -> np.ndarray:
        pixels = self.window.pixels(self.size, self.counts)
        return pixels.reshape(*pixels.shape[:2], -1)


@dataclasses.dataclass(frozen=True)
class Winograd(Direct):
    """Always in float32: the transforms would magnify bfloat16's rounding too much."""

    tile: int
    training_tile: int

    def infer(self, x: jax.Array, kernel: jax.Array) -> jax.Array:
        x, kernel = stored((x, kernel))  # Or XLA would hold every layer's weights from the start.
        weights = self._weights(kernel, self.tile)
        _, result = self._tilings(x.shape[1:3], self.tile)
        numbers = len(weights) * math.prod(result.counts) * sum(kernel.shape[2:])
        return in_parts(lambda part: self._convolve(part, weights, self.tile)[0], x, numbers)

    def forward(self, x: jax.Array, kernel: jax.Array) -> tuple[jax.Array, Any]:
        return self._convolve(x, self._weights(kernel, self.training_tile), self.training_tile)

    def backward(self, inputs: Any, saved: Any, grad: jax.Array) -> tuple[jax.Array, ...]:
        (x, kernel), (data, weights, winner) = inputs, saved
        source, result = self._tilings(x.shape[1:3], self.training_tile)
        into, spread, back = transforms(self.training_tile, self.window.size)
        tiles = result.transform(back.T, self._disassemble(grad, result, winner))
        data_grad, weights_grad = self._multiply_back(data, weights, tiles)
        x_grad = source.paste(source.transform_back(into, data_grad))
        kernel_grad = product(jnp.float32(spread.T), weights_grad.reshape(len(weights), -1))
        return x_grad, kernel_grad.reshape(kernel.shape)

    def outputs(self, size: Size) -> Size:
        """How many outputs to compute, down and across."""
        return self.window.counts(size)

    def _weights(self, kernel: jax.Array, tile: int) -> jax.Array:
        _, spread, _ = transforms(tile, self.window.size)
        weights = product(jnp.float32(spread), kernel.reshape(spread.shape[1], -1))
        return weights.reshape(-1, *kernel.shape[2:])

    def _convolve(self, x: jax.Array, weights: jax.Array, tile: int) -> tuple[jax.Array, Any]:
        source, result = self._tilings(x.shape[1:3], tile)
        into, _, back = transforms(tile, self.window.size)
        data = source.transform(into, source.cut(x))
        tiles = result.transform_back(back.T, self._multiply(data, weights))
        y, winner = self._assemble(tiles, result)
        return y, (data, weights, winner)

    def _multiply(self, data: jax.Array, weights: jax.Array) -> jax.Array:
        rows = data.reshape(len(weights), -1, data.shape[4])
        return product(rows, weights).reshape(*data.shape[:4], -1)

    def _multiply_back(self, data: jax.Array, weights: jax.Array, grad: jax.Array) -> Any:
        rows, grad = (each.reshape(len(weights), -1, each.shape[4]) for each in (data, grad))
        return product(grad, weights, (1, 1)).reshape(data.shape), product(rows, grad, (0, 0))

    def _tilings(self, size: Size, tile: int) -> tuple[Tiling, Tiling]:
        outputs = self.outputs(size)
        counts = tuple(-(-each // tile) for each in outputs)
        source = Window(tile + self.window.size - 1, tile, self.window.padding)
        return Tiling(source, size, counts), Tiling(Window(tile, tile), outputs, counts)

    def _assemble(self, tiles: jax.Array, tiling: Tiling) -> tuple[jax.Array, Any]:
        return tiling.paste(tiles), None

    def _disassemble(self, grad: jax.Array, tiling: Tiling, winner: Any) -> jax.Array:
        return tiling.cut(grad)


@dataclasses.dataclass(frozen=True)
class PooledWinograd(Winograd):
    """With a 2x2 max pool. It skips a last odd row and column, and pools even tiles as they lie."""

    def stock(self, x: jax.Array, kernel: jax.Array) -> jax.Array:
        return HALVE.stock(super().stock(x, kernel))

    def outputs(self, size: Size) -> Size:
        return tuple(each // 2 * 2 for each in self.window.counts(size))

    def _assemble(self, tiles: jax.Array, tiling: Tiling) -> tuple[jax.Array, Any]:
        if tiling.window.size % 2:
            return HALVE.forward(tiling.paste(tiles))
        top, winner = HALVE.forward(tiles.reshape(1, *tiles.shape[:2], -1))
        return _halved(tiling).paste(top.reshape(*top.shape[1:3], *tiles.shape[2:])), winner

    def _disassemble(self, grad: jax.Array, tiling: Tiling, winner: Any) -> jax.Array:
        if tiling.window.size % 2:
            return tiling.cut(spread_over(grad, HALVE.window, tiling.size, winner))
        tiles = _halved(tiling).cut(grad)
        size = (2 * tiles.shape[0], 2 * tiles.shape[1])
        grad = spread_over(tiles.reshape(winner.shape), HALVE.window, size, winner)
        return grad.reshape(*size, *tiles.shape[2:])


def _halved(tiling: Tiling) -> Tiling:
    tile = tiling.window.size // 2
    return Tiling(Window(tile, tile), tuple(each // 2 for each in tiling.size), tiling.counts)
