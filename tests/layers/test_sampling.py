import jax
import numpy as np
import pytest

from zoo.layers.sampling import warp

IMAGES = np.random.default_rng(0).random((1, 5, 9, 2), np.float32)
ZEROS = np.zeros_like(IMAGES)
warped = jax.jit(lambda theta: warp(IMAGES, theta[None], (5, 9)))


@pytest.mark.parametrize(
    ("theta", "expected"),
    [
        ([[1, 0, 0], [0, 1, 0]], IMAGES),
        ([[-1, 0, 0], [0, 1, 0]], IMAGES[:, :, ::-1]),
        ([[1, 0, 2 / 8], [0, 1, 0]], np.concatenate([IMAGES[:, :, 1:], ZEROS[:, :, :1]], 2)),
        ([[1, 0, 0], [0, 1, 1 / 4]], (IMAGES + np.hstack([IMAGES[:, 1:], ZEROS[:, :1]])) / 2),
        ([[1, 0, 3], [0, 1, 0]], ZEROS),
    ],
    ids=["identity", "mirror", "a pixel left", "half a pixel up", "outside"],
)
def test_known_warps(theta, expected):
    np.testing.assert_allclose(warped(np.float32(theta)), expected, atol=1e-5)


def test_a_scale_below_one_zooms_in():
    middle = warp(IMAGES, np.float32([[[0.5, 0, 0], [0, 0.5, 0]]]), (3, 5))
    np.testing.assert_allclose(middle, IMAGES[:, 1:4, 2:7], atol=1e-5)


def test_the_gradient_of_a_shift_is_the_slope_of_the_image():
    ramp = np.float32(3 * np.arange(9) + 7 * np.arange(5)[:, None])[None, :, :, None]
    gradient = jax.jit(jax.grad(lambda theta: warp(ramp, theta, (2, 2)).mean()))
    found = gradient(np.float32([[[0.3, 0, 0], [0, 0.3, 0]]]))
    np.testing.assert_allclose(found[0, :, 2], [3 * 8 / 2, 7 * 4 / 2], rtol=1e-5)
