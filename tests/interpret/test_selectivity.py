import numpy as np
import pytest

from zoo.interpret import selectivity

LABELS = np.tile(np.arange(6), 16)


def responses(seed, tuned):
    """300 units of noise, of which unit i also answers to concept `tuned[i]`."""
    values = np.random.default_rng(seed).normal(size=(len(LABELS), 300))
    values[:, : len(tuned)] += 4 * (LABELS[:, None] == tuned)
    return values


def split(seed, tuned):
    return selectivity.halves(responses(seed, np.array(tuned)), LABELS, 6)


def test_preference_is_the_share_of_pairs_won_and_ties_count_half():
    found = selectivity.preferences(np.array([[3.0], [1], [1], [0]]), np.array([0, 0, 1, 1]), 3)
    assert found[:2, 0].tolist() == [0.875, 0.125] and np.isnan(found[2, 0])


def test_each_concept_is_halved():
    assert selectivity.confirming(np.array([2, 0, 2, 2, 0])).tolist() == [0, 0, 1, 1, 1]


def test_planted_units_are_found_and_carry_over_to_names():
    photos, drawings, names = (split(seed, range(6)) for seed in range(3))
    drawings.choosing[5] = drawings.confirming[5] = np.nan  # A concept that nobody drew.
    units, weakest = selectivity.search([photos, drawings], names)
    assert units.diagonal().tolist() == list(range(6)) and weakest.diagonal().min() > 0.95
    assert selectivity.matched_p(weakest, np.random.default_rng(0)) < 0.005
    assert selectivity.transfer(photos, names, 1).diagonal().min() > 0.95


def test_units_for_another_name_are_not_taken_for_multimodal():
    photos, names = split(0, range(6)), split(1, np.roll(range(6), 1))
    weakest = selectivity.search([photos], names)[1]
    assert weakest.diagonal().max() < 0.8
    assert selectivity.matched_p(weakest, np.random.default_rng(0)) > 0.2
    carried = selectivity.transfer(photos, names, 1)
    assert carried.argmax(axis=1).tolist() == [5, 0, 1, 2, 3, 4]


def test_confirmation_removes_units_that_were_chosen_by_luck():
    chosen, confirmed = selectivity.members(split(0, [4, 2]), 0.8)
    assert chosen.sum() > 4 and np.argwhere(confirmed).tolist() == [[2, 1], [4, 0]]
    assert split(0, []).confirming.mean() == pytest.approx(0.5)
