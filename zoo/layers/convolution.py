"""Convolution of [batch, height, width, channels], and the choice of a method for the CPU."""

import math

import jax

from zoo.layers.direct import Direct
from zoo.layers.dispatch import run, tunable
from zoo.layers.narrow import BatchLastWinograd, Narrow, Stacked
from zoo.layers.pooling import HALVE, Pool, pool
from zoo.layers.precision import add_bias
from zoo.layers.windows import Window
from zoo.layers.winograd import SPANS, PooledWinograd, Winograd

Shape = tuple[int, ...]

# Costs are counted in the multiply-adds that a large product does in the same time. Methods are
# chosen by these counts and never by timing, so that a run repeats exactly.
_PASS = 22  # Reading and writing one number.
_SETUP = 3e6  # Launching Winograd's extra steps.

_WIDEST_FOR_INFERENCE = 9  # Keeps rounding near 1e-5 of the outputs' scale.
_VECTOR = 8  # The shortest last axis worth tiling.
_NARROW = 32


def convolve(
    x: jax.Array, kernel: jax.Array, window: Window, then: Pool | None = None
) -> jax.Array:
    """Convolves `x` with an HWIO kernel of the same dtype, then pools if asked."""
    if not _tunable(x, window, then):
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
    if _tunable(x, window, then) and _halves(then):
        narrow = choose_narrow(x.shape, len(bias), window)
        if narrow:
            return run(narrow, x, kernel, bias)
    return jax.nn.relu(add_bias(convolve(x, kernel, window, then), bias))


def choose_method(shape: Shape, features: int, window: Window, halves: bool = False) -> Direct:
    """The cheapest channels-last method; `halves` says that a 2x2 max pool follows."""
    batch, channels = shape[0], shape[3]
    if window.stride > 1 or window.size == 1 or channels < _VECTOR:
        return Direct(window)
    outputs = [each - each % 2 * halves for each in window.counts(shape[1:3])]
    direct = batch * math.prod(outputs) * window.size**2 * channels * (features + _PASS)
    tiles = _cheaper_tiles(direct, batch, outputs, window.size, channels, features)
    return (PooledWinograd if halves else Winograd)(window, *tiles) if tiles else Direct(window)


def choose_narrow(shape: Shape, features: int, window: Window) -> Narrow | None:
    """The cheapest batch-last method for a pooled layer, if its channels are few enough."""
    batch, channels = shape[0], shape[3]
    if window.stride > 1 or max(channels, features) > _NARROW or batch < max(channels, _VECTOR):
        return None
    outputs = [each // 2 * 2 for each in window.counts(shape[1:3])]
    stacked = (
        batch * math.prod(outputs) * (window.size + 1) ** 2 * channels * (features + _PASS / 4)
    )
    tiles = _cheaper_tiles(stacked, batch, outputs, window.size, channels, features)
    return Narrow(BatchLastWinograd(window, *tiles) if tiles else Stacked(window))


def _cheaper_tiles(
    rival: float, batch: int, outputs: list[int], size: int, channels: int, features: int
) -> tuple[int, int] | None:
    """Winograd's best tiles for inference and for training, if it costs less than `rival`."""

    def cost(tile: int) -> float:
        span = tile + size - 1
        tiles = batch * math.prod(-(-each // tile) for each in outputs)
        moved = channels * 2.5 * span**2 + features * (span**2 / 2 + span * tile + tile**2)
        weights = span**2 * channels * features
        return tiles * (weights + _PASS * moved) + 2 * _PASS * weights + _SETUP

    tiles = sorted((span - size + 1 for span in SPANS if span > size), key=cost)
    accurate = [tile for tile in tiles if tile + size - 1 <= _WIDEST_FOR_INFERENCE]
    return (accurate[0], tiles[0]) if accurate and cost(accurate[0]) < rival else None


def _tunable(x: jax.Array, window: Window, then: Pool | None) -> bool:
    """A map too small to give any output is left to the stock primitives."""
    if not tunable(x):
        return False
    outputs = window.counts(x.shape[1:3])
    return min(outputs + (then.geometry.counts(outputs) if then else ())) > 0


def _halves(spec: Pool | None) -> bool:
    return spec is not None and spec.kind == "max" and spec.geometry == HALVE.window
