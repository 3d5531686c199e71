import numpy as np
import pytest
from PIL import Image

from zoo.data.dataset import Examples
from zoo.data.images import pixels
from zoo.data.inputs import as_examples


def noise(height, width):
    return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)


@pytest.mark.parametrize(
    ("size", "fraction", "resized", "corner"),
    [
        ((500, 375), 0.875, (341, 256), (58, 16)),  # 58.5 rounds to even.
        ((333, 500), 0.95, (235, 352), (6, 64)),
        ((640, 427), 1.0, (335, 224), (56, 0)),
        ((32, 32), 0.875, (256, 256), (16, 16)),
    ],
)
def test_the_short_side_is_resized_and_the_centre_cropped(size, fraction, resized, corner, plain):
    image, (left, top) = Image.fromarray(noise(*size[::-1])), corner
    expected = np.asarray(image.resize(resized, Image.Resampling.BICUBIC))
    fitted = pixels.fit(image, plain(224, 224, 3, crop_fraction=fraction, interpolation="bicubic"))
    np.testing.assert_array_equal(fitted, expected[top : top + 224, left : left + 224])


def test_a_long_strip_is_not_enlarged_whole(plain):
    strip = np.zeros((1, 2_000_001), np.uint8)
    strip[0, 999_990:1_000_010] = 200
    assert (pixels.fit(Image.fromarray(strip), plain(224, 224, 3)) == 200).all()


def test_float_images_are_fitted_as_bytes_are(plain):
    image, small = noise(20, 30), plain(8, 8, 1)
    as_floats = pixels.fit_array(image.astype(np.float32), small)
    np.testing.assert_allclose(as_floats, pixels.fit_array(image, small), atol=1.5)


@pytest.mark.parametrize("size", [(32, 32), (375, 500), (1001, 683), (225, 224), (100, 317)])
def test_inputs_equal_those_of_timm_and_open_clip(size, tmp_path, plain):
    timm, open_clip = pytest.importorskip("timm"), pytest.importorskip("open_clip")
    neutral = {"mean": (0, 0, 0), "std": (1, 1, 1)}
    peers = {(1.0, "bicubic"): open_clip.image_transform(224, is_train=False, **neutral)}
    for fraction, method in [(0.875, "bilinear"), (0.95, "bicubic")]:
        peers[fraction, method] = timm.data.create_transform(
            224, crop_pct=fraction, interpolation=method, **neutral
        )
    Image.fromarray(noise(*size)).save(tmp_path / "photo.jpg")
    with Image.open(tmp_path / "photo.jpg") as photo:
        array = np.asarray(photo)
    for (fraction, method), transform in peers.items():
        expected = np.rint(transform(Image.fromarray(array)).numpy().transpose(1, 2, 0) * 255)
        ours = plain(224, 224, 3, crop_fraction=fraction, interpolation=method)
        for examples in (as_examples(tmp_path, ours), Examples.from_array(array[None])):
            np.testing.assert_array_equal(examples.read([0], ours)[0], expected)
