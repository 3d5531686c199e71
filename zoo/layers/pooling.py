"""Pooling over [batch, height, width, channels]."""

import dataclasses
from typing import Literal

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn

from zoo.layers.taps import NO_TAPS, Taps, tapped


@dataclasses.dataclass(frozen=True)
class Pool:
    """A pooling step and its activation's name. The stride defaults to the window."""

    name: str | None = None
    window: int = 2
    stride: int | None = None
    padding: int = 0
    kind: Literal["max", "mean"] = "max"


def pool(x: jax.Array, spec: Pool, tap: Taps = NO_TAPS) -> jax.Array:
    """Pools as PyTorch does: leftover rows are dropped, and a mean counts padding as zeros."""
    reduce = nn.max_pool if spec.kind == "max" else nn.avg_pool
    strides, padding = (spec.stride or spec.window,) * 2, ((spec.padding,) * 2,) * 2
    return tapped(tap, spec.name, reduce(x, (spec.window,) * 2, strides, padding))


def adaptive_mean_pool(x: jax.Array, size: int) -> jax.Array:
    """Averages a map of any size to `size` x `size`, over PyTorch's overlapping windows."""
    if x.shape[1:3] == (size, size):
        return x

    def averages(length: int) -> jax.Array:
        cell, at = np.arange(size)[:, None], np.arange(length)
        inside = (at >= cell * length // size) & (at * size < (cell + 1) * length)
        return jnp.asarray(inside / inside.sum(1, keepdims=True), x.dtype)

    return jnp.einsum("nhwc,ih,jw->nijc", x, averages(x.shape[1]), averages(x.shape[2]))
