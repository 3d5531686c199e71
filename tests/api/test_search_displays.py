import json

import pytest

import zoo
from zoo import recipes
from zoo.api import resolving
from zoo.cli.main import main
from zoo.config import AugmentConfig


def test_training_and_evaluation_report_each_set_size(tmp_path, capsys):
    settings = {"data.image_size": 16, "data.search.set_sizes": [1, 6], "data.search.seed": 3}
    settings |= {"evaluations": 2, "architecture.hidden": [32]}
    zoo.train("mlp", "search:feature", workdir=tmp_path, steps=300, batch_size=32, set=settings)
    last = json.loads((tmp_path / "metrics.jsonl").read_text().splitlines()[-1])
    assert last["val_hits_low@6"] < last["val_hits@6"] and last["val_d_prime@1"] > 3
    assert "By set size" in (tmp_path / "report.html").read_text()

    # Training draws on the device and scoring reads batches; they must see the same images.
    result = zoo.evaluate(tmp_path)
    assert result["accuracy"] > 0.95 and list(result["by_set_size"]) == ["1", "6"]
    assert main(["evaluate", f"--checkpoint={tmp_path}", "--set=data.search.set_sizes=3,12"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[:2] for line in lines[-3:-1]] == [["3", "400"], ["12", "400"]]


def test_displays_are_not_augmented_into_wrong_labels():
    assert (
        resolving.resolve({"model": "dual_encoder", "dataset": "digits"})[0].augment
        != AugmentConfig()
    )
    assert (
        resolving.resolve({"model": "dual_encoder", "dataset": "search:2v5"})[0].augment
        == AugmentConfig()
    )
    with pytest.raises(zoo.ZooError, match="mirrored 2 is a 5"):
        resolving.resolve({"dataset": "search:2v5", "augment": {"flip": True}})


def test_a_misspelt_search_key_is_suggested():
    with pytest.raises(zoo.ZooError, match=r"Did you mean 'data\.search\.set_sizes'"):
        resolving.resolve(recipes.from_settings("data.search.set_size=4"))
