import numpy as np
import pytest

import zoo
from zoo.studies import feedback
from zoo.studies.samples import Sample


def test_every_image_is_learnt_at_every_level_of_occlusion():
    train = Sample(np.full((5, 16, 16, 1), 9, np.uint8), np.arange(5), tuple("abcde"))
    settings = feedback.Settings(occlusions=[0, 1], epochs=2, occluder=0)
    copies = feedback.training_copies(train, settings)
    for label in range(5):
        assert sorted(copies.images[copies.labels == label].mean(axis=(1, 2, 3))) == [0, 9]
    assert (train.images == 9).all()


def test_a_gain_is_paired_by_image_and_worded_by_its_interval():
    def runs(right):
        return [{"parameters": 1, "accuracy": [[np.mean(right)]], "by_image": right}]

    twin = runs([0, 1] * 50)
    others = {"recurrent": runs([1] * 100), "top_down": runs([0] * 100), "wide": runs([1, 0] * 50)}
    results = {name: feedback.summary(x, twin) for name, x in others.items()}
    assert results["recurrent"]["gain_ci95"] == pytest.approx([0.402, 0.598], abs=1e-5)
    lead = feedback.lead_of(results | {"feedforward": feedback.summary(twin, twin)}, 1)
    assert "100.0% (better)" in lead and " 0.0% (worse)" in lead and "(no clear change)" in lead


def test_the_study_trains_twins_of_one_size(band_folder, tmp_path, monkeypatch):
    monkeypatch.setattr(feedback, "NETWORKS", {x: x for x in ("feedforward", "recurrent")})
    monkeypatch.setattr(feedback, "lead_of", lambda *_: "")
    settings = {"dataset": str(band_folder), "widths": [6], "stride": 4, "time_steps": 2}
    settings |= {"occlusions": [0, 1], "epochs": 150}
    twin, recurrent = zoo.study("feedback", tmp_path, set=settings)["networks"].values()
    assert twin["parameters"] == recurrent["parameters"]
    assert (len(twin["by_step"]), len(recurrent["by_step"])) == (1, 2)
    assert recurrent["by_occlusion"][0] == 1 and recurrent["by_occlusion"][1] <= 0.5
