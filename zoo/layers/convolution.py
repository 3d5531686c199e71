"""Convolution of [batch, height, width, channels], and the choice of a method for the CPU."""

import math

import jax

from zoo.layers.direct import SHORTEST_ROW, Direct
from zoo.layers.dispatch import run, tunable
from zoo.layers.narrow import Narrow
from zoo.layers.pooling import HALVE, Pool, pool
from zoo.layers.windows import Window
from zoo.layers.winograd import SPANS, PooledWinograd, Winograd

# Costs, counted in the multiply-adds that a large product does in the same time.
_PASS = 25  # Reading and writing one number.
_SETUP = 3e7  # Launching Winograd's extra steps, and a share of compiling them.

_WIDEST_FOR_INFERENCE = 9  # Keeps rounding within 1e-5 of the outputs' scale.
_NARROW = 32


def convolve(
    x: jax.Array, kernel: jax.Array, window: Window, then: Pool | None = None
) -> jax.Array:
    """Convolves `x` with an HWIO kernel of the same dtype, then pools if asked."""
    if not tunable(x):
        y = Direct(window).stock(x, kernel)
    else:
        method = choose_method(x.shape, kernel.shape[3], window, _halves(then))
        y = run(method, x, kernel)
        if isinstance(method, PooledWinograd):
            return y
    return pool(y, then) if then else y


def convolve_and_rectify(
    x: jax.Array, kernel: jax.Array, bias: jax.Array, window: Window, then: Pool
) -> jax.Array:
    """Convolution, bias, ReLU and a max pool. The pool goes first, so the rest see less data."""
    if tunable(x) and _halves(then) and _is_narrow(x.shape, kernel.shape[3], window):
        return run(Narrow(window), x, kernel, bias)
    return jax.nn.relu(convolve(x, kernel, window, then) + bias)


def choose_method(shape: tuple[int, ...], features: int, window: Window, halves: bool) -> Direct:
    """The cheapest method by a count of arithmetic and copying; never by timing, so runs repeat."""
    batch, channels = shape[0], shape[3]
    if window.stride > 1 or window.size == 1 or channels < SHORTEST_ROW:
        return Direct(window)
    outputs = [each - each % 2 * halves for each in window.counts(shape[1:3])]

    def cost(tile: int) -> float:
        span = tile + window.size - 1
        tiles = batch * math.prod(-(-each // tile) for each in outputs)
        moved = channels * 2.5 * span**2 + features * (span**2 + span * tile + tile**2 / 2)
        weights = span**2 * channels * features
        return tiles * (weights + _PASS * moved) + 2 * _PASS * weights + _SETUP

    tiles = sorted((span - window.size + 1 for span in SPANS if span > window.size), key=cost)
    accurate = [tile for tile in tiles if tile + window.size - 1 <= _WIDEST_FOR_INFERENCE]
    direct = batch * math.prod(outputs) * window.size**2 * channels * (features + _PASS / 2)
    if not accurate or cost(accurate[0]) > direct:
        return Direct(window)
    return (PooledWinograd if halves else Winograd)(window, accurate[0], tiles[0])


def _halves(spec: Pool | None) -> bool:
    return spec is not None and spec.kind == "max" and spec.geometry == HALVE.window


def _is_narrow(shape: tuple[int, ...], features: int, window: Window) -> bool:
    batch, channels = shape[0], shape[3]
    return window.stride == 1 and max(channels, features) <= _NARROW and batch >= channels
