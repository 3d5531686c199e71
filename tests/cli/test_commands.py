import csv
import json
import shutil

import pytest

from tests.support import ROOT, finish, start
from zoo.cli.main import COMMANDS, main


def test_the_two_scripts_train_and_score_the_newest_run(tmp_path):
    trained, _ = finish(
        start(ROOT / "train.py", "--model=perceptron", "--dataset=and", cwd=tmp_path)
    )
    scored, _ = finish(start(ROOT / "evaluate.py", cwd=tmp_path))
    assert trained.splitlines()[-1].startswith("test accuracy 100.00% (4 of 4")
    assert scored.splitlines()[-1] == trained.splitlines()[-1]
    assert "runs/perceptron-and-" in scored


def test_help_list_and_import_load_nothing_heavy():
    script = f"""
import os, sys
before = dict(os.environ)
import zoo
from zoo.cli.main import main
assert zoo.list_models()
helps = [[command, "--help"] for command in {list(COMMANDS)}]
assert not any(main(each) for each in [["--help"], ["list"], *helps])
assert not {{"jax", "numpy", "matplotlib", "tensorflow"}} & set(sys.modules)
assert dict(os.environ) == before
"""
    output, _ = finish(start("-c", script))
    for expected in ("clip_rn50.openai", "fashion_mnist", "lenet_mnist", "--checkpoint_every"):
        assert expected in output
    assert output.count("Example: zoo ") == len(COMMANDS)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("trian", "Did you mean 'train'"),
        ("train --epoch=1", "Did you mean '--epochs'"),
        ("train --epochs=many", "--epochs=many"),
        ("train --batch_size=0", "batch_size = 0"),
        ("train lenet", "takes only flags"),
        ("train --coordinator=127.0.0.1:1", "--num_processes"),
        ("evaluate", "no run under runs/"),
        ("evaluate --checkpoint=nowhere", "nowhere"),
        ("evaluate --checkpoint=.", "holds no checkpoint"),
        ("evaluate --checkpoint=RUN@7", "It has: best, 0, 30, 60, 90"),
        ("evaluate --checkpoint=RUN --split=tset", "Did you mean 'test'"),
        ("evaluate --checkpoint=RUN --limit=0", "limit = 0"),
        ("evaluate --checkpoint=RUN --output=.", "is a folder"),
        ("evaluate --checkpoint=RUN --output=RUN/config.toml/x", "belongs to the run"),
        ("predict --checkpoint=RUN", "Name the files"),
        ("predict --checkpoint=RUN none.png", "none.png"),
        ("search --checkpoint=RUN --query=cat .", "dual encoder"),
        ("export --checkpoint=RUN --format=onnx --output=x", "safetensors, stablehlo"),
        ("benchmark --batch_size=big", "whole numbers"),
        ("benchmark none.json", "none.json"),
        ("list modles", "Did you mean 'models'"),
    ],
)
def test_a_mistake_gives_one_message(arguments, message, band_run, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main([each.replace("RUN", str(band_run)) for each in arguments.split()]) == 1
    output, errors = capsys.readouterr()
    assert message in errors
    assert not output
    assert not list(tmp_path.iterdir())


def test_predictions_as_json_and_as_an_inert_csv(band_run, band_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(band_folder / "b" / "1.png", "=SUM(1,2).png")
    for output in ("out.json", "out.csv"):
        flags = [f"--checkpoint={band_run}", "--top_k=2", f"--output={output}"]
        assert main(["predict", *flags, "=SUM(1,2).png", str(band_folder / "c")]) == 0
    results = json.loads((tmp_path / "out.json").read_text())
    assert [each["label"] for each in results] == ["b"] + ["c"] * 20
    assert (results[0]["file"], len(results[0]["top"])) == ("=SUM(1,2).png", 2)
    first = next(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert (first["file"], first["label"]) == ("'=SUM(1,2).png", "b")
    assert float(first["probability_2"]) == results[0]["top"][1]["probability"]


def test_predict_names_every_unreadable_file(band_run, band_folder, tmp_path, capsys):
    folder = shutil.copytree(band_folder, tmp_path / "photos")
    for name in ("a/empty.png", "c/blank.jpg"):
        (folder / name).touch()
    assert main(["predict", f"--checkpoint={band_run}", str(folder)]) == 1
    message = capsys.readouterr().err
    assert all(each in message for each in ("empty.png", "blank.jpg", "--skip_unreadable"))
