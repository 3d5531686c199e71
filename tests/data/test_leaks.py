import io
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support import noise, write_table
from zoo import ZooError
from zoo.config import DataConfig
from zoo.data.dataset import Examples
from zoo.data.images.store import ImageStore
from zoo.data.labels import why_not_classes
from zoo.data.leaks import without_leaks, without_seen
from zoo.data.record import Record, copies_among
from zoo.data.sources import open_dataset


def test_copies_of_held_out_images_leave_the_training_split(write_images):
    folder = write_images("train/a/1.png", "train/a/2.png", "train/b/3.png", "test/a/4.png")
    shutil.copy(folder / "train/a/1.png", folder / "test/a/copy.png")
    clean = without_leaks(open_dataset(folder))
    assert [Path(name).name for name in clean.splits["train"].names] == ["2.png", "3.png"]
    assert len(clean.splits["test"]) == 2


def test_where_that_would_empty_a_class_the_scores_lose_them_instead(write_images):
    folder = write_images("train/a/1.png", "train/b/2.png", "val/a/3.png")
    shutil.copytree(folder / "train", folder / "val", dirs_exist_ok=True)
    dataset = without_leaks(open_dataset(folder))
    dataset = without_seen(dataset, Record().after(dataset))
    assert [len(part) for part in dataset.splits.values()] == [2, 1]


@pytest.mark.parametrize("inputs", [noise(200)[0], noise(200)[0][:, 0, :3] / 7])
def test_the_rule_is_the_same_for_arrays(inputs, tmp_path):
    labels = np.arange(200) % 2
    np.savez(tmp_path / "d.npz", x_train=inputs, y_train=labels, x_test=inputs[:2], y_test=[0, 1])
    assert without_leaks(open_dataset(tmp_path / "d.npz")).select("train").rows[0] == 2


def test_a_named_dataset_stays_whole():
    dataset = without_leaks(open_dataset("xor"))
    dataset = without_seen(dataset, Record().after(dataset))
    assert [len(part) for part in dataset.splits.values()] == [4, 4]


def test_a_subject_of_the_users_test_split_leaves_training(tmp_path):
    rows = np.arange(60)
    columns = {"subject": rows // 3, "a": rows % 7 / 3 + rows / 99, "label": rows % 2}
    path = write_table(tmp_path / "t.csv", **columns, split=np.where(rows < 50, "train", "test"))
    assert len(without_leaks(open_dataset(path)).select("train")) == 48
    write_table(path, **columns, split=np.where(rows % 3, "train", "test"))
    with pytest.raises(ZooError, match="share their 'subject' with test"):
        without_leaks(open_dataset(path))
    assert len(without_leaks(open_dataset(path, DataConfig(group_column=""))).select("train")) == 40


def test_an_image_has_one_key_in_every_lossless_form():
    image = noise(1)[0]

    def file(pixels, kind):
        Image.fromarray(pixels).save(content := io.BytesIO(), kind)
        return content.getvalue()

    colour = image[..., None].repeat(3, axis=-1)
    arrays = [
        image,
        image[..., None],
        colour,
        image / 255,
        np.float16(image / 255),
        image * np.uint16(257),
        np.float32(image),
        np.int64(image),
    ]
    files = [
        file(image[0], "PNG"),
        file(colour[0], "BMP"),
        file(np.float32(image[0] / 255), "TIFF"),
    ]
    keys = [open_dataset((each, None)).select("all").keys[0] for each in arrays]
    assert len({*keys, *ImageStore(files).keys(np.arange(3))}) == 1
    jpeg = file(colour[0], "JPEG")
    decoded = Examples.from_array(np.asarray(Image.open(io.BytesIO(jpeg)))[None])
    assert ImageStore([jpeg]).keys(np.arange(1)) == decoded.keys != keys[0]


def test_keys_are_a_format():
    assert Examples.from_array(np.uint8([[[7, 200]]])).keys.tolist() == [183016163445449]
    assert Examples.from_array([[1.5, -0.0]]).keys.tolist() == [1066514803054]


@pytest.mark.parametrize("questions", [2, 4, 6, 9])
def test_rows_of_a_survey_recur_by_chance_and_are_not_copies(questions):
    rng = np.random.default_rng(questions)
    answers = (3 + rng.normal(size=(1000, 1)) + 0.7 * rng.normal(size=(1000, questions))).round()
    first, second = map(Examples.from_array, np.split(answers.clip(1, 5), 2))
    assert np.isin(second.keys, first.keys).any()
    assert not copies_among(second, first.keys).any()


@pytest.mark.parametrize("questions", [4, 6, 30])
def test_the_same_survey_again_is_a_copy(questions):
    answers = np.random.default_rng(0).integers(5, size=(600, questions))
    again = Examples.from_array(answers[::-1])
    assert copies_among(again, Examples.from_array(answers[:540]).keys)[60:].all()


def test_part_of_a_sparse_table_is_a_copy_although_its_empty_row_recurs():
    rows = np.random.default_rng(0).random((1500, 100)) < 0.03
    assert copies_among(Examples.from_array(rows[:700]), Examples.from_array(rows).keys).all()


def test_the_record_takes_six_bytes_an_example(tmp_path):
    record = Record().after(open_dataset(noise(5000)))
    record.write(tmp_path / "r.npz")
    assert (tmp_path / "r.npz").stat().st_size < 6 * 5000 + 1000
    np.testing.assert_array_equal(Record.read(tmp_path / "r.npz").trained, record.trained)


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        (["1.5", "2", "NA", *map(str, range(3, 20))], "regress"),
        (list(map(str, range(1000, 1030))), "regress"),
        (["rust scab", "scab rust", "healthy"], "multilabel"),
        (["rust", "scab", "rust scab"], "multilabel"),
        (["cat;dog", "cat;fox"], "multilabel"),
        (["hot dog", "dog", "polar bear", "brown bear"], None),
        (["0", "1.0", "2"], None),
    ],
)
def test_labels_that_are_not_classes_are_recognised(labels, task):
    assert (why_not_classes(dict.fromkeys(labels, 1)) or [None])[0] == task
