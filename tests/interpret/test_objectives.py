import jax
import jax.numpy as jnp
import numpy as np
import pytest

from zoo.interpret.objectives import likeness, steered


@pytest.mark.parametrize("shape", [(5, 4, 3), (2, 16), (16,)])
def test_likeness_is_lucids_diversity_term(shape):
    images = np.random.default_rng(0).normal(size=(3, *shape)).astype(np.float32)
    rows = images.reshape(3, -1, shape[-1])
    grams = [x.T @ x / np.linalg.norm(x.T @ x) for x in rows]
    expected = sum((a * b).sum() for a in grams for b in grams if a is not b) / 3
    with jax.default_matmul_precision("highest"):
        values = jax.jit(likeness)(np.stack([images, images[[0, 0, 0]], 0 * images]))
    np.testing.assert_allclose(values, [expected, 2, 0], atol=1e-5)


def test_steering_gives_the_gradient_of_the_faceted_objective():
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(2, 3, 4)), rng.normal(size=(2, 4))

    def unit(lower):
        return jnp.sin(3 * lower).sum()

    def faceted(lower):
        slope = jax.lax.stop_gradient(jax.nn.relu(jax.grad(unit)(lower)))
        return unit(lower) + (weights[:, None] * lower * slope).sum()

    ours = jax.jit(jax.grad(lambda lower: unit(steered(lower, weights))))(x)
    np.testing.assert_allclose(ours, jax.jit(jax.grad(faceted))(x), atol=1e-5)
