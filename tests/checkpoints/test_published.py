import json
import subprocess
import sys

import jax
import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

from zoo.checkpoints import published
from zoo.checkpoints.convert import slots
from zoo.checkpoints.fit import variable_shapes
from zoo.checkpoints.layouts import LAYOUTS
from zoo.checkpoints.published import is_published, load_published
from zoo.data.builtin.imagenet import imagenet_classes
from zoo.errors import ZooError
from zoo.models.registry import create_model


@pytest.fixture(scope="module")
def resnet_tensors():
    plan = slots(variable_shapes(create_model("resnet18"), (32, 32, 3)), LAYOUTS["resnet18"][0])
    tensors = {key: np.zeros(each[0].stored_shape, np.float16) for key, each in plan.items()}
    return tensors | {"bn1.num_batches_tracked": np.array(7)}


@pytest.fixture
def load(tmp_path):
    def load(tensors):
        save_file(tensors, tmp_path / "my weights.safetensors")
        return load_published(f"resnet18:{tmp_path}/my weights.safetensors")

    return load


def test_a_local_file_takes_the_published_preprocessing_and_classes(load, resnet_tensors):
    head = np.random.default_rng(0).normal(size=(1000, 512)).astype(ml_dtypes.bfloat16)
    description, variables, _ = load(resnet_tensors | {"fc.weight": head})
    assert description.preprocessing.crop_fraction == 0.95
    assert (description.classes[388], description.licence) == ("giant panda", None)
    assert description.architecture["num_classes"] == 1000
    assert all(
        isinstance(x, jax.Array) and x.dtype == "float32" for x in jax.tree.leaves(variables)
    )
    np.testing.assert_array_equal(variables["params"]["logits"]["kernel"], np.float32(head.T))


def test_missing_surplus_and_misshapen_tensors_are_listed_together(load, resnet_tensors):
    tensors = resnet_tensors | {"fc.bias": np.zeros(10), "extra.weight": np.zeros(1)}
    del tensors["layer2.0.downsample.1.running_var"]
    with pytest.raises(ZooError) as error:
        load(tensors)
    assert str(error.value).splitlines()[1:4] == [
        "  Missing: layer2.0.downsample.1.running_var",
        "  Surplus: extra.weight",
        "  Misshapen: fc.bias is [10], not [1000]",
    ]


def test_quantised_weights_are_refused(load, resnet_tensors):
    with pytest.raises(ZooError, match=r"fc\.weight holds int8"):
        load(resnet_tensors | {"fc.weight": np.zeros((1000, 512), np.int8)})


@pytest.mark.parametrize("contents", ["<html>", "[]", json.dumps({"model": {"merges": ["a b"]}})])
def test_another_tokenizer_beside_clips_weights_is_refused(tmp_path, contents):
    (tmp_path / "clip.safetensors").touch()
    (tmp_path / "tokenizer.json").write_text(contents)
    with pytest.raises(ZooError, match="is not CLIP's tokenizer"):
        load_published(f"clip_rn50:{tmp_path}/clip.safetensors")


def test_alexnet_asks_for_pytorch_before_it_downloads(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.setattr(published, "from_address", lambda *_: pytest.fail("It downloaded"))
    with pytest.raises(ZooError, match="pip install torch"):
        load_published("alexnet.imagenet")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("resnet18.imagnet", "Did you mean 'resnet18.imagenet'"),
        ("clip_rn50", "Did you mean 'clip_rn50.openai'"),
        ("lenet:weights.safetensors", "MODEL:PATH works for alexnet"),
        ("vgg16:absent.safetensors", "There is no file"),
    ],
)
def test_near_misses_are_recognised_and_explained(spec, message):
    assert is_published(spec)
    with pytest.raises(ZooError, match=message):
        load_published(spec)


def test_run_folders_are_not_taken_for_published_weights(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "resnet18.mine").mkdir()
    specs = ["resnet18.mine", "resnet18.mine@best", "runs/resnet18", "runs/12:30", r"C:\runs\a"]
    assert not any(map(is_published, specs))


def test_every_imagenet_name_and_alias_means_one_class():
    classes, aliases = imagenet_classes()
    words = [*classes, *(word for each in aliases for word in each)]
    assert (len(classes), len(set(words))) == (1000, len(words))
    assert (classes[0], aliases[0]) == ("tench", ("n01440764", "0", "Tinca tinca"))


def test_the_catalogue_imports_no_heavy_library():
    program = "import sys, zoo.checkpoints.catalog; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"jax", "numpy", "pydantic"} & set(modules)
