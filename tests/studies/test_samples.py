import pytest

from zoo import ZooError
from zoo.studies.samples import SampleSettings, draw_samples


def test_validation_comes_out_of_the_training_images():
    train, val = draw_samples(SampleSettings(dataset="digits", split="val"))
    _, test = draw_samples(SampleSettings(dataset="digits"))
    parts = [{image.tobytes() for image in each.images} for each in (train, val, test)]
    assert [len(each) for each in parts] == [3600, 400, 1000]
    assert len(set.union(*parts)) == 5000


def test_a_few_examples_still_cover_the_classes(band_folder):
    train, scored = draw_samples(SampleSettings(dataset=str(band_folder), train_examples=12))
    assert train.images.shape == (12, 12, 12, 1)
    assert set(train.labels) == set(scored.labels) == {0, 1, 2}


def test_rows_of_numbers_are_refused():
    with pytest.raises(ZooError, match="needs labelled images"):
        draw_samples(SampleSettings(dataset="xor"))
