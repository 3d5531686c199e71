"""What every built-in image model promises, and the published sizes of the classic ones."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import zoo
from zoo.models import registry

KEY = jax.random.key(0)
MODELS = [
    name
    for name, entry in registry.entries().items()
    if not entry.dual and str(entry.factory).startswith("zoo.models.")
]
# Each class of model at a size that is quick to run: (side, options).
QUICK = {
    "perceptron": (4, {}),
    "mlp": (4, {"dropout": 0.1}),
    "lenet": (13, {}),
    "alexnet_small": (9, {"widths": (4, 4, 4, 4, 4), "hidden": (16,)}),
    "resnet18": (9, {}),
    "spatial_transformer": (5, {"widths": (2, 2), "hidden": (8,), "locator": (2, 2, 4)}),
    "capsnet": (5, {"width": 2, "primary": (2, 4), "size": 4, "decoder": (4,)}),
    "glimpse": (7, {"fixations": 2, "fovea": 3, "rings": 1, "hidden": (8, 8)}),
}
# Activations that the image also goes around. A frozen trunk's features are never cached at one.
BYPASSED = {
    "spatial_transformer": {"locate1", "locate2", "locate3", "landmarks", "theta"},
    "capsnet": {"decoder"},
    "glimpse": {"periphery", "priority", "fixations", "retina", "what", "glimpses"},
}


class Everything(dict):
    """A tap that wants every name, and records each shape in the order of the calls."""

    def __contains__(self, name):
        return True

    def __getitem__(self, name):
        def record(x):
            self.setdefault(name, x)
            return x

        return record


def blank(side, channels=3, dtype=jnp.float32):
    return jax.ShapeDtypeStruct((2, side, side, channels), dtype)


def traced(model, images):
    """The shapes of the logits and variables, and of each activation, without computing any."""
    tap = Everything()
    logits, variables = jax.eval_shape(lambda x: model.init_with_output(KEY, x, tap=tap), images)
    return logits, variables, {name: x.shape[1:] for name, x in tap.items()}


@pytest.mark.parametrize("name", MODELS)
def test_contract(name):
    model = zoo.create_model(name, num_classes=7)
    logits, variables, shapes = traced(model, blank(64, 1, jnp.bfloat16))
    assert (logits.shape, logits.dtype) == ((2, 7), jnp.bfloat16)
    assert {leaf.dtype.name for leaf in jax.tree.leaves(variables)} == {"float32"}
    names = list(shapes)
    assert names[-2:] == ["logits.pre", "logits"]
    assert set(variables["params"]) <= set(names)
    for pre in (name for name in names if name.endswith(".pre")):
        assert names[names.index(pre) + 1] == pre.removesuffix(".pre")


@pytest.mark.parametrize("name", QUICK)
def test_every_activation_is_a_cut_point_and_examples_are_independent(name):
    side, options = QUICK[name]
    model, rng = zoo.create_model(name, **options), np.random.default_rng(0)
    _, variables, shapes = traced(model, blank(side))
    variables = jax.tree.map(
        lambda x: rng.random(x.shape, np.float32) / np.float32(np.prod(x.shape[:-1])), variables
    )
    images = rng.random((2, side, side, 3), np.float32)
    images[1] *= 1000  # So that the two stay apart through every layer.

    @jax.jit
    @jax.default_matmul_precision("highest")
    def logits(variables, images, swapped):
        def swap(index):
            return lambda x: jnp.where(swapped == index, x[::-1], x)

        return model.apply(variables, images, tap={x: swap(i) for i, x in enumerate(shapes)})

    plain = np.array(logits(variables, images, -1))
    gap = np.abs(plain[0] - plain[1]).max()
    assert gap > 1e-3 * np.abs(plain).max()
    for index, layer in enumerate(shapes):
        if layer.removesuffix(".pre") in BYPASSED.get(name, ()):
            continue
        swapped = logits(variables, images, index)
        np.testing.assert_allclose(swapped, plain[::-1], rtol=0, atol=gap / 10, err_msg=layer)


@pytest.mark.parametrize(
    ("name", "images", "count", "layers"),
    [
        ("perceptron", blank(28, 1), 7_850, {"logits": (10,)}),
        ("mlp", blank(28, 1), 535_818, {"fc1": (512,), "fc2": (256,)}),
        ("lenet", blank(28, 1), 61_706, {"conv1": (28, 28, 6), "pool2": (5, 5, 16), "fc2": (84,)}),
        ("alexnet_small", blank(32), 4_617_034, {"conv3": (8, 8, 384), "pool5": (4, 4, 256)}),
        ("spatial_transformer", blank(28, 1), 63_184, {"theta": (6,), "warp": (28, 28, 1)}),
        ("capsnet", blank(28, 1), 8_215_568, {"primary": (1152, 8), "capsules": (10, 16)}),
        ("glimpse", blank(28, 1), 108_707, {"fixations": (4, 2), "retina": (4, 288)}),
        (
            "alexnet",
            blank(224),
            61_100_840,
            {"conv1": (55, 55, 64), "conv2": (27, 27, 192), "pool5": (6, 6, 256)},
        ),
        ("vgg16", blank(224), 138_357_544, {"conv3_3": (56, 56, 256), "pool5": (7, 7, 512)}),
        ("resnet18", blank(224), 11_689_512, {"stem": (56, 56, 64), "layer4": (7, 7, 512)}),
        ("resnet50", blank(224), 25_557_032, {"layer1": (56, 56, 256), "pool": (2048,)}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_published_sizes(name, images, count, layers):
    _, variables, shapes = traced(zoo.create_model(name), images)
    assert sum(leaf.size for leaf in jax.tree.leaves(variables["params"])) == count
    assert {layer: shapes[layer] for layer in layers} == layers


def test_lenet_names_its_layers_in_forward_order():
    names = [x for x in traced(zoo.create_model("lenet"), blank(28))[2] if ".pre" not in x]
    assert names == ["conv1", "pool1", "conv2", "pool2", "fc1", "fc2", "logits"]


@pytest.mark.parametrize(
    ("name", "smallest"), [("lenet", 12), ("alexnet_small", 8), ("alexnet", 63), ("vgg16", 32)]
)
def test_the_stated_smallest_image_is_the_smallest(name, smallest):
    model = zoo.create_model(name)
    shapes = traced(model, blank(smallest))[2]
    assert [shape for shape in shapes.values() if len(shape) == 3][-1][:2] == (1, 1)
    with pytest.raises(zoo.ZooError, match=f"at least {smallest}x{smallest}"):
        traced(model, blank(smallest - 1))


@pytest.mark.parametrize("name", BYPASSED)
def test_a_model_of_invariance_takes_any_shape_of_image(name):
    model = zoo.create_model(name, **QUICK[name][1])
    for shape in [(4, 90, 1), (224, 224, 3)]:
        assert traced(model, jax.ShapeDtypeStruct((1, *shape), jnp.float32))[0].shape == (1, 10)


@pytest.mark.parametrize("name", BYPASSED)
def test_the_gradient_to_the_input_is_the_true_one_and_finite_on_a_blank(name):
    model, rng = zoo.create_model(name, **QUICK[name][1]), np.random.default_rng(0)
    variables = jax.tree.map(
        lambda x: rng.normal(0, 0.2, x.shape).astype(np.float32), traced(model, blank(8))[1]
    )
    images, direction = rng.normal(size=(2, 2, 8, 8, 3)).astype(np.float32)

    @jax.jit
    @jax.value_and_grad
    @jax.default_matmul_precision("highest")
    def score(images):
        return model.apply(variables, images)[:, 0].sum()

    slope = (score(images + 1e-3 * direction)[0] - score(images - 1e-3 * direction)[0]) / 2e-3
    assert abs(slope) > 1e-3
    assert np.vdot(score(images)[1], direction) == pytest.approx(float(slope), rel=0.05)
    assert np.isfinite(score(0 * images)[1]).all()


@pytest.mark.parametrize("name", MODELS)
def test_rows_of_numbers_suit_only_the_dense_models(name):
    model, rows = zoo.create_model(name, num_classes=3), jax.ShapeDtypeStruct((2, 5), jnp.float32)
    if name in ("perceptron", "mlp"):
        assert traced(model, rows)[0].shape == (2, 3)
    else:
        with pytest.raises(zoo.ZooError, match="takes images"):
            traced(model, rows)


@pytest.mark.parametrize(
    ("option", "value"), [("dropout", 1.0), ("hidden", [64, 0]), ("widths", [6, 16, 32])]
)
def test_an_impossible_option_is_named(option, value):
    with pytest.raises(zoo.ZooError, match=f"architecture.{option}"):
        zoo.create_model("lenet", **{option: value})


def test_the_perceptron_starts_at_zero():
    variables = zoo.create_model("perceptron").init(KEY, np.ones((1, 3), np.float32))
    assert not any(leaf.any() for leaf in jax.tree.leaves(variables))


@pytest.mark.parametrize("name", [*MODELS, "dual_encoder"])
def test_a_tap_under_an_unknown_name_is_refused(name):
    model, tap = zoo.create_model(name), {"logits": abs, "lgoits": abs}
    with pytest.raises(zoo.ZooError, match=r"Unknown layer 'lgoits'\. Did you mean 'logits'"):
        jax.eval_shape(lambda x: model.init(KEY, x, tap=tap), blank(64))
