import numpy as np

import zoo
from zoo.studies import tolerance


def test_a_view_tuned_unit_must_beat_every_distractor_on_its_own_afferents():
    learnt = np.array([[1.0, 0.9, 0.0], [0.95, 0.9, 0.0], [0.5, 0.9, 0.0]])
    changed = np.array([[0.8, 0.9, 5.0], [0.3, 0.9, 0.0], [0.5, 0.9, 0.0]])
    labels = np.array([0, 0, 1])
    assert tolerance.view_tuned_share(learnt, changed, labels, 2, 9) == 2 / 3
    assert tolerance.view_tuned_share(learnt, changed, labels, 3, 9) == 1 / 3


def test_hmax_survives_a_shift_that_defeats_a_read_out_of_pixels(tmp_path):
    sizes = {"train_examples": 250, "scored_examples": 150, "canvas": 32, "magnification": 0.75}
    settings = sizes | {"bands": 1, "prototypes": 64, "shifts": [4], "octaves": [0.5]}
    found = zoo.study("tolerance", tmp_path, set=settings)["networks"]
    assert found["max"]["accuracy"]["shift"]["4"] > 0.7
    assert found["pixels"]["accuracy"]["shift"]["4"] < 0.4
    assert found["max"]["view_tuned"]["scale"]["0.5"] > found["sum"]["view_tuned"]["scale"]["0.5"]
    assert (tmp_path / "tolerance.png").exists()
