"""Scores a yes-or-no search by set size, as psychophysics does."""

import math
from statistics import NormalDist
from typing import Any

import numpy as np

from zoo.evaluation.classification import Z_95, wilson_interval

MEASURES = ("accuracy", "hits", "false_alarms", "d_prime")
_NORMAL = NormalDist()


def d_prime(hits: int, present: int, false_alarms: int, absent: int) -> tuple[float, list[float]]:
    """Sensitivity from counts, with its 95% interval (Gourevitch and Galanter, 1967).

    A rate of 0 or 1 is moved in by half a trial, so a perfect score gives a finite lower bound.
    """
    scores, variance = [], 0.0
    for count, trials in ((hits, present), (false_alarms, absent)):
        rate = min(max(count, 0.5), trials - 0.5) / trials
        scores.append(_NORMAL.inv_cdf(rate))
        variance += rate * (1 - rate) / (trials * _NORMAL.pdf(scores[-1]) ** 2)
    value, reach = scores[0] - scores[1], Z_95 * math.sqrt(variance)
    return value, [value - reach, value + reach]


def by_set_size(
    set_sizes: np.ndarray, present: np.ndarray, correct: np.ndarray
) -> dict[str, dict[str, Any]]:
    """Each measure and its `_ci95`. One that the examples cannot give is left out."""
    return {
        str(size): _measures(present[set_sizes == size], correct[set_sizes == size])
        for size in np.unique(set_sizes)
    }


def _measures(present: np.ndarray, correct: np.ndarray) -> dict[str, Any]:
    outcomes = {"accuracy": correct, "hits": correct[present], "false_alarms": ~correct[~present]}
    counts = {name: (int(each.sum()), len(each)) for name, each in outcomes.items() if len(each)}
    result: dict[str, Any] = {"examples": len(correct)}
    for name, (count, trials) in counts.items():
        result |= {name: count / trials, f"{name}_ci95": wilson_interval(count, trials)}
    if len(counts) == len(outcomes):
        value, interval = d_prime(*counts["hits"], *counts["false_alarms"])
        result |= {"d_prime": value, "d_prime_ci95": interval}
    return result


def flat(conditions: dict[str, dict[str, Any]]) -> dict[str, float]:
    """As single numbers for a log: `hits@4`, `hits_low@4` and `hits_high@4`."""
    return {
        f"{name}{end}@{size}": value
        for size, scores in conditions.items()
        for name in MEASURES
        if name in scores
        for end, value in zip(
            ("", "_low", "_high"), (scores[name], *scores[f"{name}_ci95"]), strict=True
        )
    }
