import csv

import jax
import numpy as np
import pytest
from scipy import stats

from tests.cognitive.slopes import slope_and_difference
from zoo.cognitive import dell, lesions
from zoo.data import naming

KEY, NETWORK = jax.random.key(0), dell.network()
CALM = dell.Parameters(intrinsic_noise=0.0, activation_noise=0.0, mixed_share=0.0)


def test_a_trial_without_noise():
    trial = jax.device_get(dell.name(KEY, NETWORK, CALM))
    first = [0.11130, 0.04609, 0.00953, 0.00953, 0.00307, 0.00307, 0]
    np.testing.assert_allclose(trial.words[0, 8], first, atol=6e-6)
    assert trial.words[0, 16, 0] == pytest.approx(0.39571, abs=6e-6)
    said = trial.phonemes[0, 16, trial.said[0]]
    np.testing.assert_allclose(said, [0.10737, 0.12637, 0.12637], atol=6e-6)
    assert "".join(dell.phoneme_units()[unit][1] for unit in trial.said[0]) == "kæt"
    assert (trial.selected[0], trial.category[0]) == (0, 0)


def test_the_two_neighbourhoods_have_57_and_54_features():
    meanings, present = np.asarray(NETWORK.meanings), np.asarray(NETWORK.present)
    assert [meanings[:, words].any(axis=1).sum() for words in present] == [57, 54]


LH = dell.WEIGHT_DECAY._replace(semantic=0.0057, phonological=0.0057)
# In thousandths: an independent simulation, and for patients Dell et al. (2004), Table 2.
CASES = {
    "1997": (dell.WEIGHT_DECAY, [972, 20, 0, 7, 0, 1]),
    "intact": (dell.PUBLISHED, [974, 19, 1, 6, 0, 1]),
    "chance": (dell.Parameters(0.0, 0.0), [43, 38, 75, 7, 83, 754]),
    "S21": (dell.Parameters(0.024, 0.021), [744, 64, 47, 17, 17, 110], [750, 60, 50, 10, 10, 110]),
    "GB": (dell.Parameters(0.017, 0.021), [584, 97, 86, 24, 66, 144], [580, 100, 90, 30, 60, 140]),
    "VP": (
        dell.Parameters(0.008, 0.028),
        [383, 146, 183, 32, 193, 62],
        [380, 150, 190, 30, 190, 50],
    ),
    "AS1": (
        dell.Parameters(0.005, 0.018),
        [210, 123, 188, 27, 197, 255],
        [200, 120, 190, 30, 200, 260],
    ),
    "LH": (LH, [698, 71, 58, 7, 31, 136]),
}


@pytest.mark.parametrize("case", CASES)
def test_response_proportions(case):
    parameters, *rows = CASES[case]
    shares = np.asarray(dell.proportions(KEY, NETWORK, parameters, 25_000))
    assert shares.sum() == pytest.approx(1)
    # The published rows are rounded to two decimals, which adds 0.005.
    for row, tolerance in zip(rows, (0.015, 0.02), strict=False):
        np.testing.assert_allclose(shares, np.array(row) / sum(row), atol=tolerance)


def test_the_noise_is_normal():
    noise = np.asarray(jax.jit(dell._normal)(KEY, np.full(200_000, 4.0)), float) / 2
    assert stats.kstest(noise, "norm").pvalue > 0.01
    assert (np.abs(noise) > 3).mean() == pytest.approx(0.0027, rel=0.15)
    assert abs(np.corrcoef(noise[1:], noise[:-1])[0, 1]) < 0.01


def test_gradients_under_vmap_match_differences():
    network = dell.network(naming.CAT[:2])

    def active(weight):
        return dell.name(KEY, network, dell.Parameters(weight)).words[0, 8, 0]

    slope, difference = slope_and_difference(active, 0.04, 0.0001)
    assert slope > 1
    assert slope == pytest.approx(difference, rel=0.01)


@pytest.mark.data
def test_fits_find_the_published_weights(reference_data):
    path = reference_data / "reference/data/dell_patients.csv"
    patients = naming.patients(path)
    fitted = lesions.fit(lesions.lesion_map(KEY, NETWORK, trials=5000), patients.responses)
    rows = list(csv.DictReader(path.read_text().splitlines()))
    published = np.array([[row["fitted_s"], row["fitted_p"]] for row in rows], float)
    # Above 0.03 a weight makes almost no errors, so the responses hardly constrain it.
    # Nor do shares of two decimals, for a patient who mostly made no attempt.
    impaired = (published < 0.03) & [[float(row["no_attempt"]) <= 0.5] for row in rows]
    assert impaired.sum() == 17
    misses = np.abs(fitted - published)[impaired]
    assert misses.mean() < 0.0015
    assert misses.max() < 0.005
