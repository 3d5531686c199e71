import numpy as np
import pytest

from zoo.config import DataConfig, SearchConfig
from zoo.data.preprocessing import Preprocessing
from zoo.data.sources import open_dataset
from zoo.errors import ZooError

RED, GREEN = (255, 0, 0), (0, 255, 0)


def displays(stimulus, **settings):
    settings = {"train": 64, "val": 8, "test": 32} | settings
    return open_dataset(f"search:{stimulus}", DataConfig(search=SearchConfig(**settings)))


def pixels(examples, size=224, channels=3, **more):
    fitted = Preprocessing(shape=(size, size, channels), mean=(0.0,), std=(1.0,), **more)
    return examples.read(np.arange(len(examples)), fitted)


def layouts(examples):
    codes = examples.store.codes[examples.rows]
    return [(*np.flatnonzero(code[:-2]), *code[-2:]) for code in codes]


def boxes(image, code, first_centre=35):
    """The 30x30 box of each occupied cell, cut out by the published geometry."""
    for cell in np.flatnonzero(code[:-2]):
        top, left = first_centre + 39 * np.array(divmod(cell, 5)) + code[-2:] - 6 - 15
        yield image[top : top + 30, left : left + 30]


def bar(colour, upright=True):
    box = np.zeros((30, 30, 3), np.uint8)
    box[:, 10:20] = colour
    return box if upright else box.swapaxes(0, 1)


def two():
    box = np.zeros((30, 30, 3), np.uint8)
    box[0:4] = box[13:17] = box[26:30] = box[4:13, 26:30] = box[17:26, 0:4] = 255
    return box


@pytest.mark.parametrize(
    ("stimulus", "size", "centre", "target", "distractors"),
    [
        ("feature", 224, 35, bar(RED), [bar(GREEN)]),
        ("conjunction", 224, 35, bar(RED), [bar(GREEN), bar(RED, upright=False)]),
        ("2v5", 224, 35, two(), [two()[:, ::-1]]),
        ("2v5", 227, 34, two(), [two()[:, ::-1]]),
    ],
)
def test_pixels_are_the_published_ones(stimulus, size, centre, target, distractors):
    test = displays(stimulus).splits["test"]
    codes = test.store.codes[test.rows]
    rows = zip(pixels(test, size), codes, test.labels, test.set_sizes, strict=True)
    for image, code, label, set_size in rows:
        items = list(boxes(image, code, centre))
        counts = [sum((item == kind).all() for item in items) for kind in (target, *distractors)]
        assert counts[0] == label and sum(counts) == set_size
        assert max(counts[1:]) - min(counts[1:]) <= 1
        assert image.sum() == sum(item.sum() for item in items)


def test_a_smaller_display_is_the_mean_of_the_published_one_and_is_never_cropped():
    test = displays("2v5").splits["test"]
    halved = pixels(test).reshape(-1, 112, 2, 112, 2, 3).mean(axis=(2, 4))
    assert np.abs(pixels(test, 112, channels=1, crop_fraction=0.875) - halved[..., :1]).max() <= 0.5


def test_every_condition_is_balanced_also_in_the_first_displays():
    train = displays("feature", train=6400).splits["train"]
    for count in (80, 6400):
        conditions = np.stack([train.set_sizes[:count], train.labels[:count]])
        assert np.unique(conditions, axis=1, return_counts=True)[1].tolist() == [count // 8] * 8


def test_the_target_is_as_likely_in_any_of_the_occupied_cells():
    train = displays("conjunction", set_sizes=[4], train=8000).splits["train"]
    items = train.store.codes[train.rows[train.labels == 1], :-2]
    assert np.abs((items[items > 0].reshape(-1, 4) == 1).mean(axis=0) - 0.25).max() < 0.03


def test_no_layout_is_in_two_splits_whatever_the_seed_or_the_counts():
    counts = {"train": 6300, "val": 200, "test": 700}
    seen = []
    for seed, split in enumerate(counts):
        examples = displays("2v5", set_sizes=[1], seed=seed, **counts).splits[split]
        assert len(set(zip(layouts(examples), examples.labels, strict=True))) == counts[split]
        seen.append(set(layouts(examples)))
    assert sum(map(len, seen)) == len(set.union(*seen)) == 25 * 144


def test_the_seed_decides_the_displays_and_more_training_data_leaves_the_test_alone():
    first, again, other, larger = (
        displays("2v5", **more) for more in ({}, {}, {"seed": 1}, {"train": 640})
    )
    assert first.fingerprint == again.fingerprint != other.fingerprint
    assert first.fingerprint != displays("feature").fingerprint
    assert layouts(first.splits["test"]) == layouts(larger.splits["test"])


def test_a_larger_grid_holds_more_items():
    test = displays("feature", grid=6, set_sizes=[30]).splits["test"]
    assert (pixels(test, 263).any(axis=-1).sum(axis=(1, 2)) == 30 * 300).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"set_sizes": [4, 26]}, "largest set size is 25, not 26"),
        ({"set_sizes": [1], "train": 6302}, "at most 6,300 distinct"),
        ({"set_sizes": [25], "test": 30}, "at most 28 distinct"),
        ({"set_sizes": [8], "train": 10**9}, "the most is 2,000,000"),
        ({"train": [10, 10]}, r"does not suit the set sizes \[1, 2, 4, 8\]"),
        ({"val": 4}, "at least 8"),
    ],
)
def test_impossible_requests_are_refused_with_the_limit(settings, message):
    with pytest.raises(ZooError, match=message):
        displays("2v5", **settings)
