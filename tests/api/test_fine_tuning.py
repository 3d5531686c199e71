import logging
import shutil

import jax
import numpy as np
import pytest

import zoo
from tests.support import bands, same_bits, write_folder
from zoo.api import trunk
from zoo.api.resolving import resolve
from zoo.checkpoints.run_folder import RunFolder
from zoo.evaluation.runner import Runner

ADAMW = {"optimizer.clip_norm": 0.5, "optimizer.weight_decay": 0.5}


def test_the_same_classes_keep_the_head(band_run, band_folder, tmp_path):
    zoo.train(dataset=band_folder, init_from=band_run, steps=1, workdir=tmp_path)
    assert same_bits(zoo.load(f"{tmp_path}@0").variables, zoo.load(band_run).variables)


def test_other_classes_get_a_new_head_even_if_as_many(band_run, tmp_path):
    data = write_folder(tmp_path / "data", ["x", "y", "z"])
    net = zoo.train(dataset=data, init_from=band_run, steps=1, workdir=tmp_path / "run")
    old, new = (zoo.load(each).variables["params"] for each in (band_run, f"{tmp_path}/run@0"))
    assert net.classes == ["x", "y", "z"]
    assert [name for name in old if not same_bits(old[name], new[name])] == ["logits"]
    with pytest.raises(zoo.ZooError, match="must not be frozen"):
        zoo.train(dataset=data, init_from=band_run, freeze="logits", workdir=tmp_path / "other")
    with pytest.raises(zoo.ZooError, match="holds lenet, not mlp"):
        zoo.train("mlp", data, init_from=band_run, workdir=tmp_path / "other")


def test_another_source_is_another_run(tmp_path, monkeypatch, no_report):
    monkeypatch.chdir(tmp_path)

    def fine_tune(seed, **options):
        shutil.rmtree("base", ignore_errors=True)
        zoo.train(
            "perceptron", "or", workdir="base", steps=1, set={"rule": "delta"}, learning_rate=seed
        )
        return zoo.train(init_from="base", dataset="or", steps=1, **options).name

    assert fine_tune(1) != fine_tune(2)
    fine_tune(1, workdir="child")
    with pytest.raises(zoo.ZooError, match=r"weights in .*base have changed since child began"):
        fine_tune(2, workdir="child")


def test_augmentation_shortens_a_run_that_trains_only_a_head(band_run):
    source = zoo.load(band_run).weights
    source = source._replace(description=source.description.model_copy(update={"source": "hub"}))
    asked = {"init_from": str(band_run), "freeze": "conv*,fc1"}
    plain, flipped = (
        resolve(asked | more, source).recipe for more in ({}, {"augment": {"flip": True}})
    )
    assert (plain.epochs, plain.fewest_steps, flipped.epochs, flipped.fewest_steps) == (
        100,
        1000,
        5,
        40,
    )
    assert resolve(asked | {"augment": {"flip": True}}, source, format_1=True).recipe.epochs == 100


def test_a_cached_trunk_trains_as_a_recomputed_one_does(band_run, tmp_path, monkeypatch, caplog):
    def fine_tune(name):
        options = {"init_from": band_run, "freeze": "conv*", "steps": 20, "set": ADAMW}
        return zoo.train(dataset=bands(40, 4), workdir=tmp_path / name, **options).variables[
            "params"
        ]

    with caplog.at_level(logging.INFO, "zoo"):
        cached = fine_tune("cached")
    assert "up to pool2 once" in caplog.text
    monkeypatch.setattr(trunk, "MOST_CACHED_BYTES", 0)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=2e-3), cached, fine_tune("not"))
    old = zoo.load(band_run).variables["params"]
    assert [name for name in old if same_bits(old[name], cached[name])] == ["conv1", "conv2"]


@pytest.mark.parametrize(
    ("model", "size", "settings", "frozen", "live"),
    [
        ("stock_net", 12, {}, ["conv", "norm"], None),
        ("airbench", 25, {"architecture.widths": [4, 4, 4]}, ["whiten", "group1"], "group2"),
    ],
)
def test_frozen_layers_keep_their_weights_and_statistics(
    model, size, settings, frozen, live, tmp_path
):
    # Augmentation keeps the trunk in the step, where it could be changed.
    settings = settings | ADAMW | {"augment.flip": True}
    net = zoo.train(
        model, bands(18, size=size), freeze=frozen, steps=20, workdir=tmp_path, set=settings
    )
    old = zoo.load(f"{tmp_path}@0").variables
    for collection, layers in old.items():
        unchanged = {n for n in layers if same_bits(layers[n], net.variables[collection][n])}
        assert unchanged == set(frozen) & set(layers)
    assert live is None or live in old["batch_stats"]


def test_a_run_stopped_among_its_features_does_not_compute_them_again(
    band_run, tmp_path, monkeypatch
):
    monkeypatch.setenv("ZOO_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(trunk, "BATCHES_A_PART", 1)
    monkeypatch.setattr(trunk, "SECONDS_WORTH_KEEPING", 0)
    monkeypatch.setattr(Runner, "batch_size", lambda *_: 16)
    computed, activations = [], Runner.activations

    def stops_at_the_second(runner, variables, examples, names):
        computed.append(len(examples))
        if len(computed) == 2:
            raise KeyboardInterrupt
        return activations(runner, variables, examples, names)

    def fine_tune(name, source=band_run):
        options = {"freeze": "conv*", "steps": 4, "set": {"data.holdout": 0.0}}
        return zoo.train(dataset=bands(50), init_from=source, workdir=tmp_path / name, **options)

    monkeypatch.setattr(Runner, "activations", stops_at_the_second)
    with pytest.raises(KeyboardInterrupt):
        fine_tune("run")
    first = fine_tune("run")
    assert computed == [16, 16, 16, 18]

    next((tmp_path / "features").iterdir()).write_bytes(b"PK\x03\x04")
    RunFolder(tmp_path / "run").keep_only([0])
    again = fine_tune("run")
    assert len(computed) == 5
    np.testing.assert_allclose(again.predict(bands(9)[0]), first.predict(bands(9)[0]), atol=1e-3)
    fine_tune("other weights", f"{band_run}@30")
    assert computed[5:] == [16, 16, 18]


def test_a_run_resumes_after_its_source_is_gone(band_run, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(band_run, "source")
    options = {"dataset": bands(50), "init_from": "source", "steps": 4, "checkpoint_every": 2}
    zoo.train(workdir="run", **options)
    assert "unfinished" not in caplog.text
    shutil.rmtree("source")
    RunFolder("run").keep_only([0, 2])
    zoo.load("run")
    assert "run is unfinished: this is step 2 of 4" in caplog.text
    assert zoo.train(workdir="run", **options).description.step == 4
    with pytest.raises(zoo.ZooError, match="Unknown run folder"):
        zoo.train(workdir="new", **options)
