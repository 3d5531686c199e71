import jax
import numpy as np
import pytest
from flax.traverse_util import flatten_dict

import zoo
from zoo.data.preprocessing import Preprocessing
from zoo.models.calling import Caller, recording
from zoo.training.freezing import Freezing

IMAGES = np.random.default_rng(0).normal(size=(2, 9, 13, 3)).astype(np.float32)
SMALL = {"widths": (3, 4), "stride": 2, "steps": 2}


def build(**options):
    model, rng = zoo.create_model("cornet", **SMALL | options), np.random.default_rng(0)
    shapes = jax.eval_shape(model.init, jax.random.key(0), IMAGES)

    def drawn(x):  # Negative gains and biases could silence so narrow an area.
        return np.float32(rng.normal(size=x.shape) if x.ndim > 1 else rng.uniform(0.5, 1, x.shape))

    return model, jax.tree.map(drawn, shapes)


def layers_of(model, variables):
    caller = Caller(model, Preprocessing(shape=IMAGES.shape[1:], mean=(0.0,), std=(1.0,)))
    return [name for name in caller.activation_shapes(variables) if not name.endswith(".pre")]


def respond(model, variables, names, tap):
    tap, seen = recording(names, tap)
    model.apply(variables, IMAGES, tap=tap)
    return seen


def test_steps_are_named_in_order_and_share_their_weights():
    model, variables = build()
    expected = ["v1.t1", "v2.t1", "v1", "v1.t2", "v2", "v2.t2", "pool", "logits"]
    assert layers_of(model, variables) == expected
    twin, same = build(steps=1)
    assert jax.tree.map(np.shape, same) == jax.tree.map(np.shape, variables)
    seen = jax.jit(lambda: respond(model, variables, expected, {}))()
    first = jax.jit(lambda: respond(twin, variables, ["v2"], {}))()
    np.testing.assert_allclose(seen["v2.t1"], first["v2"], atol=1e-2)
    np.testing.assert_array_equal(seen["v2.t2"], seen["v2"])
    assert abs(seen["v2.t2"] - seen["v2.t1"]).max() > 0.1


@pytest.mark.parametrize("top_down", [False, True])
def test_only_top_down_links_let_v2_change_v1(top_down):
    model, variables = build(top_down=top_down)

    @jax.jit
    def later(gain):
        return respond(model, variables, ["v1", "v2"], {"v2.t1": lambda x: gain * x})

    plain, silenced = later(1.0), later(0.0)
    assert not np.allclose(plain["v2"], silenced["v2"])
    assert np.allclose(plain["v1"], silenced["v1"]) != top_down


def test_each_image_has_a_gradient_of_its_own():
    model, variables = build(top_down=True)
    gradient = np.array(jax.jit(jax.grad(lambda x: model.apply(variables, x)[0, 0]))(IMAGES))
    assert np.isfinite(gradient).all() and gradient[0].any() and not gradient[1].any()


def test_one_pixel_is_enough():
    model = zoo.create_model("cornet", top_down=True)
    logits, _ = jax.eval_shape(model.init_with_output, jax.random.key(0), IMAGES[:, :1, :1])
    assert logits.shape == (2, 10)


@pytest.mark.parametrize(
    ("steps", "frozen", "end"),
    [
        (2, ["v*"], "pool"),
        (2, ["v1"], None),
        (2, ["v2"], None),
        (2, ["v1", "v2.bottom_up"], None),
        (1, ["v1"], "v1.t1"),
    ],
)
def test_a_frozen_trunk_never_ends_inside_the_recurrence(steps, frozen, end):
    model, variables = build(steps=steps)
    freezing = Freezing.of(frozen, flatten_dict(variables["params"]), False)
    assert freezing.trunk_end(layers_of(model, variables)) == end
