import numpy as np
import pytest

from zoo.evaluation.detection import by_set_size, d_prime


def test_each_set_size_gets_its_own_rates():
    sizes, present = np.repeat([2, 8], 200), np.tile(np.repeat([True, False], 100), 2)
    correct = np.ones(400, bool)
    correct[200:216] = correct[300:331] = False
    scores = by_set_size(sizes, present, correct)
    assert [scores["8"][name] for name in ("accuracy", "hits", "false_alarms")] == [
        0.765,
        0.84,
        0.31,
    ]
    assert scores["8"]["d_prime"] == pytest.approx(0.99446 + 0.49585, abs=1e-4)
    assert scores["2"]["d_prime"] == pytest.approx(2 * 2.57583, abs=1e-4)  # 0.995 and 0.005.


def test_the_interval_of_d_prime_covers_the_truth_95_times_in_100():
    counts = np.random.default_rng(0).binomial(100, [0.84134, 0.30854], (2000, 2))
    intervals = np.array([d_prime(hits, 100, alarms, 100)[1] for hits, alarms in counts])
    assert np.mean((intervals[:, 0] < 1.5) & (intervals[:, 1] > 1.5)) == pytest.approx(
        0.95, abs=0.015
    )


def test_without_absent_displays_there_is_no_false_alarm_rate():
    scores = by_set_size(np.array([1]), np.array([True]), np.array([True]))["1"]
    assert scores["hits"] == 1 and "false_alarms" not in scores and "d_prime" not in scores
