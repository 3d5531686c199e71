"""Every tuned method against the stock primitives, in value and gradient."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import linen as nn

from zoo.layers import fusion
from zoo.layers.direct import Direct
from zoo.layers.dispatch import run
from zoo.layers.narrow import BatchLastWinograd, Narrow, Stacked
from zoo.layers.pooling import MaxPool, MeanPool
from zoo.layers.products import Matmul
from zoo.layers.windows import Window
from zoo.layers.winograd import SPANS, PooledWinograd, Winograd, transforms


@pytest.fixture(autouse=True)
def on_cpu():
    with jax.default_device(jax.devices("cpu")[0]):
        yield


def assert_matches_stock(method, *inputs, tolerance=2e-5):
    def outcomes(function):
        y, backward = jax.vjp(function, *inputs)
        weights = np.random.default_rng(0).normal(size=y.shape)
        return function(*inputs), y, *backward(jnp.asarray(weights, y.dtype))

    @functools.partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})
    def both(*traced):
        nonlocal inputs
        inputs = traced
        return outcomes(functools.partial(run, method)), outcomes(method.stock)

    for tuned, stock in zip(*both(*inputs), strict=True):
        assert (tuned.shape, tuned.dtype) == (stock.shape, stock.dtype)
        tuned, stock = np.float32(tuned), np.float32(stock)
        np.testing.assert_allclose(tuned, stock, 0, tolerance * np.abs(stock).max(), err_msg=method)


def draw(rng, shape, ties=False):
    """With `ties`, small whole numbers, whose sums are exact and often equal."""
    return np.float32(rng.integers(-1, 2, shape) if ties else rng.normal(size=shape))


def problem(rng, window, *, batch=None, channels=None, ties=False):
    """A map of random height and width with two outputs or more each way, and a kernel."""
    smallest = max(window.size + window.stride - 2 * window.padding, 1)
    height, width = smallest + rng.integers(0, 11, 2)
    shape = (batch or rng.integers(1, 5), height, width, channels or rng.integers(1, 6))
    kernel = (window.size, window.size, shape[3], rng.integers(1, 6))
    return draw(rng, shape, ties), draw(rng, kernel, ties)


def tiling(rng):
    size = int(rng.choice([2, 3, 3, 5]))
    tiles = rng.choice([span - size + 1 for span in SPANS if span > size], 2)
    return Window(size, 1, int(rng.integers(size))), *map(int, tiles)


@pytest.mark.parametrize(
    "window",
    [Window(1), Window(1, 2), Window(2), Window(3, 1, 3), Window(3, 2, 1), Window(4, 4)],
    ids=str,
)
@pytest.mark.parametrize("channels", [3, 17])
def test_direct(window, channels):
    rng = np.random.default_rng([window.size, window.stride, channels])
    assert_matches_stock(Direct(window), *problem(rng, window, batch=4, channels=channels))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("kind", [Winograd, PooledWinograd])
def test_winograd(kind, seed):
    rng = np.random.default_rng([seed, kind is Winograd])
    method = kind(*tiling(rng))
    assert_matches_stock(method, *problem(rng, method.window), tolerance=3e-4)


@pytest.mark.parametrize(
    ("method", "size"),
    [
        (Winograd(Window(3, 1, 1), 7, 8), (7, 6)),
        (Winograd(Window(3), 4, 4), (6, 5)),
        (PooledWinograd(Window(3, 1, 1), 6, 6), (7, 7)),
        (PooledWinograd(Window(3, 1, 1), 7, 8), (5, 6)),
        (PooledWinograd(Window(3), 4, 4), (7, 7)),
    ],
)
def test_winograd_on_a_map_of_one_tile(method, size):
    rng = np.random.default_rng(0)
    assert_matches_stock(method, draw(rng, (2, *size, 3)), draw(rng, (3, 3, 3, 4)), tolerance=3e-4)


@pytest.mark.parametrize("span", SPANS)
def test_transforms_compute_a_correlation_exactly(span):
    into, spread, back = transforms(span - 2, 3)
    rng = np.random.default_rng(span)
    x, kernel = rng.normal(size=(span, span)), rng.normal(size=(3, 3))
    y = back @ (into @ x @ into.T * (spread @ kernel.ravel()).reshape(span, span)) @ back.T
    patches = np.lib.stride_tricks.sliding_window_view(x, (3, 3))
    np.testing.assert_allclose(y, (patches * kernel).sum((2, 3)), atol=1e-9)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["stacked", "stacked with ties", "winograd"])
def test_narrow(kind, seed):
    rng = np.random.default_rng([seed, len(kind)])
    window, *tiles = tiling(rng)
    inner = BatchLastWinograd(window, *tiles) if kind == "winograd" else Stacked(window)
    x, kernel = problem(rng, window, ties="ties" in kind)
    bias = draw(rng, kernel.shape[3], "ties" in kind)
    assert_matches_stock(
        Narrow(inner), x, kernel, bias, tolerance=3e-4 if kind == "winograd" else 2e-5
    )


@pytest.mark.parametrize("kind", [MaxPool, MeanPool])
@pytest.mark.parametrize(
    "window", [Window(2, 2), Window(3, 2), Window(3, 2, 1), Window(2, 1), Window(2, 3)], ids=str
)
def test_pooling_with_ties(kind, window):
    rng = np.random.default_rng([window.size, window.stride, window.padding])
    x, _ = problem(rng, window, ties=True)
    assert_matches_stock(kind(window), x - 2)  # All negative, so zero padding would win.


@pytest.mark.parametrize("size", [2, 3])
def test_the_accelerators_max_pool_breaks_ties_as_flax_does(size):
    x = draw(np.random.default_rng(size), (2, 7, 10, 3), ties=True)

    def outcomes(function):
        y, backward = jax.vjp(function, x)
        return y, *backward(draw(np.random.default_rng(0), y.shape))

    ours = outcomes(MaxPool(Window(size, size)).stock)
    flax = outcomes(lambda x: nn.max_pool(x, (size, size), (size, size)))
    jax.tree.map(np.testing.assert_array_equal, ours, flax)


@pytest.mark.parametrize("shape", [(3, 5), (2, 3, 260), (70, 260)])
def test_matmul(shape):
    rng = np.random.default_rng(0)
    assert_matches_stock(Matmul(), draw(rng, shape), draw(rng, (shape[-1], 257)))


@pytest.mark.parametrize("method", [Direct(Window(3, 2, 1)), Winograd(Window(3, 1, 1), 4, 2)])
def test_a_batch_that_does_not_divide_into_parts(method, monkeypatch):
    monkeypatch.setattr(fusion, "_PART", 6000)
    rng = np.random.default_rng(0)
    x, kernel = draw(rng, (11, 7, 8, 16)), draw(rng, (3, 3, 16, 2))
    assert "dynamic_update_slice" in str(jax.make_jaxpr(method.infer)(x, kernel))
    assert_matches_stock(method, x, kernel)


@pytest.mark.parametrize("native", [False, True])
@pytest.mark.parametrize(
    "method", [Direct(Window(3, 2, 1)), Winograd(Window(3, 1, 1), 4, 4)], ids=["direct", "winograd"]
)
def test_bfloat16(method, native, monkeypatch):
    monkeypatch.setattr("zoo.layers.precision.has_native_bfloat16", lambda: native)
    x, kernel = problem(np.random.default_rng(int(native)), method.window, channels=16 + native)
    assert_matches_stock(
        method, x.astype(jnp.bfloat16), kernel.astype(jnp.bfloat16), tolerance=0.02
    )
