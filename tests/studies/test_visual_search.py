import numpy as np
import pytest

import zoo
from zoo.reports.findings import Findings
from zoo.studies.visual_search import features, heads, report

TINY = {
    "image_size": 12,
    "layer": "fc1",
    "stimuli": ["feature"],
    "more_stimuli": ["feature"],
    "experiments": ["exp1", "exp2"],
    "set_sizes": [1, 8],
    "train": 128,
    "more_train": [128, 512],
    "val": 64,
    "test": 64,
    "hidden": [16],
    "epochs": 30,
    "more_epochs": 30,
    "patience": 2,
    "feature_length": 30.0,
    "rate": 0.003,
}


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backbone")
    small = {"data.image_size": 12, "architecture.hidden": [256], "evaluations": 1}
    zoo.train("mlp", "search:feature", steps=1, workdir=folder, set=small)
    return TINY | {"backbone": str(folder)}


def test_an_interrupted_study_resumes_and_computes_each_feature_once(
    settings, tmp_path, monkeypatch
):
    responses, seen = features.Backbone._responses, []

    def stopping_once(self, examples):
        for batch in responses(self, examples):
            for part in np.split(batch, range(64, len(batch), 64)):
                if sum(seen) == 192 and 0 not in seen:
                    seen.append(0)
                    raise KeyboardInterrupt
                seen.append(len(part))
                yield part

    monkeypatch.setattr(features, "DISPLAYS_A_PART", 128)
    monkeypatch.setattr(features.Backbone, "_responses", stopping_once)
    with pytest.raises(KeyboardInterrupt):
        zoo.study("visual_search", tmp_path, set=settings)
    results = zoo.study("visual_search", tmp_path, set=settings)
    assert sum(seen) == (128 + 128) + (640 + 128) + 64  # Only the broken part came twice.
    assert results["reduced"] and "This is a reduced run" in (tmp_path / "report.html").read_text()
    few, many = (each["accuracy"]["feature"] for each in (results, results["exp2"]))
    assert few["1"] > few["8"] and many["1"] + many["8"] > few["1"] + few["8"]

    monkeypatch.setattr(heads, "train_head", None)  # Finished replicates are not trained again.
    assert zoo.study("visual_search", tmp_path, set=settings) == results

    fits = zoo.study("search_models", tmp_path / "fits", set={"data": tmp_path / "accuracy.csv"})
    assert list(fits["fits"]) == ["exp1, feature", "exp2, feature"]


def test_fewer_displays_than_a_batch_still_get_every_epoch(settings, tmp_path, monkeypatch):
    monkeypatch.setattr(
        report, "findings", lambda found, *_: Findings("", "", found[0].replicates[0], [])
    )
    few = {"experiments": "exp1", "train": 16, "epochs": 4}
    assert zoo.study("visual_search", tmp_path, set=settings | few)["epoch"] == 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"layer": "fc9"}, "Unknown layer 'fc9'"),
        ({"image_size": 20}, "Its layers need images of 12x12"),
        ({"set_sizes": [1, 2, 4]}, "a count for each of the set sizes"),
        ({"set_sizes": [1, 17]}, "largest set size is 16"),
    ],
)
def test_a_bad_request_is_refused_before_any_work(settings, tmp_path, change, message):
    with pytest.raises(zoo.ZooError, match=message):
        zoo.study("visual_search", tmp_path, set=settings | change)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("live", [300, 10])
def test_rotation_keeps_every_length_and_angle(live):
    rows = np.zeros((20, 300), np.float16)
    rows[:, :live] = np.random.default_rng(0).random((20, live))
    rotated, rows = heads.spanned(rows), rows.astype(np.float32)
    assert rotated.shape == (20, min(live, 20))
    np.testing.assert_allclose(rotated @ rotated.T, rows @ rows.T, rtol=1e-5)
