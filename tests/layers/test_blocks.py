import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import linen as nn

from zoo.errors import ZooError
from zoo.layers import BatchNorm, Conv, Dense, Dropout, Pool, adaptive_mean_pool, gelu, unit_named

KEY = jax.random.key(0)


@pytest.fixture(autouse=True)
def exact_products():
    with jax.default_matmul_precision("highest"):
        yield


def normal(*shape):
    return np.float32(np.random.default_rng(shape).normal(size=shape))


def random_variables(module, x):
    return jax.tree.map(lambda each: normal(*each.shape), jax.eval_shape(module.init, KEY, x))


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((8, 9, 11, 2), {"features": 4, "kernel": 5}),
        ((8, 13, 13, 40), {"features": 48}),
        ((8, 13, 13, 40), {"features": 48, "use_bias": False, "unit": None}),
        ((2, 9, 9, 3), {"features": 4, "unit": gelu}),
    ],
)
def test_conv_matches_stock_flax_whether_or_not_it_is_watched(shape, options):
    layer, x = Conv(padding=1, pool=Pool("pool"), name="conv", **options), normal(*shape)
    variables = random_variables(layer, x)
    stock = nn.Conv(layer.features, (layer.kernel,) * 2, padding=1, use_bias=layer.use_bias)

    @jax.jit
    def outputs(variables, x):
        seen, pre = {}, stock.apply(variables, x)
        post = layer.unit(pre) if layer.unit else pre
        tap = {name: lambda x, name=name: seen.setdefault(name, x) for name in ("conv.pre", "conv")}
        ours = layer.apply(variables, x), layer.apply(variables, x, tap), seen["conv.pre"]
        pooled = nn.max_pool(post, (2, 2), (2, 2))
        return (*ours, seen["conv"]), (pooled, pooled, pre, post)

    for ours, expected in zip(*outputs(variables, x), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize("layer", [Conv(2), Dense(2)], ids=["conv", "dense"])
def test_integer_input_does_not_truncate_the_weights(layer):
    x = np.arange(18, dtype=np.uint8).reshape(1, 3, 3, 2)
    variables = random_variables(layer, x)
    np.testing.assert_array_equal(layer.apply(variables, x), layer.apply(variables, np.float32(x)))


def test_a_map_too_small_to_pool_gives_an_empty_one_as_in_flax():
    y, _ = jax.eval_shape(Conv(4, pool=Pool()).init_with_output, KEY, normal(8, 3, 3, 1))
    assert y.shape == (8, 0, 0, 4)


@pytest.mark.parametrize("train", [False, True])
def test_batch_norm_matches_flax(train):
    x, layer = 3 * normal(4, 3, 3, 5) + 1, BatchNorm()
    variables = jax.tree.map(np.abs, random_variables(layer, x))
    stock = nn.BatchNorm(use_running_average=not train, momentum=0.9)
    expected = stock.apply(variables, x, mutable=["batch_stats"])
    ours = layer.apply(variables, x, train=train, mutable=["batch_stats"])
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5), ours, expected)


def test_batch_norm_keeps_float32_statistics_for_bfloat16():
    x = jnp.bfloat16(normal(4, 5))
    y, variables = BatchNorm().init_with_output(KEY, x, train=True)
    assert y.dtype == jnp.bfloat16
    assert variables["batch_stats"]["var"].dtype == jnp.float32
    np.testing.assert_array_equal(variables["batch_stats"]["mean"], 0)


def test_dropout_masks_are_independent_and_keep_the_mean():
    x = np.ones((256, 512), np.float32)
    draw = jax.jit(lambda key: Dropout(0.3).apply({}, x, train=True, rngs={"dropout": key}))
    first, second = np.array(draw(KEY)), np.array(draw(jax.random.key(1)))
    assert (first == 0).mean() == pytest.approx(0.3, abs=0.005)
    assert first.mean() == pytest.approx(1, abs=0.01)
    for other in (second, np.roll(first, 1, 0), np.roll(first, 1, 1)):
        assert abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) < 0.01
    np.testing.assert_array_equal(Dropout(0.3).apply({}, x), x)


def test_adaptive_pool_takes_overlapping_windows():
    x = np.arange(10, dtype=np.float32).reshape(1, 5, 2, 1)
    # Rows 0-1, 1-3 and 3-4; columns 0, 0-1 and 1.
    expected = np.add.outer([1, 4, 7], [0, 0.5, 1])
    np.testing.assert_allclose(adaptive_mean_pool(x, 3)[0, :, :, 0], expected, rtol=1e-6)


def test_gelu_is_the_exact_one():
    x = np.linspace(-6, 6, 49, dtype=np.float32)
    np.testing.assert_allclose(gelu(x), jax.nn.gelu(x, approximate=False), atol=2e-6)


def test_an_unknown_unit_names_the_nearest():
    with pytest.raises(ZooError, match="Did you mean 'sigmoid'"):
        unit_named("sigmod")
