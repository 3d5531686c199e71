import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from zoo.config import DataConfig
from zoo.data.fitting import choose_preprocessing
from zoo.data.images import store as images
from zoo.data.images import survey
from zoo.data.loading import load_all
from zoo.data.sources import open_dataset
from zoo.errors import ZooError

FILES = [f"{label}/{number}.png" for label in "ab" for number in range(5)]


def test_mistakes_in_the_spec_name_a_remedy(tmp_path):
    (tmp_path / "set.xlsx").touch()
    for spec, message in [
        ("cifar-10", "Did you mean 'cifar10'"),
        ("", "Unknown dataset"),
        (tmp_path / "gone.csv", r"gone\.csv does not exist"),
        (tmp_path / "set.xlsx", r"\.csv, \.tsv or \.npz"),
        (np.zeros((4, 4)), r"\(images, labels\)"),
    ]:
        with pytest.raises(ZooError, match=message):
            open_dataset(spec)


def test_a_missing_split_lists_those_there():
    with pytest.raises(ZooError, match=r"no split 'val'.*train, test, all"):
        open_dataset("xor").select("val")


def test_the_name_is_the_absolute_path(write_images, monkeypatch):
    folder = write_images(*FILES)
    monkeypatch.chdir(folder / "a")
    assert open_dataset("../").name == str(folder)


@pytest.fixture
def damaged(write_images):
    folder = write_images(*FILES, "a/cut.jpg", "b/cut.png", size=(64, 64))
    for path in folder.glob("*/cut.*"):
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    (folder / "b" / "empty.jpg").touch()
    return folder


def test_verifying_names_every_unreadable_image(damaged):
    for _ in range(2):  # The second time, what is known about the folder is recalled.
        with pytest.raises(
            ZooError, match=r"3 of.*cut\.jpg.*cut\.png.*empty\.jpg.*skip_unreadable"
        ):
            open_dataset(damaged, verify=True)


def test_skipped_images_are_listed_and_change_nothing_else(damaged, caplog):
    dataset = open_dataset(damaged, DataConfig(skip_unreadable=True))
    assert len(dataset.skipped) == 3 and all(name in caplog.text for name in dataset.skipped)
    for name in dataset.skipped:
        os.remove(name)  # noqa: PTH107
    assert dataset.fingerprint == open_dataset(damaged).fingerprint


def test_unchanged_files_are_verified_once(write_images, decoded):
    folder = write_images(*FILES)
    open_dataset(folder, verify=True)
    assert len(decoded) == len(FILES)
    open_dataset(folder, verify=True)
    assert len(decoded) == len(FILES)
    (folder / FILES[3]).write_bytes(b"")
    with pytest.raises(ZooError, match=FILES[3]):
        open_dataset(folder, verify=True)


def test_a_check_that_is_killed_keeps_what_it_found(write_images, decoded, monkeypatch):
    folder = write_images(*FILES)
    with monkeypatch.context() as patch:
        patch.setattr(survey, "SECONDS_BETWEEN_SAVES", -1)
        examine = images.for_rows

        def killed(work, rows, title):
            examine(work, rows[:2], title)
            patch.setattr(survey.Survey, "save", lambda self: sys.exit())

        patch.setattr(images, "for_rows", killed)
        with pytest.raises(SystemExit):
            open_dataset(folder, verify=True)
    open_dataset(folder, verify=True)
    assert len(decoded) == len(FILES)


def test_a_small_set_is_decoded_once(write_images, decoded):
    train = open_dataset(write_images(*FILES), verify=True).select("train")
    load_all(train, choose_preprocessing(train, DataConfig(), 64))
    assert len(decoded) == len(FILES)


def test_an_unusable_cache_stops_nothing(write_images, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("ZOO_CACHE_DIR", str(tmp_path / "file"))
    assert len(open_dataset(write_images(*FILES), verify=True).select("all")) == len(FILES)


def test_the_fingerprint_follows_contents_not_location(write_images, tmp_path):
    folder = write_images(*FILES)
    original = open_dataset(folder).fingerprint
    copy = shutil.copytree(folder, tmp_path / "moved", copy_function=shutil.copy)
    assert open_dataset(copy).fingerprint == original
    (copy / "a" / "4.png").rename(copy / "b" / "-1.png")  # The same order, but another label.
    write_images("a/0.png")
    assert len({original, open_dataset(copy).fingerprint, open_dataset(folder).fingerprint}) == 3


def test_a_separate_validation_set_is_matched_by_class_name(write_images, tmp_path):
    other = write_images("0/1.png", "b/1.png", folder=tmp_path / "other")
    dataset = open_dataset(write_images(*FILES), DataConfig(validation=str(other)))
    assert dataset.classes == ("0", "a", "b")
    assert dataset.select("val").labels.tolist() == [0, 2]
    assert dataset.select("train").labels.tolist() == [1] * 5 + [2] * 5


def test_all_joins_splits_of_different_kinds(write_images, plain):
    arrays = (np.full((2, 8, 8), 7, np.uint8), ["b", "a"])
    dataset = open_dataset(arrays, DataConfig(validation=str(write_images(*FILES))))
    whole, shape = dataset.select("all"), plain(8, 8, 3)
    assert whole.labels[:3].tolist() == [1, 0, 0]
    mixed = whole.read([2, 0], shape)
    np.testing.assert_array_equal(mixed[0], dataset.select("val").read([0], shape)[0])
    assert (mixed[1] == 7).all()


def test_reading_data_imports_nothing_heavy():
    script = """
import sys
import zoo.data.catalog
assert "numpy" not in sys.modules
from zoo.data import fitting, inputs, loading, sources
test = sources.open_dataset("digits").select("test")
chosen = fitting.choose_preprocessing(test, sources.DataConfig(), 64)
list(loading.read_batches(test, chosen, [range(1000)]))
assert not {"jax", "grain", "pooch", "tensorflow_datasets"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
