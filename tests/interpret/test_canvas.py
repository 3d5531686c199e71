import jax
import numpy as np
import pytest
from scipy import ndimage, special

from zoo.interpret.canvas import Canvas, draw_warp, warped


@pytest.mark.parametrize("shape", [(6, 7, 3), (8, 6, 1)])
def test_painting_follows_lucid(shape):
    height, width, channels = shape
    parameters = 30 * Canvas(shape).start(2, np.random.default_rng(0))
    frequency = np.sqrt(np.fft.fftfreq(height)[:, None] ** 2 + np.fft.rfftfreq(width) ** 2)
    spectrum = (parameters[:, :, 0] + 1j * parameters[:, :, 1]) / np.maximum(
        frequency, 1 / max(height, width)
    )
    expected = np.fft.irfft2(spectrum, (height, width), norm="ortho").transpose(0, 2, 3, 1) / 4
    if channels == 3:
        colours = np.array([[0.26, 0.09, 0.02], [0.27, 0, -0.05], [0.27, -0.09, 0.03]]) / 0.461952
        expected = expected @ colours.T
    painted = jax.jit(Canvas(shape).paint)(parameters)
    np.testing.assert_allclose(painted, special.expit(expected), atol=1e-5)


def test_a_warp_is_bilinear_resampling_on_grey():
    rng = np.random.default_rng(0)
    images, warp = rng.random((2, 9, 12, 3), np.float32), draw_warp(rng, 9, 0.3, 0.2, 40)
    centre = np.array([4, 5.5])
    offset = centre + warp[:, 2] - warp[:, :2] @ centre
    expected = ndimage.affine_transform(
        images[1, ..., 2], warp[:, :2], offset, order=1, mode="grid-constant", cval=0.5
    )
    resample = jax.jit(warped)
    np.testing.assert_allclose(resample(images, warp)[1, ..., 2], expected, atol=1e-5)
    np.testing.assert_allclose(resample(images, draw_warp(rng, 9, 0, 0, 0)), images, atol=1e-6)
