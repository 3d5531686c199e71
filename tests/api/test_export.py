import pickle

import jax
import numpy as np
import pytest
import safetensors.numpy

import zoo
from tests.support import bands, same_bits


def test_safetensors_reads_back_whole(band_run, tmp_path):
    zoo.export(band_run, tmp_path / "net.safetensors")
    net, copy = zoo.load(band_run), zoo.load(tmp_path / "net.safetensors")
    assert copy.description == net.description.for_sharing()
    assert same_bits(copy.variables, net.variables)


def test_a_file_that_would_not_load_is_not_written(band_run, tmp_path):
    net = zoo.load(band_run)
    net.variables["params"]["fc1"]["bias"] = np.zeros(5, np.float32)
    with pytest.raises(zoo.ZooError, match=r"(?s)would not load again.*fc1/bias is \[5\]"):
        zoo.export(net, tmp_path / "net.safetensors")
    assert not list(tmp_path.iterdir())


def test_a_pytorch_file_is_not_called_damaged(tmp_path):
    (tmp_path / "net.pth").write_bytes(b"PK\3\4" + bytes(40))
    with pytest.raises(zoo.ZooError, match=r"named as a PyTorch file.*resnet18:"):
        zoo.load(tmp_path / "net.pth")


def test_a_network_can_be_pickled_after_it_has_run(band_run):
    net, images = zoo.load(band_run), np.zeros((1, 12, 12), np.uint8)
    expected, copy = net.predict(images), pickle.loads(pickle.dumps(net))
    np.testing.assert_array_equal(copy.predict(images), expected)
    np.testing.assert_array_equal(copy.record.trained, net.record.trained)


def test_wrong_tensors_are_all_listed(band_run, tmp_path):
    path = tmp_path / "net.safetensors"
    zoo.export(band_run, path)
    tensors = safetensors.numpy.load(path.read_bytes())
    with safetensors.safe_open(path, "numpy") as file:
        metadata = file.metadata()
    tensors["params/extra"] = tensors.pop("params/conv1/bias")
    tensors["params/fc1/bias"] = np.zeros(5, np.float32)
    safetensors.numpy.save_file(tensors, path, metadata)
    faults = r"(?s)Missing: params/conv1/bias.*Surplus: params/extra.*params/fc1/bias is \[5\]"
    with pytest.raises(zoo.ZooError, match=faults):
        zoo.load(path)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(zoo.ZooError, match=r"net\.safetensors is damaged"):
        zoo.load(path)


def test_stablehlo_runs_at_any_batch_size(band_run, tmp_path):
    net = zoo.load(band_run)
    zoo.export(net, tmp_path / "net.bin", "stablehlo")
    exported = jax.export.deserialize(bytearray((tmp_path / "net.bin").read_bytes()))
    for count in (1, 7):
        images = bands(count)[0]
        probabilities = jax.nn.softmax(exported.call(net.preprocess(images)))
        np.testing.assert_allclose(probabilities, net.predict(images), atol=1e-3)


def test_an_export_is_as_readable_as_any_other_file(band_run, tmp_path):
    zoo.export(band_run, tmp_path / "net.safetensors")
    (tmp_path / "other").touch()
    assert (tmp_path / "net.safetensors").stat().st_mode == (tmp_path / "other").stat().st_mode


def test_a_name_of_another_format_is_refused(band_run, tmp_path):
    with pytest.raises(zoo.ZooError, match=r"End it in \.safetensors or \.stablehlo"):
        zoo.export(band_run, tmp_path / "net.onnx")
    assert not list(tmp_path.iterdir())
