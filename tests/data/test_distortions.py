import numpy as np
import pytest

from zoo import ZooError
from zoo.data.distortions import cluttered, occluded, placed, scaled, shifted

SQUARES = np.pad(np.full((200, 8, 8), 255, np.uint8), ((0, 0), (4, 4), (4, 4)))
DISTORTIONS = {
    "shifted": lambda images, seed: shifted(images, 3, size=24, seed=seed),
    "scaled": lambda images, seed: scaled(images, (0.5, 2), seed=seed),
    "cluttered": lambda images, seed: cluttered(images, 30, piece=4, seed=seed),
    "occluded": lambda images, seed: occluded(images, 0.5, seed=seed),
}


def centres(images):
    grid = np.indices(images.shape[1:]) - (np.array(images.shape[1:])[:, None, None] - 1) / 2
    return np.einsum("nhw,ahw->na", images, grid) / images.sum(axis=(1, 2))[:, None]


@pytest.mark.parametrize("name", DISTORTIONS)
def test_the_seed_decides_and_colour_is_treated_as_grey_is(name):
    distort, images = DISTORTIONS[name], SQUARES[:6, :, 1:].copy()
    grey = distort(images, 1)
    assert grey.dtype == np.uint8
    np.testing.assert_array_equal(images, SQUARES[:6, :, 1:])
    colour = distort(np.stack([images, 0 * images, images], axis=-1), 1)
    np.testing.assert_array_equal(colour, np.stack([grey, 0 * grey, grey], axis=-1))
    assert (distort(images, 2) != grey).any()


def test_placing_moves_down_and_right_and_loses_what_sticks_out():
    np.testing.assert_array_equal(centres(placed(SQUARES[:1], (2, -5), 30)), [[2, -5]])
    cut = placed(SQUARES[:3], np.array([(0, 8), (-8, -8), (40, 0)]))
    assert (cut > 0).sum(axis=(1, 2)).tolist() == [32, 16, 0]


def test_shifts_cover_the_whole_reach_and_no_more():
    assert set(centres(shifted(SQUARES, 2, seed=0)).ravel()) == {-2, -1, 0, 1, 2}


@pytest.mark.parametrize("factor", [0.5, 1, 2])
def test_scaling_keeps_the_middle_and_changes_the_area(factor):
    result = scaled(SQUARES[:1], factor, size=24)
    np.testing.assert_allclose(centres(result), 0, atol=0.01)
    assert result.sum() / 255 == pytest.approx(64 * factor**2, rel=0.02)


def test_clutter_adds_ink_around_a_whole_figure_that_may_be_anywhere():
    alone, among = (cluttered(SQUARES, 30, pieces=n, piece=4, seed=0) for n in (0, 3))
    assert ((alone > 0).sum(axis=(1, 2)) == 64).all()
    assert (centres(alone).min(), centres(alone).max()) == (-7, 7)
    assert (among >= alone).all()
    assert 64 + 32 < (among > 0).sum() / len(among) <= 64 + 48


def test_occlusion_hides_the_share_asked_for_and_grows_with_it():
    masks = [occluded(SQUARES, share, value=9, seed=0) == 9 for share in (0, 0.2, 0.6, 1)]
    assert [mask.mean() for mask in masks] == pytest.approx([0, 0.2, 0.6, 1], abs=0.02)
    assert (masks[2] >= masks[1]).all()


def test_impossible_distortions_are_refused():
    with pytest.raises(ZooError, match="canvas"):
        cluttered(SQUARES, 12, seed=0)
    with pytest.raises(ZooError, match="above 0"):
        scaled(SQUARES, 0)
    with pytest.raises(ZooError, match="from 0 to 1"):
        occluded(SQUARES, 40, seed=0)
