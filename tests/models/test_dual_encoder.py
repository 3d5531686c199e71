import functools
import json
import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import linen as nn

import zoo
from zoo.data.preprocessing import Preprocessing
from zoo.errors import ZooError
from zoo.models import registry
from zoo.models.calling import Caller
from zoo.models.registry import create_model

TEXT = {"embedding_size": 6, "vocabulary": 20, "context_length": 8, "text_width": 8}
TOWERS = {
    "vit": {"patch": 16, "grid": 2, "width": 8, "layers": 2, "heads": 2},
    "clip_resnet": {"depths": [1, 1, 1, 1], "width": 2, "heads": 2, "grid": 1},
}
IMAGES = np.random.default_rng(0).normal(size=(2, 32, 32, 3)).astype(np.float32)
TOKENS = np.int32([[18, 3, 19, 0, 0, 0, 0, 0], [18, 0, 5, 7, 19, 0, 0, 0], [18, *range(6), 19]])
UNCHANGED = Preprocessing(shape=(32, 32, 3), mean=(0,), std=(1,), scale=1)


@pytest.fixture(autouse=True)
def full_precision():
    with jax.default_matmul_precision("highest"):
        yield


def shapes_of(module, images=IMAGES):
    return jax.eval_shape(module.init, jax.random.key(0), images)


def drawn(module):
    """Weights from NumPy, which needs no compilation and leaves no branch at zero."""
    random = np.random.default_rng(1)

    def draw(path, leaf):
        low = 0.5 if path[-1].key in ("var", "scale") else -0.5
        return np.float32(random.uniform(low, low + 1, leaf.shape))

    return jax.tree.map_with_path(draw, shapes_of(module))


@functools.cache
def small(tower):
    module = create_model(
        "dual_encoder", tower=tower, tower_options=TOWERS[tower], text_layers=2, **TEXT
    )
    return module, drawn(module)


def encode_text(tokens, tap=None):
    module, variables = small("vit")
    encode = functools.partial(module.apply, method="encode_text", tap=tap or {})
    return np.asarray(jax.jit(encode)(variables, tokens))


@pytest.mark.parametrize(
    ("name", "total", "image"),
    [("clip_rn50", 102_007_137, 38_316_896), ("clip_vit_b32", 151_277_313, 87_849_216)],
)
def test_openais_sizes_have_the_published_parameter_counts(name, total, image):
    params = shapes_of(create_model(name), np.zeros((1, 224, 224, 3), np.float32))["params"]
    counts = {key: sum(x.size for x in jax.tree.leaves(part)) for key, part in params.items()}
    assert counts == {"image": image, "text": total - image - 1, "logit_scale": 1}


def test_padding_and_batch_mates_do_not_change_a_texts_embedding():
    together = encode_text(TOKENS)
    np.testing.assert_allclose(encode_text(TOKENS[:1, :3]), together[:1], atol=1e-6)
    np.testing.assert_allclose(np.linalg.norm(together, axis=1), 1, rtol=1e-6)
    assert np.abs(together[0] - together[1]).max() > 1e-3


def test_a_tapped_last_block_shows_every_token_and_gives_the_same_embedding():
    shapes = []
    tap = {"text.block1": lambda x: shapes.append(x.shape) or x}
    np.testing.assert_allclose(encode_text(TOKENS, tap), encode_text(TOKENS), atol=1e-6)
    assert shapes == [(3, 8, 8)]
    with pytest.raises(zoo.ZooError, match=r"Did you mean 'text\.block1'"):
        encode_text(TOKENS, {"block1": jnp.zeros_like})


@pytest.mark.parametrize(
    ("tower", "layers"),
    [
        ("vit", ["stem", "block0", "block1", "pool", "logits"]),
        ("clip_resnet", ["stem", "layer1", "layer2", "layer3", "layer4", "pool", "logits"]),
    ],
)
def test_image_layers_are_named_as_their_parameters_and_each_is_a_cut(tower, layers):
    module, variables = small(tower)
    caller = Caller(module, UNCHANGED)
    names = tuple(caller.activation_shapes(variables))
    assert [name for name in names if not name.endswith(".pre")] == layers
    assert set(variables["params"]["image"]) == set(layers)

    @jax.jit
    def whole_and_resumed(variables):
        seen = caller.activations(variables, IMAGES, names)
        resumed = [
            Caller(module, UNCHANGED, entry=name).images(variables, seen[name])
            for name in (names[0], layers[2])
        ]
        return caller.images(variables, IMAGES), resumed

    whole, resumed = whole_and_resumed(variables)
    assert np.isfinite(whole).all()
    np.testing.assert_allclose(resumed, [whole] * 2, atol=1e-5)


@pytest.mark.parametrize("tower", TOWERS)
def test_bfloat16_runs_through_both_towers_at_any_image_size(tower):
    module, variables = small(tower)
    dtypes = []
    tap = dict.fromkeys(["pool", "text.pool"], lambda x: dtypes.append(x.dtype) or x)

    def logits(variables):
        params = jax.tree.map(lambda x: x.astype(jnp.bfloat16), variables["params"])
        images = jnp.zeros((2, 70, 100, 3), jnp.bfloat16)
        return module.apply({**variables, "params": params}, images, TOKENS, tap=tap)

    result = jax.eval_shape(logits, variables)
    assert (result.shape, result.dtype, dtypes) == ((2, 3), jnp.float32, [jnp.bfloat16] * 2)


class Plain(nn.Module):
    num_classes: int

    @nn.compact
    def __call__(self, images):
        return nn.Dense(self.num_classes)(images[:, 0, 0])


@pytest.mark.parametrize(("sigmoid", "scale", "bias"), [(False, 1 / 0.07, 0), (True, 10, -10)])
def test_a_users_tower_starts_at_the_published_temperature(monkeypatch, sigmoid, scale, bias):
    monkeypatch.setitem(registry._MODELS, "plain", registry.Entry(Plain, "Takes no keywords"))
    module = create_model("dual_encoder", tower="plain", sigmoid=sigmoid, **TEXT)

    @jax.jit
    def start(weights):
        initial = module.init(jax.random.key(0), IMAGES)["params"]
        variables = {"params": initial | {side: weights[side] for side in ("image", "text")}}
        texts = module.apply(variables, TOKENS, method="encode_text")
        logits = module.apply(variables, IMAGES, TOKENS, train=True)
        return initial["logit_scale"], module.apply(variables, IMAGES) @ texts.T, logits

    logit_scale, cosines, logits = start(drawn(module)["params"])
    assert logit_scale == pytest.approx(math.log(scale))
    np.testing.assert_allclose(logits, scale * cosines + bias, atol=1e-4)


def test_stored_options_hold_the_towers_defaults_and_rebuild_the_module():
    options = {"tower": "alexnet_small", "tower_options": {"hidden": [7]}}
    stored = json.loads(json.dumps(registry.full_options("dual_encoder", options)))
    assert stored["tower_options"].keys() >= {"widths", "hidden", "dropout"}
    original, rebuilt = (create_model("dual_encoder", **each) for each in (options, stored))
    assert (rebuilt, hash(rebuilt)) == (original, hash(original))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tower": "resnet19"}, "Did you mean 'resnet18'"),
        ({"tower": "clip_rn50"}, "cannot be a tower"),
        ({"tower_options": {"width": 3}}, "Did you mean 'widths'"),
        ({"tower_options": {"num_classes": 3}}, "embedding_size"),
    ],
)
def test_a_bad_tower_is_refused_at_once(options, message):
    with pytest.raises(ZooError, match=message):
        create_model("dual_encoder", **options)


def test_tokens_beyond_the_context_are_refused():
    with pytest.raises(ZooError, match="length from 1 to 8"):
        encode_text(np.zeros((1, 9), np.int32))
