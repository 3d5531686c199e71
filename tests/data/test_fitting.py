import numpy as np
import pytest

from zoo.config import DataConfig
from zoo.data.dataset import Examples
from zoo.data.fitting import choose_preprocessing
from zoo.data.sources import open_dataset
from zoo.errors import ZooError


@pytest.mark.parametrize(
    ("files", "options", "shape"),
    [
        ([((20, 10), "L"), ((20, 10), "1")], {}, (10, 20, 1)),
        ([((20, 10), "L"), ((20, 10), "P")], {}, (10, 20, 3)),
        ([((20, 10), "RGB"), ((12, 30), "RGB")], {}, (12, 12, 3)),
        ([((80, 60), "RGB"), ((80, 60), "RGB")], {}, (32, 32, 3)),
        ([((8, 8), "RGB"), ((8, 8), "RGB")], {"image_size": 48, "channels": 1}, (48, 48, 1)),
    ],
)
def test_the_shape_follows_the_files(files, options, shape, write_images):
    for number, (size, mode) in enumerate(files):
        folder = write_images(f"{number}.png", size=size, mode=mode)
    examples = open_dataset(folder).select("all")
    assert choose_preprocessing(examples, DataConfig(**options), largest=32).shape == shape


def test_arrays_keep_their_size():
    examples = Examples.from_array(np.zeros((2, 50, 40), np.uint8))
    assert choose_preprocessing(examples, DataConfig(), largest=32).shape == (50, 40, 1)


@pytest.mark.parametrize("shape", [(200, 3), (200, 2, 2, 3)])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_inputs_are_standardised_and_constants_only_centred(shape, dtype):
    values = np.random.default_rng(0).integers(0, 200, shape).astype(dtype)
    values[..., 1:] = 0, 77.7
    examples = Examples.from_array(values)
    chosen = choose_preprocessing(examples, DataConfig(), largest=32)
    seen = chosen.normalize(examples.read(range(200), chosen)).reshape(-1, 3)
    np.testing.assert_allclose(seen.mean(axis=0), 0, atol=1e-5)
    np.testing.assert_allclose(seen.std(axis=0), [1, 0, 0], atol=1e-5)


def test_the_sample_spans_a_set_that_is_sorted_or_alternates():
    for levels in (np.repeat([0, 255], 256), np.tile([0, 255], 256)):
        images = np.broadcast_to(np.uint8(levels)[:, None, None], (512, 256, 256))
        chosen = choose_preprocessing(Examples.from_array(images), DataConfig(), largest=32)
        assert chosen.mean[0] == pytest.approx(0.5, abs=0.1)


def test_rows_of_numbers_have_no_image_size():
    with pytest.raises(ZooError, match=r"data\.image_size"):
        choose_preprocessing(Examples.from_array(np.eye(3)), DataConfig(image_size=8), largest=32)
