"""The converter against PyTorch's own networks, with random weights and lopsided input."""

import json

import jax
import numpy as np
import pytest

from zoo.checkpoints.convert import convert, slots
from zoo.checkpoints.fit import variable_shapes
from zoo.checkpoints.layouts import LAYOUTS
from zoo.checkpoints.published import load_published
from zoo.checkpoints.state_dicts import StateDict
from zoo.models.registry import create_model


@pytest.fixture(autouse=True)
def full_precision():
    with jax.default_matmul_precision("highest"):
        yield


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # Its threads spin, which is very slow when cores are shared.
    torch.manual_seed(0)
    with torch.no_grad():
        yield torch
    torch.set_num_threads(threads)


def unsettled(peer):
    """Moves biases, gains and statistics off the zeros and ones that would hide a mix-up."""
    for key, tensor in peer.state_dict().items():
        if tensor.ndim == 1:
            low = 0.5 if key.endswith(("weight", "running_var")) else -0.2
            tensor.uniform_(low, low + 0.4)
    return peer.eval()


def converted(peer, module, model, input_shape):
    tensors = {key: tensor.numpy() for key, tensor in peer.state_dict().items()}
    state = StateDict({key: tensor.shape for key, tensor in tensors.items()}, tensors.pop)
    return convert(state, variable_shapes(module, input_shape), LAYOUTS[model], model)


def assert_layers_agree(torch, peer, module, variables, shape, layers):
    """`layers` maps our activations to the peer's submodules."""
    images = np.random.default_rng(0).normal(size=(2, *shape)).astype(np.float32)
    theirs = {}
    for name, submodule in layers.items():
        peer.get_submodule(submodule).register_forward_hook(
            lambda _, __, output, name=name: theirs.update({name: output.numpy().copy()})
        )
    getattr(peer, "encode_image", peer)(torch.tensor(images).permute(0, 3, 1, 2))

    @jax.jit
    def activations(variables, images):
        seen = {}
        tap = {name: lambda x, name=name: seen.setdefault(name, x) for name in layers}
        module.apply(variables, images, tap=tap)
        return seen

    ours = activations(variables, images)
    for name in layers:
        expected = theirs[name].transpose(0, 2, 3, 1) if theirs[name].ndim == 4 else theirs[name]
        tolerance = 1e-4 * np.abs(expected).max()
        np.testing.assert_allclose(ours[name], expected, atol=tolerance, err_msg=name)


def test_alexnet_from_a_pytorch_file_equals_torchvisions(torch, tmp_path):
    peer = pytest.importorskip("torchvision").models.alexnet().eval()
    path = tmp_path / "alexnet.pth"
    torch.save(peer.state_dict(), path)
    description, variables, _ = load_published(f"alexnet:{path}")
    path.unlink()
    module = create_model(description.model, **description.architecture)
    layers = {"conv1.pre": "features.0", "pool2": "features.5", "pool5": "features.12"}
    layers |= {"fc1.pre": "classifier.1", "fc2": "classifier.5", "logits": "classifier.6"}
    assert_layers_agree(torch, peer, module, variables, (224, 224, 3), layers)


def test_resnet_equals_torchvisions(torch):
    peer = unsettled(pytest.importorskip("torchvision").models.resnet18(num_classes=5))
    module, shape = create_model("resnet18", num_classes=5), (40, 34, 3)
    layers = {"stem": "maxpool", "layer1": "layer1", "layer2": "layer2", "logits": "fc"}
    variables = converted(peer, module, "resnet18", shape)
    assert_layers_agree(torch, peer, module, variables, shape, layers)


@pytest.mark.parametrize(
    ("model", "ours", "theirs", "layers"),
    [
        (
            "clip_rn50",
            {"depths": (2, 1, 1, 1), "width": 4, "heads": 2, "grid": 2},
            {"layers": (2, 1, 1, 1), "width": 4},
            {"stem": "visual.avgpool", "layer2": "visual.layer2", "logits": "visual"},
        ),
        (
            "clip_vit_b32",
            {"grid": 2, "width": 16, "layers": 2, "heads": 2},
            {"patch_size": 32, "width": 16, "layers": 2, "head_width": 8},
            {
                "stem": "visual.ln_pre",
                "block0": "visual.transformer.resblocks.0",
                "logits": "visual",
            },
        ),
    ],
)
@pytest.mark.parametrize("unit", ["quick_gelu", "gelu"])
def test_small_clips_equal_open_clips(torch, model, ours, theirs, layers, unit):
    ours = ours | {"unit": unit} if model == "clip_vit_b32" else ours
    text = {"context_length": 6, "vocab_size": 20, "width": 16, "heads": 2, "layers": 2}
    clip = pytest.importorskip("open_clip").CLIP
    peer = unsettled(clip(12, {"image_size": 64, **theirs}, text, quick_gelu=unit == "quick_gelu"))
    sizes = {"context_length": 6, "vocabulary": 20, "text_width": 16, "text_heads": 2}
    module = create_model(
        model, tower_options=ours, embedding_size=12, text_layers=2, text_unit=unit, **sizes
    )
    variables = converted(peer, module, model, (64, 64, 3))
    assert_layers_agree(torch, peer, module, variables, (64, 64, 3), layers)

    tokens = np.int32([[18, 4, 19, 0, 0, 0], [18, 0, 7, 3, 9, 19]])
    encode = jax.jit(lambda variables: module.apply(variables, tokens, method="encode_text"))
    expected = peer.encode_text(torch.tensor(tokens).long(), normalize=True)
    np.testing.assert_allclose(encode(variables), expected, atol=1e-5)


@pytest.mark.data
@pytest.mark.parametrize(
    ("model", "peer"),
    [
        ("alexnet", "torchvision_alexnet"),
        ("vgg16", "torchvision_vgg16"),
        ("resnet50", "timm_resnet50"),
        ("clip_rn50", "open_clip_RN50-quickgelu"),
        ("clip_vit_b32", "open_clip_ViT-B-32-quickgelu"),
    ],
)
def test_layouts_ask_for_exactly_the_published_tensors(reference_data, model, peer):
    listing = json.loads((reference_data / "reference/data/state_dict_shapes.json").read_text())
    tensors = listing[peer]["tensors"]
    published = {key: tuple(shape) for key, shape in tensors.items() if "num_batches" not in key}
    plan = slots(variable_shapes(create_model(model), (224, 224, 3)), LAYOUTS[model][-1])
    assert {key: each[0].stored_shape for key, each in plan.items()} == published
