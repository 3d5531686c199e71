import csv
import json
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest
from scipy.special import log_softmax

import zoo
from tests.support import bands, write_folder
from zoo.data.images import store as images_module


@pytest.fixture(scope="module")
def net(band_run):
    return zoo.load(band_run)


@pytest.mark.parametrize("batch_size", [1, 32, 256])
def test_every_example_counts_once(net, batch_size):
    images, _ = bands(103, seed=5)
    labels = np.random.default_rng(0).integers(3, size=103)
    result = zoo.evaluate(net, (images, np.array(net.classes)[labels]), batch_size=batch_size)
    logits = np.asarray(net.module.apply(net.variables, net.preprocess(images)))
    assert result["examples"] == np.sum(result["confusion"]) == 103
    assert result["accuracy"] == np.mean(logits.argmax(axis=1) == labels)
    expected = -log_softmax(logits, axis=1)[np.arange(103), labels].mean()
    assert result["loss"] == pytest.approx(expected, rel=1e-3)


def test_training_examples_are_scored_only_on_request(net, band_folder, tmp_path):
    moved = shutil.copytree(band_folder, tmp_path / "moved")
    for dataset in (None, band_folder, moved):
        result = zoo.evaluate(net, dataset)
        assert (result["split"], result["examples"]) == ("val", 16)
    assert zoo.evaluate(net, split="train")["examples"] == 44
    assert zoo.evaluate(net, split="all", limit=50)["examples"] == 50
    with pytest.raises(zoo.ZooError, match="no split 'test'"):
        zoo.evaluate(net, split="test")


def test_changed_data_cannot_leak_training_examples_into_the_score(tmp_path):
    data = write_folder(tmp_path / "data", ["a", "b"], each=10)
    net = zoo.train("perceptron", data, steps=2, workdir=tmp_path / "run")
    before = zoo.evaluate(net)
    Path(zoo.extract(net, "logits", split="train")["files"][0]).unlink()
    assert zoo.evaluate(net) == before


def test_classes_are_matched_by_name(net, tmp_path, caplog):
    data = write_folder(tmp_path, ["a", "b", "c"], seed=1, keep="bc")
    result = zoo.evaluate(net, data)
    assert (result["split"], result["per_class_accuracy"]) == ("all", {"b": 1, "c": 1})
    shutil.copytree(data / "c", data / "d")
    result = zoo.evaluate(net, data)
    assert (result["unknown_classes"], result["accuracy"]) == ({"d": 8}, 2 / 3)
    assert "never saw" in caplog.text
    with pytest.raises(zoo.ZooError, match="None of the data's classes"):
        zoo.evaluate(net, "digits")


def test_numbered_folders_keep_their_names(tmp_path):
    names = [str(number) for number in range(12)]
    train = write_folder(tmp_path / "all", names)
    net = zoo.train("perceptron", train, steps=100, workdir=tmp_path / "run")
    result = zoo.evaluate(net, write_folder(tmp_path / "some", names, seed=1, keep=["2", "10"]))
    assert net.classes == names
    assert result["per_class_accuracy"] == {"2": 1, "10": 1}


def test_the_files_agree_with_the_result(net, tmp_path):
    result = zoo.evaluate(net, predictions=tmp_path / "p.csv", output=tmp_path / "r.json")
    assert json.loads((tmp_path / "r.json").read_text()) == result
    rows = list(csv.DictReader((tmp_path / "p.csv").read_text().splitlines()))
    assert np.mean([row["label"] == row["guess"] for row in rows]) == result["accuracy"]
    logits = [[float(row[f"logit_{name}"]) for name in "abc"] for row in rows]
    expected = net.activations([row["file"] for row in rows], "logits")["logits"]
    np.testing.assert_allclose(logits, expected, atol=1e-3)


def test_a_probe_reads_new_classes_from_the_features(net):
    images, labels = bands(200, seed=2)
    result = zoo.evaluate(
        net, (images, np.array(["x", "y", "z"])[labels]), task="probe", set=["probe.shots=4"]
    )
    assert (result["probe_examples"], result["split"], result["accuracy"]) == (12, "val", 1)


def test_activations_are_named_and_channels_last(net):
    images, _ = bands(5)
    found = net.activations(images, ["conv1.pre", "conv1", "pool1"])
    assert found["conv1.pre"].shape == (5, 12, 12, 4)
    assert found["conv1.pre"].min() < 0
    np.testing.assert_array_equal(found["conv1"], found["conv1.pre"].clip(0))
    np.testing.assert_array_equal(
        found["pool1"], found["conv1"].reshape(5, 6, 2, 6, 2, 4).max((2, 4))
    )
    with pytest.raises(zoo.ZooError, match="Choose from: conv1, pool1, conv2"):
        net.activations(images, ["conv9"])


def test_a_classifier_asked_about_text_says_what_to_use(net):
    with pytest.raises(zoo.ZooError, match=r"clip_vit_b32\.openai"):
        net.predict(bands(2)[0], classes=["cat", "dog"])
    with pytest.raises(zoo.ZooError, match="dual_encoder"):
        zoo.evaluate(net, task="retrieval")


def test_other_numbers_of_images_compile_nothing(net, caplog):
    images, _ = bands(200)
    net.predict(images[:1])
    jax.config.update("jax_log_compiles", True)  # Its context would miss the runner's threads.
    try:
        for count in (2, 7, 33, 200):
            assert len(net.predict(images[:count])) == count
        assert "Compiling" not in caplog.text
        jax.jit(lambda x: x + 1)(images)
    finally:
        jax.config.update("jax_log_compiles", False)
    assert "Compiling" in caplog.text


def test_padding_decodes_nothing_twice(net, band_folder, monkeypatch):
    opened, original = [], images_module.open_image
    monkeypatch.setattr(
        images_module, "open_image", lambda item: opened.append(item) or original(item)
    )
    files = sorted(band_folder.glob("*/*"))[::3]
    together = net.predict(files)
    assert len(opened) == len(files) == 20
    np.testing.assert_allclose(together[-1:], net.predict(files[-1]), atol=1e-4)
