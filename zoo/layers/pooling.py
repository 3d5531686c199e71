"""Pooling over [batch, height, width, channels]."""

import dataclasses
import functools
import math
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from jax import lax

from zoo.layers.dispatch import run, tunable
from zoo.layers.fusion import stored
from zoo.layers.taps import NO_TAPS, Taps, tapped
from zoo.layers.windows import Size, Window, unfold, viewers, views

_LARGEST_TUNED = 5  # The tuned methods unroll the window, so large ones compile slowly.


@dataclasses.dataclass(frozen=True)
class Pool:
    """A pooling step and its activation's name. The stride defaults to the window."""

    name: str | None = None
    window: int = 2
    stride: int | None = None
    padding: int = 0
    kind: Literal["max", "mean"] = "max"

    @property
    def geometry(self) -> Window:
        return Window(self.window, self.stride or self.window, self.padding)


def pool(x: jax.Array, spec: Pool, tap: Taps = NO_TAPS) -> jax.Array:
    """Pools as PyTorch does: leftover rows are dropped, and a mean counts padding as zeros."""
    method = (MaxPool if spec.kind == "max" else MeanPool)(spec.geometry)
    tuned = tunable(x) and spec.window <= min(_LARGEST_TUNED, *x.shape[1:3])
    return tapped(tap, spec.name, run(method, x) if tuned else method.stock(x))


def largest(candidates: list[jax.Array]) -> tuple[jax.Array, jax.Array]:
    """The elementwise maximum, and the index of the first candidate that reaches it."""
    top, winner = candidates[0], lax.full_like(candidates[0], 0, jnp.int8)
    for index, candidate in enumerate(candidates[1:], 1):
        winner = lax.select(lax.gt(candidate, top), lax.full_like(winner, index), winner)
        top = lax.max(top, candidate)
    return top, winner


def _candidates(cells: jax.Array) -> list[jax.Array]:
    return [cells[:, :, i, :, j] for i, j in np.ndindex(cells.shape[2], cells.shape[4])]


@jax.custom_jvp
def _largest_cell(cells: jax.Array) -> jax.Array:
    """Pools [batch, row, cell, column, cell, channels] by steps that a GPU fuses into one.

    The gradient of `reduce_window` there searches the windows again and then scatters.
    """
    return largest(_candidates(cells))[0]


@_largest_cell.defjvp
def _largest_cell_jvp(primals: Any, tangents: Any) -> tuple[jax.Array, jax.Array]:
    (cells,), size = primals, primals[0].shape[2]
    winner = largest(_candidates(cells))[1][:, :, None, :, None]
    won = winner == np.arange(size**2, dtype=np.int8).reshape(1, 1, size, 1, size, 1)
    chosen = jnp.where(won, tangents[0], 0)
    return _largest_cell(cells), lax.reduce_sum(chosen, (2, 4))


def _linen_arguments(window: Window) -> Any:
    return (window.size,) * 2, (window.stride,) * 2, ((window.padding,) * 2,) * 2


def spread_over(grad: jax.Array, window: Window, size: Size, winner: jax.Array | None) -> jax.Array:
    """Gives each pixel the gradient of the windows that it is in, or of those that it won."""
    counts = window.counts(size)
    grad, parts = stored(grad), []
    for seen in viewers(window.pixels(size, counts), size):
        cell, place = np.divmod(seen, math.prod(counts))
        if winner is None:
            parts.append(unfold(grad, np.where(seen < 0, -1, place)))
        else:
            won = unfold(winner, place) == cell.astype(np.int8)[None, :, :, None]
            parts.append(jnp.where(won, unfold(grad, place), 0))
    return stored(functools.reduce(lax.add, parts))


@dataclasses.dataclass(frozen=True)
class MaxPool:
    """Remembers which cell won each window, so that the gradient need not search again."""

    window: Window

    def stock(self, x: jax.Array) -> jax.Array:
        size = self.window.size
        if self.window != Window(size, size) or size > _LARGEST_TUNED:
            return nn.max_pool(x, *_linen_arguments(self.window))
        rows, columns = self.window.counts(x.shape[1:3])
        covered = x[:, : rows * size, : columns * size]
        return _largest_cell(covered.reshape(x.shape[0], rows, size, columns, size, x.shape[3]))

    def infer(self, x: jax.Array) -> jax.Array:
        return functools.reduce(lax.max, views(x, self.window, -np.inf))

    def forward(self, x: jax.Array) -> tuple[jax.Array, Any]:
        top, winner = largest(views(x, self.window, -np.inf))
        return stored(top), stored(winner)

    def backward(self, inputs: Any, saved: Any, grad: jax.Array) -> tuple[jax.Array, ...]:
        return (spread_over(grad, self.window, inputs[0].shape[1:3], saved),)


HALVE = MaxPool(Window(2, 2))


@dataclasses.dataclass(frozen=True)
class MeanPool:
    window: Window

    def stock(self, x: jax.Array) -> jax.Array:
        return nn.avg_pool(x, *_linen_arguments(self.window))

    def infer(self, x: jax.Array) -> jax.Array:
        cells = views(x.astype(jnp.float32), self.window, 0)
        return functools.reduce(lax.add, cells) / len(cells)

    def forward(self, x: jax.Array) -> tuple[jax.Array, Any]:
        return self.infer(x), None

    def backward(self, inputs: Any, saved: Any, grad: jax.Array) -> tuple[jax.Array, ...]:
        return (spread_over(grad, self.window, inputs[0].shape[1:3], None) / self.window.size**2,)


def adaptive_mean_pool(x: jax.Array, size: int) -> jax.Array:
    """Averages a map of any size to `size` x `size`, over PyTorch's overlapping windows."""
    if x.shape[1:3] == (size, size):
        return x

    def averages(length: int) -> jax.Array:
        cell, at = np.arange(size)[:, None], np.arange(length)
        inside = (at >= cell * length // size) & (at * size < (cell + 1) * length)
        return jnp.asarray(inside / inside.sum(1, keepdims=True), x.dtype)

    return jnp.einsum("nhwc,ih,jw->nijc", x, averages(x.shape[1]), averages(x.shape[2]))
