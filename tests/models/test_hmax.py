import jax
import numpy as np
import pytest

import zoo
from zoo.api.resolving import resolve
from zoo.models import hmax
from zoo.models.calling import recording
from zoo.training.trainer import freezing_for

LAYERS = ["s1", "c1", "s2", "c2", "norm"]
SMALL = {"prototypes": 7, "prototype_sizes": (2, 3)}


@pytest.fixture(scope="module")
def images():
    """Two blots, then the first moved by a stride of both bands, then a blank."""
    images = np.zeros((4, 41, 70, 1), np.float32)
    images[:2, 17:24, 22:29] = np.random.default_rng(0).random((2, 7, 7, 1))
    images[2] = np.roll(images[0], 20, axis=1)
    return images


@pytest.fixture(scope="module")
def network(images):
    model = zoo.create_model("hmax", **SMALL)
    return model, jax.jit(model.init)(jax.random.key(0), images[:1])


@pytest.fixture(scope="module")
def respond(network):
    @jax.jit
    @jax.default_matmul_precision("highest")
    def respond(images):
        tap, seen = recording(LAYERS)
        network[0].apply(network[1], images, tap=tap)
        return seen

    return lambda images: jax.device_get(respond(images))


def test_the_middle_row_of_the_smallest_gabor():
    expected = [0.1030, -0.1908, -0.0538, 0.2846, -0.0538, -0.1908, 0.1030]
    np.testing.assert_allclose(hmax.gabor(0, 0)[3], expected, atol=5e-5)
    np.testing.assert_allclose(hmax.gabor(0, np.pi / 2)[:, 3], expected, atol=5e-5)


@pytest.mark.parametrize(
    ("index", "expected"), [(0, (7, 3.50, 2.80)), (7, (21, 11.51, 9.21)), (15, (37, 22.77, 18.22))]
)
def test_published_scales(index, expected):
    assert hmax.scale_of(index) == pytest.approx(expected, abs=0.005)
    weights = hmax.gabor(index, np.pi / 4)
    assert (weights.sum(), np.linalg.norm(weights)) == pytest.approx((0, 1))


def test_s1_is_a_cosine_that_ignores_contrast(respond, images):
    s1 = respond(images)["s1"]
    patch = images[0, 15:24, 20:29, 0]
    cosine = abs((patch * hmax.gabor(1, np.pi / 4)).sum()) / np.linalg.norm(patch)
    assert s1[0, 19, 24, 5] == pytest.approx(cosine, abs=1e-5)
    assert s1.min() == 0 and s1.max() <= 1 and not s1[3].any()
    np.testing.assert_allclose(respond(-30 * images)["s1"], s1, atol=1e-4)
    assert respond(np.ones_like(images))["s1"].max() < 1e-5  # The image's edge is no contour.


@pytest.mark.parametrize(("pooling", "reduce"), [("max", np.max), ("sum", np.mean)])
def test_c1_pools_two_sizes_over_the_published_windows(pooling, reduce):
    s1 = np.random.default_rng(0).random((1, 20, 20, 16), np.float32)
    c1 = np.array(jax.jit(hmax.c1_bands, static_argnums=1)(s1, pooling))[0]
    assert c1.shape == (10, 5, 4)
    assert c1[1, 2, 3] == pytest.approx(reduce(s1[0, 2:10, 6:14, [3, 7]]), rel=1e-5)
    assert c1[5 + 1, 2, 0] == pytest.approx(reduce(s1[0, 3:13, 8:18, [8, 12]]), rel=1e-5)


def test_a_prototype_matches_its_own_image_wherever_that_is(respond, images):
    own, other, moved, blank = respond(images)["c2"]
    np.testing.assert_allclose([own, moved], 1, atol=1e-4)
    assert other.max() < 0.999 and blank.max() < 0.9


def test_every_layer_is_a_cut_point_and_the_input_has_a_gradient(network, respond, images):
    model, variables = network
    seen = respond(images)

    @jax.default_matmul_precision("highest")
    def norm_of(x, tap):
        tap, found = recording(["norm"], tap)
        model.apply(variables, x, tap=tap)
        return found["norm"]

    @jax.jit
    def from_each(seen):
        return [norm_of(images * np.nan, {x: lambda _, x=x: seen[x]}) for x in LAYERS]

    np.testing.assert_allclose(from_each(seen), [seen["norm"]] * len(LAYERS), atol=1e-4)
    gradient = np.array(jax.jit(jax.grad(lambda x: norm_of(x, {}).sum()))(images))
    assert np.isfinite(gradient).all() and gradient[1].any()


@pytest.mark.parametrize("shape", [(1, 1, 1), (5, 90, 3)])
def test_any_image_fits(shape):
    model, images = zoo.create_model("hmax", bands=3), np.zeros((2, *shape), np.float32)
    assert jax.eval_shape(model.init_with_output, jax.random.key(0), images)[0].shape == (2, 10)


def test_too_few_prototypes_are_refused(images):
    with pytest.raises(zoo.ZooError, match="at least 2 prototypes"):
        zoo.create_model("hmax", **SMALL | {"prototypes": 1}).init(jax.random.key(0), images)


def test_the_recipe_leaves_only_the_read_out_to_compute_at_each_step(network):
    freezing = freezing_for(resolve({"model": "hmax"})[0], network[1])
    assert freezing.trunk_end([*LAYERS, "logits"]) == "c2"
