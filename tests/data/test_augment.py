import jax
import numpy as np

from zoo.config import AugmentConfig
from zoo.data.augment import augment

MIRRORED = np.arange(200) % 2 == 0


def changed(images, **settings):
    def apply(images):
        config = AugmentConfig(**settings)
        return augment(images, jax.random.key(0), MIRRORED, config, np.float32([7, 7]))

    return np.asarray(jax.jit(apply)(images))


def dot_at(row, column):
    images = np.zeros((200, 9, 11, 2), np.uint8)
    images[:, row, column] = 255, 100
    return images


def places(images):
    return {tuple(np.argwhere(image[..., 0] == image.max())[0]) for image in images}


def test_shifts_reach_every_offset_and_keep_channels_together():
    shifted = changed(dot_at(4, 5), shift=1)
    assert places(shifted) == {(row, column) for row in (3, 4, 5) for column in (4, 5, 6)}
    assert ((shifted[..., 0] == 255) == (shifted[..., 1] == 100)).all()


def test_only_the_marked_images_are_mirrored():
    flipped = changed(dot_at(4, 2), flip=True)
    assert places(flipped[MIRRORED]) == {(4, 8)}
    assert places(flipped[~MIRRORED]) == {(4, 2)}


def test_rotation_keeps_the_distance_from_the_centre():
    turned = places(changed(dot_at(4, 8), rotate=180.0))
    assert len(turned) > 10
    assert all(abs(np.hypot(row - 4, column - 5) - 3) < 0.8 for row, column in turned)


def test_cutout_fills_one_whole_square():
    cut = changed(np.zeros((200, 9, 11, 2), np.uint8), cutout=3)
    assert ((cut == 7).sum(axis=(1, 2)) == 9).all()
