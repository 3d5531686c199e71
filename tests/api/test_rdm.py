import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

import zoo
from zoo.interpret import distances


def test_tiles_make_the_correlation_distance_in_memory_and_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(distances, "ROWS_A_TILE", 4)
    monkeypatch.setattr(distances, "UNITS_A_TILE", 25)
    monkeypatch.setattr(distances, "_VALUES_A_SUM", 200)
    features = np.random.default_rng(0).normal(300, 1, (11, 3, 4, 5)).astype(np.float32)
    expected = pdist(features.reshape(11, -1).astype(float), "correlation")
    matrix = zoo.rdm(features)
    assert squareform(matrix) == pytest.approx(expected, abs=1e-6)
    assert np.array_equal(zoo.rdm(features, tmp_path / "a.npy"), matrix)
    assert np.array_equal(np.load(tmp_path / "a.npy"), matrix)
    features[0], features[1] = 0, 0.1  # Flat patterns correlate with nothing.
    assert (squareform(zoo.rdm(features))[:19] == 1).all()


def test_mistakes_leave_no_file(tmp_path):
    for features, name, message in (
        ([[1, 2], [3, np.nan]], "a.npy", "Row 1 has a value that is not finite"),
        ([[1, 2], [3, 4]], "a.npz", r"End it in \.npy"),
        ([[1], [2]], "a.npy", "two or more numbers"),
        ("features.npz", "a.npy", "read_features"),
        ({"conv5": np.eye(3)}, "a.npy", "read_features"),
    ):
        with pytest.raises(zoo.ZooError, match=message):
            zoo.rdm(features, tmp_path / name)
    assert not list(tmp_path.iterdir())
