import jax
import numpy as np

import zoo


def test_it_starts_as_lenet_and_its_warp_is_the_tapped_matrix():
    options = {"widths": (2, 4), "hidden": (8,)}
    model, plain = (zoo.create_model(name, **options) for name in ("spatial_transformer", "lenet"))
    images = np.random.default_rng(0).random((2, 12, 16, 3), np.float32)

    @jax.jit
    @jax.default_matmul_precision("highest")
    def outputs():
        variables = model.init(jax.random.key(0), images)
        mirror = {"theta": lambda theta: theta.at[:, 0].set(-1)}
        return (
            (model.apply(variables, images), model.apply(variables, images, tap=mirror)),
            (plain.apply(variables, images), plain.apply(variables, images[:, :, ::-1])),
        )

    found, expected = np.array(outputs())
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert np.abs(expected[0] - expected[1]).max() > 1e-3
