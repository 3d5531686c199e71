"""Convolution of [batch, height, width, channels], and the choice of a method for the CPU."""

import math

import jax

from zoo.layers.direct import SHORTEST_ROW, Direct
from zoo.layers.dispatch import run, tunable
from zoo.layers.narrow import Narrow
from zoo.layers.pooling import Pool, pool
from zoo.layers.windows import Window
from zoo.layers.winograd import SPANS, Winograd

# Costs, counted in the multiply-adds that a large product does in the same time.
_PASS = 25  # Reading and writing one number.
_SETUP = 3e7  # Launching Winograd's extra steps, and a share of compiling them.

_WIDEST_FOR_INFERENCE = 9  # Keeps rounding within 1e-5 of the outputs' scale.
_NARROW = 32


def convolve(x: jax.Array, kernel: jax.Array, window: Window) -> jax.Array:
    """Convolves `x` with an HWIO kernel of the same dtype."""
    if not tunable(x):
        return Direct(window).stock(x, kernel)
    return run(choose_method(x.shape, kernel.shape[3], window), x, kernel)


def convolve_and_pool(
    x: jax.Array, kernel: jax.Array, bias: jax.Array, window: Window, spec: Pool
) -> jax.Array:
    """Convolution, bias, ReLU and a max pool. The pool goes first, so the rest see less data."""
    if tunable(x) and _fuses(x.shape, kernel.shape[3], window, spec):
        return run(Narrow(window), x, kernel, bias)
    return jax.nn.relu(pool(convolve(x, kernel, window), spec) + bias)


def choose_method(shape: tuple[int, ...], features: int, window: Window) -> Direct:
    """The cheapest method by a count of arithmetic and copying; never by timing, so runs repeat."""
    batch, channels = shape[0], shape[3]
    if window.stride > 1 or window.size == 1 or channels < SHORTEST_ROW:
        return Direct(window)
    outputs = window.counts(shape[1:3])

    def cost(span: int) -> float:
        tile = span - window.size + 1
        tiles = batch * math.prod(-(-each // tile) for each in outputs)
        moved = channels * 2.5 * span**2 + features * (span**2 + span * tile + tile**2 / 2)
        weights = span**2 * channels * features
        return tiles * (weights + _PASS * moved) + 2 * _PASS * weights + _SETUP

    spans = sorted((span for span in SPANS if span > window.size), key=cost)
    accurate = [span for span in spans if span <= _WIDEST_FOR_INFERENCE]
    direct = batch * math.prod(outputs) * window.size**2 * channels * features
    if not accurate or cost(accurate[0]) > direct:
        return Direct(window)
    return Winograd(window, accurate[0] - window.size + 1, spans[0] - window.size + 1)


def _fuses(shape: tuple[int, ...], features: int, window: Window, then: Pool) -> bool:
    halves = then.geometry == Window(2, 2)
    narrow = shape[3] <= _NARROW and features <= _NARROW and shape[0] >= shape[3]
    return halves and narrow and window.stride == 1
