import jax
import numpy as np
import pytest

import zoo
from tests.support import bands
from zoo.models.hmax import gabor
from zoo.studies.depth import gabors, gradients, greedy, training
from zoo.studies.samples import Sample

IMAGES, LABELS = bands(12, size=9)
SAMPLE = Sample(IMAGES[..., None], LABELS, ("a", "b", "c"))


def test_gradients_vanish_through_sigmoids_and_not_through_shortcuts():
    def sizes(kind):
        caller = training.caller_for(gradients.Deep(kind, 12, 32, 3), SAMPLE.examples)
        return gradients.gradient_sizes(caller, SAMPLE, range(3))

    sigmoid, residual = sizes("sigmoid"), sizes("residual")
    assert sigmoid["lecun"][0] < sigmoid["he"][0] < 1e-4 * sigmoid["he"][-1]
    assert 0.3 < residual["he"][0] / residual["he"][-1] < 3


@pytest.mark.parametrize(
    ("teacher", "moved_by"),
    [("labels", [True, False]), ("reconstruction", [False, True]), ("nothing", [False, False])],
)
def test_a_layer_hears_only_its_own_teacher(teacher, moved_by):
    caller = training.caller_for(greedy.Stack((2,), 3, teacher), SAMPLE.examples)

    @jax.jit
    def gradient(column):
        def output(variables):
            return caller.images(variables, SAMPLE.images)[:, column].sum()

        return jax.grad(output)(training.drawn(caller, 0))["params"]["conv1"]["kernel"]

    assert [bool(gradient(column).any()) for column in (0, 3)] == moved_by


def test_a_gabor_fits_a_coloured_gabor_and_not_noise():
    grating = np.roll(np.pad(gabor(1, 0.6), 1), 1, axis=0)[..., None] * [1, -1, 0]
    noise = np.random.default_rng(0).normal(size=grating.shape)
    found = gabors.assess(np.stack([grating, noise, 0 * noise]))
    assert found["explained"][0] > 0.85 and found["explained"][2] == 0
    assert max(found["explained"][1], found["shuffled"][0]) < 0.35


def test_the_study_grows_a_stack_and_reads_a_checkpoint(band_folder, band_run, tmp_path):
    settings = {
        "dataset": str(band_folder),
        "parts": "greedy,gabors",
        "checkpoints": str(band_run),
        "greedy": {"widths": [4], "steps": 60},
        "gabors": {"filters": 2, "size": 5, "steps": 5},
    }
    found = zoo.study("depth", tmp_path, set=settings)
    assert found["greedy"]["labels"] == found["greedy"]["reconstruction"] == [1]
    assert [len(each["explained"]) for each in found["gabors"].values()] == [2, 4]
    assert "gradients" not in found


def test_an_unknown_part_is_named(tmp_path):
    with pytest.raises(zoo.ZooError, match="Did you mean 'gabors'"):
        zoo.study("depth", tmp_path, set="parts=gabor")
