import numpy as np
import pytest

import zoo
from zoo.data.preprocessing import Preprocessing
from zoo.studies.invariance import measuring, report
from zoo.studies.invariance.tasks import make_task
from zoo.studies.running import settings_of

SMALL = {"train_examples": 40, "scored_examples": 400, "search.displays": [16, 64]}


def task_of(name, **changes):
    return make_task(name, settings_of("invariance", "quick", SMALL | changes)[0], seed=0)


def pixels(examples, side):
    plain = Preprocessing(shape=(side, side, 1), mean=(0.0,), std=(1.0,))
    return examples.read(np.arange(len(examples)), plain)[..., 0]


def test_less_data_is_a_balanced_part_of_more_and_none_of_it_is_scored():
    task = task_of("2v5")
    less, more = (each.select("train") for each in task.training.values())
    assert (len(set(less.rows)), len(set(more.rows))) == (16, 64)
    assert set(less.rows) < set(more.rows)
    for size, scored in task.conditions.items():
        assert less.labels[less.set_sizes == size].mean() == scored.labels.mean() == 0.5
        assert set(scored.set_sizes) == {size}
        assert not set(scored.rows) & set(more.rows)


def test_only_the_larger_set_of_digits_reaches_the_furthest_scored_shift():
    task = task_of("shifted")
    near, anywhere = (pixels(each.select("train"), 44) for each in task.training.values())
    still, furthest = (pixels(task.conditions[shift], 44) for shift in (0, 8))
    np.testing.assert_array_equal(furthest[0], np.roll(still[0], (-8, -8), (0, 1)))
    assert [each[:, :6].any() for each in (near, anywhere, furthest)] == [False, True, True]


@pytest.mark.parametrize(
    ("with_more", "rival", "verdict"),
    [
        ([0.99], [0.97], "as good as more data"),
        ([0.99], [0.80], "better"),
        ([0.61], [0.97], "better"),
        ([0.99], [0.63], "no clear difference"),
        ([0.99], [0.40], "worse"),
        ([0.99, 0.99], [1.0, 0.55], "no clear difference"),
    ],
)
def test_the_verdict_follows_the_results(with_more, rival, verdict):
    task = task_of("2v5", rivals="capsnet")

    def runs(*hardest):
        shared = {"parameters": 1, "training_accuracy": 1.0}
        pairs = zip(task.training, hardest, strict=True)
        return {amount: shared | {"accuracy": [1, 1, 1, score]} for amount, score in pairs}

    replicates = [
        {"lenet": runs(0.6, more), "capsnet": runs(own, 1.0)}
        for more, own in zip(with_more, rival, strict=True)
    ]
    outcome = measuring.Outcome(task, replicates)
    words = report.conclusion(outcome, outcome.results())
    assert f"capsule network {np.mean(rival):.0%} ({verdict})" in words
    assert ("more data raises" in words) == (with_more[0] > 0.9)


def test_the_study_runs_and_resumes(tmp_path, monkeypatch):
    search = {"side": 24, "set_sizes": [1], "displays": [8], "steps": 30}
    settings = {"tasks": "feature", "rivals": "perceptron", "search": search, "split": "val"}
    results = zoo.study("invariance", tmp_path, set=settings)
    for scores in results["tasks"]["feature"]["networks"].values():
        assert scores["8 displays"]["training_accuracy"] == 1
    assert (tmp_path / "feature.csv").exists()
    monkeypatch.setattr(measuring, "Assembly", None)
    assert zoo.study("invariance", tmp_path, set=settings) == results


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("rivals=capsules", "Did you mean 'capsnet'"),
        ("rivals=dual_encoder", "must be classifiers"),
        ("search.displays=[4]", "at least 8"),
        ("shifts.jitter=8", "less than shifts.margin"),
        ("clutter.side=20", "canvas must be"),
    ],
)
def test_a_bad_setting_is_refused_before_any_training(setting, message, tmp_path):
    with pytest.raises(zoo.ZooError, match=message):
        zoo.study("invariance", tmp_path, set=[setting, "train_examples=10"])
    assert not (tmp_path / "parts").exists()
