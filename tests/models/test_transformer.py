import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import linen as nn

from zoo.errors import ZooError
from zoo.models.transformer import Attention, LayerNorm, with_positions

RANDOM = np.random.default_rng(0)
TOKENS = RANDOM.normal(size=(3, 5, 8)).astype(np.float32)
PROJECTIONS = {
    name: {
        "kernel": RANDOM.normal(0, 0.5, (8, 8)).astype(np.float32),
        "bias": RANDOM.normal(size=8).astype(np.float32),
    }
    for name in ("query", "key", "value")
}
CAUSAL = np.tri(5, dtype=bool)


@pytest.fixture(autouse=True)
def full_precision():
    with jax.default_matmul_precision("highest"):
        yield


@jax.jit
def attention(*inputs):
    return Attention(heads=2).apply({"params": PROJECTIONS}, *inputs)


@jax.jit
def textbook_attention(mask):
    parts = (TOKENS @ each["kernel"] + each["bias"] for each in PROJECTIONS.values())
    heads = (part.reshape(3, 5, 2, 4) for part in parts)
    return nn.dot_product_attention(*heads, mask=mask).reshape(3, 5, 8)


@pytest.mark.parametrize("mask", [None, CAUSAL])
def test_attention_equals_flaxs_for_every_token_and_for_one(mask):
    expected = np.asarray(textbook_attention(mask))
    np.testing.assert_allclose(attention(TOKENS, None, mask), expected, atol=1e-5)
    asking = np.arange(3), np.array([4, 0, 2])
    one = attention(TOKENS, TOKENS[asking], None if mask is None else mask[asking[1]])
    np.testing.assert_allclose(one, expected[asking], atol=1e-5)


def test_heads_must_divide_the_width():
    with pytest.raises(ZooError, match="multiple of the number of heads"):
        jax.eval_shape(Attention(heads=3).init, jax.random.key(0), TOKENS)


def test_layer_norm_takes_its_statistics_in_float32():
    x = jnp.asarray(100 + TOKENS, jnp.bfloat16)
    params = {"scale": np.ones(8, np.float32), "bias": np.zeros(8, np.float32)}
    result = jax.jit(LayerNorm().apply)({"params": params}, x)
    wide = np.asarray(x, np.float64)
    expected = (wide - wide.mean(-1, keepdims=True)) / np.sqrt(wide.var(-1, keepdims=True) + 1e-5)
    assert result.dtype == jnp.bfloat16
    np.testing.assert_allclose(np.asarray(result, np.float32), expected, atol=0.01)


def test_positions_stretch_to_a_map_of_another_shape():
    first_then_row_numbers = np.float32([9, 0, 0, 1, 1])[:, None]
    tokens = jax.jit(with_positions)(
        np.zeros((1, 1)), np.zeros((1, 4, 3, 1)), first_then_row_numbers
    )
    grid = np.asarray(tokens)[0, 1:].reshape(4, 3)
    assert tokens[0, 0, 0] == 9
    np.testing.assert_allclose(grid, grid[:, [0, 0, 0]], atol=1e-6)
    assert (np.diff(grid[:, 0]) > 0).all()
