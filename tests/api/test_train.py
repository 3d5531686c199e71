import json
import logging
import shutil

import jax
import numpy as np
import pytest
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import zoo
from tests.support import TINY_LENET, bands, contents, same_bits, write_folder, write_table
from zoo.checkpoints.run_folder import RunFolder
from zoo.training.step import Step


def test_the_default_run_reads_digits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    net = zoo.train()
    result = zoo.evaluate()
    assert (result["dataset"], result["split"], result["examples"]) == ("digits", "test", 1000)
    assert result["accuracy"] >= 0.97
    assert net.layers == ["conv1", "pool1", "conv2", "pool2", "fc1", "fc2", "logits"]


@pytest.mark.parametrize(
    ("model", "gate", "rule", "solved"),
    [
        ("perceptron", "and", "perceptron", True),
        ("perceptron", "or", "perceptron", True),
        ("perceptron", "and", "delta", True),
        ("perceptron", "or", "hebb", True),
        ("perceptron", "or", "gradient", True),
        ("perceptron", "xor", "perceptron", False),
        ("mlp", "xor", "gradient", True),
    ],
)
def test_logic_gates(model, gate, rule, solved, tmp_path):
    net = zoo.train(model, gate, workdir=tmp_path, set={"rule": rule})
    assert (zoo.evaluate(net)["accuracy"] == 1) == solved


def test_a_run_folder_has_its_logs_and_its_recipe_runs_again(band_run, tmp_path):
    rows = [json.loads(line) for line in (band_run / "metrics.jsonl").read_text().splitlines()]
    assert [row["step"] for row in rows] == list(range(1, 91))
    assert [row["step"] for row in rows if "val_accuracy" in row] == [30, 60, 90]
    events = EventAccumulator(str(band_run)).Reload().Scalars("loss")
    assert [each.value for each in events] == pytest.approx([row["loss"] for row in rows])
    zoo.train(config=band_run / "config.toml", workdir=tmp_path)
    assert (tmp_path / "config.toml").read_text() == (band_run / "config.toml").read_text()
    if jax.default_backend() == "cpu":
        assert same_bits(zoo.load(tmp_path).variables, zoo.load(band_run).variables)


def test_flags_override_the_config_and_set_overrides_flags(tmp_path):
    (tmp_path / "c.toml").write_text('model = "perceptron"\nepochs = 9\nseed = 1\nbatch_size = 2\n')
    options = {"dataset": "or", "steps": 3, "seed": 2, "batch_size": 3, "set": ["batch_size=4"]}
    zoo.train(config=tmp_path / "c.toml", workdir=tmp_path / "run", **options)
    recipe = RunFolder(tmp_path / "run").read_recipe()
    assert (recipe.epochs, recipe.steps, recipe.seed, recipe.batch_size) == (None, 3, 2, 4)


def test_a_tiny_set_gets_enough_steps_unless_the_length_is_given(tmp_path):
    assert zoo.train("perceptron", bands(12), workdir=tmp_path / "a").description.step == 2000
    assert (
        zoo.train("perceptron", bands(12), epochs=2, workdir=tmp_path / "b").description.step == 2
    )


def test_one_compilation_trains_and_one_evaluates(tmp_path, caplog):
    options = {"epochs": 3, "batch_size": 10, "checkpoint_every": 4, "workdir": tmp_path}
    for _ in ("from the start", "resumed"):
        caplog.clear()
        with caplog.at_level(logging.DEBUG, "jax._src.interpreters.pxla"):  # From any thread.
            zoo.train("perceptron", bands(53), **options)
        compiled = [each.split()[1] for each in caplog.messages if each.startswith("Compiling jit")]
        assert compiled.count(f"jit({Step.many.__name__})") == 1
        assert compiled.count("jit(images)") == 1
        assert len(compiled) <= 3
        for step in RunFolder(tmp_path).steps()[2:]:
            shutil.rmtree(tmp_path / "checkpoints" / str(step))


def test_bfloat16_learns_and_keeps_float32_weights(tmp_path):
    options = {"steps": 60, "learning_rate": 0.01, "batch_size": 16, "set": TINY_LENET}
    net = zoo.train("lenet", bands(64), precision="bfloat16", workdir=tmp_path, **options)
    assert {leaf.dtype for leaf in jax.tree.leaves(net.variables)} == {np.dtype("float32")}
    narrow, wide = (zoo.evaluate(net, bands(30, seed=1), precision=p) for p in ("bfloat16", None))
    assert narrow["accuracy"] > 0.9
    assert narrow["loss"] != wide["loss"]
    assert narrow["loss"] == pytest.approx(wide["loss"], abs=0.05)


@pytest.mark.parametrize("classes", [2, 4])
def test_a_users_module_with_few_classes(classes, tmp_path):
    net = zoo.train("stock_net", bands(64, classes), steps=40, learning_rate=0.05, workdir=tmp_path)
    images, labels = bands(20, classes, seed=1)
    result = zoo.evaluate(net, (images, labels))
    assert (result["accuracy"], result["top5_accuracy"]) == (1, 1)
    before = jax.device_get(net.variables)
    np.testing.assert_allclose(net.predict(images[3]), net.predict(images)[3:4], atol=1e-3)
    assert same_bits(net.variables, before)


def test_the_kept_steps_follow_the_recipe(tmp_path):
    kept = {"checkpoints.log_spaced": 3, "checkpoints.keep": 2}
    zoo.train("perceptron", "xor", steps=100, checkpoint_every=30, set=kept, workdir=tmp_path)
    assert RunFolder(tmp_path).steps() == [0, 1, 10, 60, 90, 100]
    assert not zoo.load(f"{tmp_path}@0").variables["params"]["logits"]["kernel"].any()
    with pytest.raises(zoo.ZooError, match="no validation score"):
        zoo.load(f"{tmp_path}@best")


def test_best_is_the_step_with_the_highest_validation_score(tmp_path):
    images, _ = bands(200)
    noise = np.random.default_rng(0).integers(3, size=200)
    zoo.train("perceptron", (images, noise), epochs=9, workdir=tmp_path, set=["data.holdout=0.4"])
    scores = {
        r["step"]: r["val_accuracy"] for r in RunFolder(tmp_path).read_metrics() if "val_loss" in r
    }
    assert scores[max(scores)] < max(scores.values())
    assert zoo.evaluate(f"{tmp_path}@best", (images, noise))["accuracy"] == max(scores.values())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"steps": 91}, r"steps = 90, not 91.*init_from="),
        ({"model": "mlp"}, "different recipe"),
        ({"seed": 1}, "seed = 0, not 1"),
    ],
)
def test_another_recipe_is_refused_and_changes_no_file(band_run, change, message):
    before = contents(band_run)
    with pytest.raises(zoo.ZooError, match=message):
        zoo.train(config=band_run / "config.toml", workdir=band_run, **change)
    assert contents(band_run) == before


def test_data_may_move_but_not_change(band_run, band_folder, tmp_path):
    run = shutil.copytree(band_run, tmp_path / "run")
    data = shutil.copytree(band_folder, tmp_path / "data")
    zoo.train(config=run / "config.toml", dataset=data, workdir=run)
    shutil.copy(data / "b" / "1.png", data / "a" / "0.png")
    before = contents(run)
    with pytest.raises(zoo.ZooError, match="has changed"):
        zoo.train(config=run / "config.toml", workdir=run)
    assert contents(run) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "lennet"}, "Did you mean 'lenet'"),
        ({"dataset": "mnsit"}, "Did you mean 'mnist'"),
        ({"config": "lenet_mnst"}, "Did you mean 'lenet_mnist'"),
        ({"model": "alexnet"}, "at least 63x63"),
        ({"dataset": "xor"}, "use mlp or perceptron"),
        ({"set": ["architecture.hiden=[4]"]}, "Did you mean 'hidden'"),
        ({"set": ["architecture.num_classes=3"]}, "follows from the data"),
        ({"model": "perceptron", "freeze": "conv*"}, r"Unknown layer pattern 'conv\*'"),
        ({"model": "perceptron", "freeze": "*"}, "nothing to train"),
        ({"model": "stock_net", "set": ["batch_parts=2"]}, "BatchNorm needs the whole batch"),
        ({"model": "perceptron", "dataset": bands(8, classes=1)}, "needs two"),
        ({"init_from": "runs/none"}, "runs/none"),
    ],
)
def test_a_mistake_is_named_before_any_file_is_made(options, message, tmp_path):
    with pytest.raises(zoo.ZooError, match=message):
        zoo.train(workdir=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("workdir", ["runs/a", "~/b", "with spaces/é@1"])
def test_any_path_works_and_a_run_can_move(workdir, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    net = zoo.train("perceptron", "or", steps=4, checkpoint_every=4, workdir=workdir)
    (tmp_path / workdir.removeprefix("~/")).rename(tmp_path / "moved")
    monkeypatch.chdir("/")
    assert same_bits(zoo.load(tmp_path / "moved").variables, net.variables)


@pytest.mark.data
def test_lenet_reads_the_real_mnist(prepared_data, tmp_path):
    net = zoo.train("lenet", "mnist", data_dir=prepared_data, workdir=tmp_path)
    result = zoo.evaluate(net, data_dir=prepared_data)
    assert result["examples"] == 10_000
    assert result["accuracy"] > 0.992


@pytest.mark.data
def test_alexnet_overfits_a_small_set_at_224_pixels(reference_data, tmp_path):
    photos = sorted((reference_data / "data/imagenet-nips2017/images").glob("*.png"))[:8]
    data = np.stack([np.asarray(Image.open(each)) for each in photos]), np.arange(8) % 4
    settings = {"data.image_size": 224, "data.holdout": 0.0, "checkpoints.initial": False}
    net = zoo.train("alexnet", data, steps=50, workdir=tmp_path, set=settings)
    assert zoo.evaluate(net, data, split="train")["accuracy"] == 1


def test_copies_of_held_out_files_are_left_out_also_in_format_1(tmp_path, no_report):
    write_folder(tmp_path / "data" / "train", ["a", "b"], each=5)
    write_folder(tmp_path / "data" / "val", ["a", "b"], each=2, seed=1)
    shutil.copy(tmp_path / "data/val/a/0.png", tmp_path / "data/train/a/copy.png")

    def steps_of(name):
        options = {"epochs": 1, "batch_size": 1, "workdir": tmp_path / name}
        description = zoo.train("perceptron", tmp_path / "data", **options).description
        RunFolder(tmp_path / name).keep_only([0])
        return description.step, description.left_out

    assert [steps_of("new"), steps_of("new")] == [(10, 1)] * 2
    stored = tmp_path / "new" / "checkpoints" / "0" / "_CHECKPOINT_METADATA"
    stored.write_text(stored.read_text().replace('"format_version": 2', '"format_version": 1'))
    assert steps_of("new") == (10, 1)
    stored.write_text(stored.read_text().replace('"left_out": 1', '"left_out": 0'))
    assert steps_of("new") == (11, 0)  # It began with the copy, and goes on with it.


def test_what_was_understood_is_printed_before_the_first_step(tmp_path, capsys, no_report):
    rows = np.arange(60)
    columns = {"patient_id": rows // 2, "age": rows % 7, "mass": np.sin(rows), "label": rows // 20}
    table = write_table(
        tmp_path / "t.csv", **columns, split=np.where(rows % 10 < 8, "train", "test")
    )
    zoo.train("perceptron", table, steps=1, workdir=tmp_path / "run")
    assert capsys.readouterr().err.splitlines()[1:5] == [
        "  splits   train 48, test 12",
        "  classes  3, with examples in train/test: 0 (16/4), 1 (16/4), 2 (16/4)",
        "  columns  age, mass",
        "  input    rows of 2 numbers",
    ]


@pytest.mark.parametrize(
    ("labels", "splits", "message"),
    [
        (np.arange(40) / 4, ["train"], r'decimal numbers.*task="regress".*task="classify"'),
        (["rust scab", "scab rust"] * 20, ["train"], r'task="multilabel".*task="classify"'),
        (["a", "x", "b", "y"] * 10, ["train", "test"], "share no class: train has a, b"),
        (["a", "a", "b", "a"] * 10, ["train", "test"], "test split .* only the class a"),
    ],
)
def test_labels_that_cannot_be_learnt_or_scored_are_refused(labels, splits, message, tmp_path):
    columns = {"a": np.sin(np.arange(40)), "label": labels, "split": np.resize(splits, 40)}
    with pytest.raises(zoo.ZooError, match=message):
        zoo.train("perceptron", write_table(tmp_path / "t.csv", **columns), workdir=tmp_path / "r")


def test_numbers_are_classes_on_request(tmp_path, no_report):
    net = zoo.train(
        "perceptron", (bands(20)[0], [0.5, 1.5] * 10), task="classify", steps=1, workdir=tmp_path
    )
    assert net.classes == ["0.5", "1.5"]


def test_one_step_opens_away_from_its_run(band_run, tmp_path):
    copy = shutil.copytree(band_run / "checkpoints" / "60", tmp_path / "shipped")
    assert same_bits(zoo.load(copy).variables, zoo.load(f"{band_run}@60").variables)
