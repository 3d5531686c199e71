"""No default score includes an example that the network or an ancestor trained on."""

import csv
import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from safetensors import safe_open

import zoo
from tests.support import memorize, noise, write_folder, write_noise, write_table
from zoo.cli.main import main
from zoo.evaluation.classification import wilson_interval

pytestmark = pytest.mark.usefixtures("no_report")


def is_chance(result):
    return (
        wilson_interval(result["accuracy"] * result["examples"], result["examples"], 3.3)[0] < 0.5
    )


def frame(**columns):
    return pd.DataFrame(columns)


@pytest.fixture(scope="module")
def learnt(tmp_path_factory):
    """A folder of 200 noise images, and a run that knows its training part by heart."""
    folder = tmp_path_factory.mktemp("learnt")
    net = memorize(write_noise(folder / "data", 200), folder / "run")
    assert zoo.evaluate(net, split="train")["accuracy"] == 1
    return folder


def test_its_examples_are_left_out_and_counted_in_every_form(learnt, tmp_path):
    run, (images, labels) = learnt / "run", noise(200)
    trained = zoo.evaluate(run, split="train")["examples"]
    more = tuple(map(np.concatenate, zip(noise(200), noise(50, seed=1), strict=True)))
    np.savez(tmp_path / "d.npz", x_test=more[0] / 255, y_test=np.array(["a", "b"])[more[1]])
    for row, (image, label) in enumerate(zip(images, labels, strict=True)):
        (tmp_path / "copy" / "ab"[label]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).convert("RGB").save(tmp_path / "copy" / "ab"[label] / f"x{row}.bmp")
    step = shutil.copytree(run / "checkpoints" / "150", tmp_path / "step")
    for dataset in (
        tmp_path / "d.npz",
        tmp_path / "copy",
        (more[0], np.array(["a", "b"])[more[1]]),
    ):
        result = zoo.evaluate(step, dataset)
        assert result["left_out"] == trained and is_chance(result)
    assert zoo.evaluate(run, tmp_path / "copy", split="all")["examples"] == 200
    limited = zoo.evaluate(run, tmp_path / "copy", limit=6)
    assert (limited["examples"], limited["left_out"], limited["split"]) == (6, trained, "unseen")


def test_if_no_example_remains_an_error_says_so(tmp_path):
    write_noise(tmp_path / "d" / "train", 20), write_noise(tmp_path / "d" / "test", 4, seed=1)
    net = memorize(tmp_path / "d", tmp_path / "run", steps=1)
    with pytest.raises(zoo.ZooError, match=r'trained on all of .*train.*split="all"'):
        zoo.evaluate(net, tmp_path / "d" / "train")


@pytest.mark.parametrize("seed", range(3))
def test_no_sequence_of_changes_scores_an_example_that_was_trained_on(seed, learnt, tmp_path):
    rng, names = np.random.default_rng(seed), itertools.count(1)
    data, run = shutil.copytree(learnt / "data", tmp_path / "data"), learnt / "run"

    def files(split):
        return {
            Path(x).read_bytes() for x in zoo.extract(run, "logits", data, split=split)["files"]
        }

    def some(count):
        return rng.choice(sorted(data.rglob("*.png")), count, replace=False)

    def root():
        return data / "train" if (data / "train").exists() else data

    def add():
        write_noise(root(), 2 * rng.integers(1, 20), seed=next(names))

    def rename():
        for path in some(60):
            (shutil.copy if rng.random() < 0.3 else shutil.move)(
                path, path.with_stem(f"r{next(names)}")
            )

    def move():
        """Into splits, across them, or back into one pool."""
        tops = [[""], ["train", "train", "test"], ["train", "train", "val", "test"]][
            rng.integers(3)
        ]
        for path in sorted(data.rglob("*.png")):
            target = (
                tmp_path / "moved" / rng.choice(tops) / path.parent.name / f"m{next(names)}.png"
            )
            target.parent.mkdir(parents=True, exist_ok=True)
            path.rename(target)
        shutil.rmtree(data)
        (tmp_path / "moved").rename(data)

    seen = {Path(x).read_bytes() for x in zoo.extract(run, "logits", split="train")["files"]}
    scored = 0
    for change in [*rng.permutation([add, rename, move, None, None, add, move]), add]:
        if change is None:
            add()
            settings = {"data.holdout_seed": next(names)} if root() == data else {}
            run = memorize(data, tmp_path / f"run{next(names)}", init_from=run, set=settings).name
            assert (
                is_chance(zoo.evaluate(run))
                if "val_" in Path(run, "metrics.jsonl").read_text()
                else True
            )
            held = set().union(*(files(x) for x in ("val", "test") if (data / x).exists()))
            seen |= files("train") - held
        else:
            change()
        try:
            result = zoo.evaluate(run, data, predictions=tmp_path / "p.csv")
        except zoo.ZooError as error:
            assert "trained on" in str(error)
            continue
        with (tmp_path / "p.csv").open() as table:
            assert not seen & {Path(row["file"]).read_bytes() for row in csv.DictReader(table)}
        assert is_chance(result) and is_chance(zoo.probe(run, "fc1", data)[0])
        scored += 1
    assert scored >= 3


def test_a_child_keeps_its_parents_held_out_part_whatever_its_seed(learnt, tmp_path):
    data = write_noise(shutil.copytree(learnt / "data", tmp_path / "data"), 2, seed=1)
    child = memorize(
        data, tmp_path / "child", init_from=learnt / "run", set={"data.holdout_seed": 5}
    )
    before, after = (
        {Path(x).name for x in zoo.extract(each, "logits", split="val")["files"]}
        for each in (learnt / "run", child)
    )
    assert before <= after <= before | {"1-0.png", "1-1.png"}


def test_another_draw_is_refused_if_no_example_is_free_to_follow_it(learnt, tmp_path):
    with pytest.raises(zoo.ZooError, match=r"holdout = 0\.4 would have no effect"):
        memorize(learnt / "data", tmp_path, init_from=learnt / "run", set={"data.holdout": 0.4})


def test_an_export_does_not_score_what_only_its_lost_ancestor_could_name(learnt, tmp_path):
    old, new = noise(100)[0], noise(100, seed=4)[0]
    test = {"x_test": np.concatenate([old, new[:20]]), "y_test": np.resize(["a", "b"], 120)}
    np.savez(tmp_path / "d.npz", x_train=new[20:], y_train=np.resize(["a", "b"], 80), **test)
    child = memorize(tmp_path / "d.npz", tmp_path / "child", init_from=learnt / "run", steps=1)
    assert is_chance(zoo.evaluate(child))
    zoo.export(child, tmp_path / "child.safetensors")
    with pytest.raises(zoo.ZooError, match="no example is left"):
        zoo.evaluate(tmp_path / "child.safetensors", tmp_path / "d.npz")


def test_patients_are_known_from_one_table_to_the_next(tmp_path):
    def visits(patients, seed):
        values = np.random.default_rng(seed).normal(size=len(patients))
        return frame(patient_id=patients, a=values), patients % 2

    net = memorize(
        visits(np.arange(120) // 3, 0),
        tmp_path,
        steps=1,
        set={"data.holdout": 0.0, "evaluations": 10},
    )
    later = visits(np.arange(30, 60), 1)
    assert (zoo.evaluate(net, later)["examples"], zoo.evaluate(net, later)["left_out"]) == (20, 10)
    assert zoo.evaluate(net, later, set={"data.group_column": ""})["examples"] == 30


def test_a_damaged_record_costs_no_weights_and_is_worked_out_again(learnt, tmp_path):
    run = shutil.copytree(learnt / "run", tmp_path / "run")
    (run / "checkpoints" / "150" / "examples.npz").write_bytes(b"junk")
    more = write_noise(shutil.copytree(learnt / "data", tmp_path / "data"), 10, seed=1)
    assert zoo.evaluate(run, more)["left_out"] == zoo.evaluate(learnt / "run", more)["left_out"] > 0


def test_a_probes_shots_are_no_copies_of_what_it_scores(learnt, tmp_path):
    images, labels = noise(64, seed=2)
    test = {"x_test": images[:32], "y_test": labels[:32]}
    np.savez(tmp_path / "d.npz", x_train=images, y_train=labels, **test)
    result = zoo.evaluate(learnt / "run", tmp_path / "d.npz", task="probe", set={"probe.shots": 32})
    assert result["probe_examples"] == 32 and is_chance(result)


def test_an_export_holds_no_local_path_and_still_knows_its_own_data(learnt, tmp_path):
    data = {"data.validation": str(write_noise(tmp_path / "val", 4, seed=3))}
    child = memorize(
        learnt / "data", tmp_path / "child", init_from=learnt / "run", steps=1, set=data
    )
    for network in (child, learnt / "run"):
        zoo.export(network, tmp_path / "net.safetensors")
        with safe_open(tmp_path / "net.safetensors", "numpy") as file:
            assert "/" not in file.metadata()["neural_zoo"]
            assert all(key.startswith("params/") for key in file.offset_keys())
    own = zoo.evaluate(tmp_path / "net.safetensors", learnt / "data")
    assert own["loss"] == zoo.evaluate(learnt / "run")["loss"]
    turned = noise(200)[0][::-1], np.resize(["b", "a"], 200)
    assert zoo.evaluate(tmp_path / "net.safetensors", turned)["examples"] == own["examples"]


def test_table_rows_are_known_whatever_their_order_and_columns(tmp_path):
    values, labels = np.random.default_rng(0).normal(size=(12, 300)).round(3), np.arange(300) // 150
    columns = {f"x{number}": column for number, column in enumerate(values)}
    table = write_table(
        tmp_path / "t.csv", **{"Unnamed: 0.1": np.arange(300) + 7}, **columns, label=labels
    )
    net = memorize(table, tmp_path / "run")
    own = zoo.evaluate(net, predictions=tmp_path / "p.tsv")
    assert is_chance(own) and net.description.preprocessing.columns == tuple(columns)
    with (tmp_path / "p.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            assert (int(row["Unnamed: 0.1"]) - 7, int(row["label"])) == (
                int(row["index"]),
                labels[int(row["index"])],
            )
    turned = frame(note=["text"] * 300, **{key: columns[key][::-1] for key in reversed(columns)})
    result = zoo.evaluate(net, (turned, labels[::-1]))
    assert (result["examples"], result["accuracy"]) == (own["examples"], own["accuracy"])


def test_a_model_trained_on_a_data_frame_finds_its_columns_by_name(tmp_path):
    a, b = np.random.default_rng(0).normal(size=(2, 200))
    net = memorize(
        (frame(patient_id=[f"p{n // 4}" for n in range(200)], a=a, b=b), a > 0), tmp_path
    )
    assert (net.predict(frame(b=b, a=a)).argmax(axis=1) == (a > 0)).mean() > 0.95
    with pytest.raises(zoo.ZooError, match="columns a, which the table lacks"):
        net.predict(frame(b=b, c=a))


def test_a_limited_score_covers_the_classes_and_one_class_is_refused(band_run, tmp_path):
    folder = write_folder(tmp_path / "new", ["a", "b", "c"], each=10, seed=9)
    assert np.sum(zoo.evaluate(band_run, folder, limit=6)["confusion"], axis=1).tolist() == [
        2,
        2,
        2,
    ]
    with pytest.raises(zoo.ZooError, match="all of the class 'b', and a score needs two"):
        zoo.evaluate(band_run, write_folder(tmp_path / "one", ["a", "b"], seed=9, keep="b"))


def test_with_unequal_classes_balanced_accuracy_is_shown_and_chooses_the_best(tmp_path, capsys):
    rows = np.arange(400)
    table = write_table(
        tmp_path / "t.csv", a=np.sin(rows), label=np.where(rows % 20, "well", "ill")
    )
    assert (
        main(
            ["train", "--model=mlp", f"--dataset={table}", "--steps=40", f"--workdir={tmp_path}/r"]
        )
        == 0
    )
    assert "; balanced accuracy 50.00%" in capsys.readouterr().out
    last = json.loads((tmp_path / "r" / "metrics.jsonl").read_text().splitlines()[-1])
    assert last["val_score"] == 0.5 and last["val_accuracy"] > 0.9
    assert main(["evaluate", f"--checkpoint={tmp_path}/r"]) == 0
    assert "top-5" not in capsys.readouterr().out


@pytest.mark.data
def test_digits_test_images_are_in_mnists_training_split(prepared_data, tmp_path):
    net = zoo.train("perceptron", "mnist", workdir=tmp_path, steps=1, data_dir=prepared_data)
    assert zoo.evaluate(net, data_dir=prepared_data)["examples"] == 10_000
    with pytest.raises(zoo.ZooError, match="trained on all of the test split of digits"):
        zoo.evaluate(net, "digits")
