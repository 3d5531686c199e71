import jax
import numpy as np
import pytest
from scipy.signal import correlate2d

from zoo.cognitive import kernels
from zoo.cognitive.kernels import FACE, KERNELS
from zoo.errors import ZooError

MAPS = {
    "vertical": [[-2, 2, -2, 2], [-2, 0, 0, 2], [-2, -2, 2, 2], [-2, 0, 0, 2]],
    "horizontal": [[-2, -2, -2, -2], [2, 0, 0, 2], [-2, -4, -4, -2], [2, 6, 6, 2]],
    "edge": [[2, 2, 2, 2], [2, 4, 4, 2], [2, 8, 8, 2], [2, 6, 6, 2]],
}
POOLED = {
    "vertical": [[-0.5, 0.5], [-1.5, 1.5]],
    "horizontal": [[-0.5, -0.5], [0.5, 0.5]],
    "edge": [[2.5, 2.5], [4.5, 4.5]],
}


@pytest.mark.parametrize("name", KERNELS)
def test_the_face_gives_its_worked_maps(name):
    features = kernels.feature_map(FACE, KERNELS[name], stride=2)
    assert features.tolist() == MAPS[name]
    assert kernels.pool(features).tolist() == POOLED[name]


def test_the_size_formula():
    assert (kernels.output_size(9, 3, 1, 1), kernels.output_size(9, 3, 0, 2)) == (9, 4)
    with pytest.raises(ZooError, match="window of 5 does not fit in a side of 2"):
        kernels.output_size(2, 5, 1)


def test_any_picture_and_kernel_agree_with_scipy_under_vmap():
    rng = np.random.default_rng(0)
    picture, bank = rng.normal(size=(7, 10)), rng.normal(size=(2, 4, 4))
    found = jax.jit(jax.vmap(lambda kernel: kernels.feature_map(picture, kernel, 2, 3)))(bank)
    expected = [correlate2d(np.pad(picture, 2), kernel, "valid")[::3, ::3] for kernel in bank]
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_the_gradient_of_a_max_pooled_map_is_the_winning_window():
    def first(kernel):
        return kernels.pool(kernels.feature_map(FACE, kernel, stride=2), kind="max")[0, 0]

    value, slope = jax.jit(jax.value_and_grad(first))(KERNELS["vertical"])
    assert (value, slope.tolist()) == (2, FACE[0:3, 2:5].tolist())
