"""The guard for paths, through the commands and functions that write."""

import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

import zoo
from tests.support import contents, finish, start, write_folder, write_table
from zoo.cli.main import main
from zoo.files import replacing


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Runs on a folder, a list of images and an archive, and a child of the first."""
    folder = tmp_path_factory.mktemp("guard")
    write_folder(folder / "photos", ["a", "b"])
    files = sorted(write_folder(folder / "listed", ["a", "b"], seed=1).rglob("*.png"))
    write_table(folder / "list.csv", image=files, label=[x.parent.name for x in files])
    np.savez(
        folder / "d.npz", x_train=np.random.default_rng(0).random((20, 3)), y_train=[0, 1] * 10
    )
    for run, data in {"folder": "photos", "table": "list.csv", "arrays": "d.npz"}.items():
        zoo.train("perceptron", folder / data, workdir=folder / run, steps=1)
    zoo.export(folder / "table", folder / "net.safetensors")
    zoo.train(
        init_from=folder / "table", dataset=folder / "photos", workdir=folder / "child", steps=1
    )
    (folder / "link.csv").symlink_to("list.csv")
    (folder / "hard.csv").hardlink_to(folder / "list.csv")
    (folder / "results.json").write_text("[1]")
    (folder / "kept.csv").write_text("mine")
    (folder / "kept.csv").chmod(0o400)
    return folder


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("evaluate --checkpoint=table --predictions=list.csv", "also an input"),
        ("evaluate --checkpoint=table --predictions=absent/../list.csv", "also an input"),
        ("predict --checkpoint=folder --output=absent/../kept.csv photos", "write-protected"),
        ("evaluate --checkpoint=folder --output=same --report=same", "named for two outputs"),
        ("neuron --checkpoint=folder --layer=logits --unit=0 --output=.", "from something else"),
        ("evaluate --checkpoint=table --dataset=photos --predictions=link.csv", "also an input"),
        ("predict --checkpoint=child --output=hard.csv photos", "also an input"),
        ("extract --checkpoint=arrays --layers=logits --output=d.npz", "also an input"),
        ("visualize --checkpoint=folder --filters --output=photos/a/0.png", "also an input"),
        ("visualize --checkpoint=table --filters --output=listed/a/0.png", "also an input"),
        ("export --checkpoint=net.safetensors --output=./net.safetensors", "also an input"),
        ("predict --checkpoint=folder --output listed/a/0.png listed/a/2.png", "End it in .json"),
        ("evaluate --checkpoint=folder --output=table/metrics.jsonl", "belongs to the run"),
        ("evaluate --checkpoint=folder --report=folder/report.html", "belongs to the run"),
        ("evaluate --checkpoint=folder --output=folder/checkpoints/1/x.json", "belongs to the run"),
        ("neuron --checkpoint=folder --layer=logits --unit=0 --output=table", "belongs to the run"),
        ("train --dataset=or --workdir=folder/checkpoints/1", "belongs to the run"),
        ("predict --checkpoint=folder --output=kept.csv photos", "write-protected"),
        ("predict --checkpoint=folder --output=o.xlsx photos", "End it in .json, .csv or .tsv"),
        ("evaluate --checkpoint=folder --output=o.csv", "End it in .json"),
        ("export --checkpoint=folder --format=stablehlo --output=o.safetensors", "End it in .stab"),
        ("study xor --output=results.json", "named as a file"),
        ("train --dataset=or --workdir=s3://b/run", "is an address"),
        ("train --dataset=gs://b/data", "is an address"),
        ("train --init_from=https://b/net.safetensors", "is an address"),
        ("train --config=s3://b/recipe.toml", "is an address"),
        ("train --dataset=mnist --data_dir=s3://b", "is an address"),
        ("evaluate --checkpoint=resnet18:s3://b/w.safetensors", "is an address"),
        ("predict --checkpoint=folder hdfs://b/a.png", "is an address"),
        ("export --checkpoint=folder --output=az://b/net.safetensors", "is an address"),
        ("study xor --output=s3://b/xor", "is an address"),
        ("evaluate --checkpoint=list.csv", "is not a checkpoint"),
    ],
)
def test_a_refused_path_changes_nothing(line, cause, original, monkeypatch, capsys):
    monkeypatch.chdir(original)
    before = contents(original), sorted(original.rglob("*"))
    assert main(line.split()) == 1
    assert cause in capsys.readouterr().err
    assert (contents(original), sorted(original.rglob("*"))) == before


def test_python_callers_pass_the_same_guard(original, tmp_path):
    with pytest.raises(zoo.ZooError, match="also an input"):
        zoo.probe(zoo.load(original / "table"), output=original / "list.csv")
    with pytest.raises(zoo.ZooError, match="is an address"):
        zoo.train("perceptron", "or", workdir=Path("s3://b/run"))
    np.save(tmp_path / "f.npy", np.eye(4))
    with pytest.raises(zoo.ZooError, match="also an input"):
        zoo.rdm(np.load(tmp_path / "f.npy", mmap_mode="r")[:3], tmp_path / "f.npy")


def test_data_that_moved_with_its_run_is_still_protected_and_is_found_after_a_resume(
    tmp_path, no_report
):
    (tmp_path / "old").mkdir()
    table = write_table(tmp_path / "old" / "t.csv", a=np.sin(np.arange(40)), label=[0, 1] * 20)
    before = zoo.evaluate(zoo.train("perceptron", table, workdir=tmp_path / "old/runs/r", steps=1))
    project = (tmp_path / "old").rename(tmp_path / "new")
    with pytest.raises(zoo.ZooError, match="also an input"):
        zoo.evaluate(project / "runs/r", "or", predictions=project / "t.csv")
    with pytest.raises(zoo.ZooError, match=r"no longer at .*old/t\.csv"):
        zoo.evaluate(project / "runs/r")
    zoo.train("perceptron", project / "t.csv", workdir=project / "runs/r", steps=1)
    assert zoo.evaluate(project / "runs/r")["loss"] == before["loss"]


def test_a_project_with_a_config_and_a_folder_of_checkpoints_is_no_run(tmp_path, no_report):
    (tmp_path / "config.toml").write_text('model = "perceptron"\ndataset = "or"\nsteps = 1')
    for _ in range(2):
        net = zoo.train(config=tmp_path / "config.toml", workdir=tmp_path / "checkpoints" / "one")
    zoo.export(net, tmp_path / "checkpoints" / "one.safetensors")
    assert zoo.load(tmp_path / "checkpoints" / "one.safetensors").description.step == 1


def test_an_earlier_result_is_replaced_and_keeps_its_mode(original, tmp_path):
    photos = shutil.copytree(original / "photos", tmp_path / "photos")
    (output := photos / f"{'n' * 251}.tsv").touch(0o600)
    assert (
        main(["predict", f"--checkpoint={original}/folder", f"--output={output}", str(photos)]) == 0
    )
    assert output.read_text().startswith("file\tlabel\t") and output.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "name", ["Thesis [2024]", "a\\b", "*?{x}%41#@1", os.fsdecode(b"donn\xe9es\n")]
)
def test_any_path_that_the_system_allows_works(name, original, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(original / "photos", tmp_path / name / name).parent)
    Path(name, "b").rename(Path(name, f"b{name}"))
    net = zoo.train("perceptron", name, workdir=f"run {name}", steps=2)
    child = zoo.train(init_from=net.name, dataset=name, steps=1)
    assert zoo.evaluate(child)["examples"] == zoo.evaluate(f"{net.name}@2")["examples"]
    zoo.export(child, f"{name}.safetensors")
    assert zoo.load(f"{name}.safetensors").classes == net.classes
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_killed_writer_leaves_no_draft_for_long(number, tmp_path):
    program = f"""
import os
from zoo.files import replacing
with replacing({str(tmp_path / "a.json")!r}) as draft:
    draft.write_text("half")
    os.kill(os.getpid(), {int(number)})
"""
    finish(start("-c", program), status=-number)
    assert len(list(tmp_path.iterdir())) == (number == signal.SIGKILL)
    with replacing(tmp_path / "b.json") as first, replacing(tmp_path / "c.json") as second:
        first.write_text("b"), second.write_text("c")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["b.json", "c.json"]


def test_the_systems_refusal_is_one_line(original, monkeypatch, capsys):
    def refuse(path):
        raise PermissionError(13, "Permission denied", str(path))

    monkeypatch.setattr(os, "listdir", refuse)
    assert main(["evaluate", f"--checkpoint={original}/folder"]) == 1
    assert capsys.readouterr().err.endswith("folder/checkpoints: Permission denied.\n")


def test_the_newest_run_is_the_one_that_trained_last(tmp_path, monkeypatch, no_report):
    monkeypatch.chdir(tmp_path)
    for name in ("old", "new"):
        zoo.train("perceptron", "or", workdir=f"runs/{name}", steps=1)
    zoo.evaluate("runs/old", output="runs/old/result.json")
    Path("runs/old/data").symlink_to("gone")
    assert zoo.evaluate()["checkpoint"] == "runs/new"
