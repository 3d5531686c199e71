import numpy as np
import pytest

from zoo import ZooError
from zoo.interpret.spectrum import Spectrum

VALUES = np.random.default_rng(0).normal(-3, 2, 5000)


def test_buckets_are_equal_and_measured_from_zero():
    spectrum = Spectrum(VALUES, 10)
    counts, edges = np.histogram(VALUES, 10)
    np.testing.assert_allclose(spectrum.edges, edges / VALUES.std())
    sample = spectrum.sample(25, seed=0)
    assert len(set(sample)) == len(sample)
    assert (np.histogram(VALUES[sample], edges)[0] == counts.clip(max=25)).all()
    assert set(sample) != set(spectrum.sample(25, seed=1))


def test_shares_of_a_hand_worked_sample():
    spectrum = Spectrum(np.array([-3.0, -2.5, -2, 2, 2.5, 3]), 3)
    shares = spectrum.shares({5: "cat", 4: "cat", 3: "dog", 0: "dog"})
    assert shares.categories == ["dog", "cat"]
    np.testing.assert_allclose(shares.shares, [[1, 0], [0, 0], [1 / 3, 2 / 3]])


def test_bands_run_from_inhibition_through_zero_to_excitation():
    bands = Spectrum(VALUES, 10).bands(4)
    assert (bands["Most inhibited"] == np.argsort(VALUES)[:4]).all()
    assert (bands["Most excited"] == np.argsort(VALUES)[-4:]).all()
    assert set(bands["Borderline"]) == set(np.argsort(abs(VALUES))[:4])
    few = Spectrum(np.array([2.0, 1, 5]), 10).bands(4)
    assert {name: list(rows) for name, rows in few.items()} == {
        "Least excited": [1],
        "Middle": [0],
        "Most excited": [2],
    }


def test_a_sparse_units_bands_stay_in_order():
    values = np.concatenate([np.linspace(-5, -1, 50), [0.1, 4, 5, 6, 7]])
    bands = Spectrum(values, 10).bands(4)
    assert "Excited" not in bands
    assert (np.diff(values[np.concatenate(list(bands.values()))]) > 0).all()


def test_a_constant_unit_has_no_range():
    with pytest.raises(ZooError, match="gives 0 for all 4 examples"):
        Spectrum(np.zeros(4), 10)
