import sys
from pathlib import Path

import pytest

from zoo.config import DataConfig
from zoo.data.images import store as images
from zoo.data.sources import open_dataset
from zoo.errors import ZooError

WHOLE = DataConfig(holdout=0.0)


def contents(dataset, split="all"):
    examples = dataset.select(split)
    names = [Path(name).name for name in examples.names]
    return list(zip(names, (dataset.classes[label] for label in examples.labels), strict=True))


def test_classes_and_files_are_in_natural_order(write_images):
    folder = write_images(*(f"{label}/{file}.png" for label in range(12) for file in (10, 2)))
    dataset = open_dataset(folder)
    assert dataset.classes == tuple(map(str, range(12)))
    assert contents(dataset) == [(f"{n}.png", str(c)) for c in range(12) for n in (2, 10)]
    assert dataset.unsplit


def test_a_class_that_one_split_lacks_shifts_no_labels(write_images):
    files = ["Train/a/1.png", "Train/b/2.png", "valid/b/3.png", "TEST/c/4.png", "TEST/b/5.png"]
    folder = write_images(*files)
    (folder / "Train" / "0-empty").mkdir()
    dataset = open_dataset(folder)
    assert dataset.classes == ("a", "b", "c") and not dataset.unsplit
    assert contents(dataset, "val") == [("3.png", "b")]
    assert contents(dataset, "test") == [("5.png", "b"), ("4.png", "c")]
    assert len(dataset.select("all")) == 5


def test_junk_changes_nothing(write_images):
    folder = write_images("a/1.png", "a/2.png", "b/deeper/1.png")
    before = open_dataset(folder, verify=True).fingerprint
    write_images(".ipynb_checkpoints/1.png", "a/.hidden/1.png", "__MACOSX/a/1.png", "b/Thumbs.db")
    for name in (".DS_Store", "a/._1.png", "a/notes.txt", "README.md", "b/desktop.ini"):
        (folder / name).write_text("not an image")
    (folder / "a" / "loop").symlink_to(folder)
    assert open_dataset(folder, verify=True).fingerprint == before


def test_images_are_found_under_any_extension(write_images):
    assert len(open_dataset(write_images("a/1.PNG", "a/2", "b/3.dat")).select("all")) == 3


def test_phone_photos_that_cannot_be_read_are_not_passed_over(write_images, monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    monkeypatch.setattr(images, "_formats", images._formats.__wrapped__)
    folder = write_images("a/1.png", "b/1.png")
    (folder / "a" / "IMG_1.HEIC").write_bytes(b"\0\0\0\x18ftypheic" + bytes(40))
    with pytest.raises(ZooError, match=r"IMG_1\.HEIC.*convert HEIC"):
        open_dataset(folder, verify=True)


def test_accents_match_however_the_file_system_spells_them(write_images):
    folder = write_images("train/cafe\u0301/1.png", "test/caf\u00e9/1.png")
    assert open_dataset(folder).classes == ("caf\u00e9",)


def test_a_flat_folder_has_no_labels(write_images):
    dataset = open_dataset(write_images("1.png", "2.png"), WHOLE)
    assert dataset.classes is None and dataset.select("train").labels is None


def test_images_outside_the_class_folders_are_named(write_images):
    dataset = open_dataset(write_images("a/1.png", "b/1.png", "stray.png"))
    assert dataset.classes is None and "stray.png" in dataset.doubt


def test_train_can_be_a_class(write_images):
    assert open_dataset(write_images("car/1.png", "train/1.png")).classes == ("car", "train")


def test_an_unlabelled_test_folder_is_left_out(write_images):
    folder = write_images("train/a/1.png", "train/a/2.png", "train/b/1.png", "test/1.png")
    assert list(open_dataset(folder).splits) == ["train"]
    assert "no class folders" in open_dataset(folder).notes[0]


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("archive/pets/train/{}", "archive/pets/test/{}"),
        ("training_set/{}", "test_set/{}"),
        ("seg_train/seg_train/{}", "seg_test/seg_test/{}"),
        ("Train Images/{}", "TestImages/{}"),
        ("train2017/images/{}", "test2017/images/{}"),
        ("{}/train", "{}/test"),
    ],
)
def test_splits_are_read_as_a_person_reads_them(train, test, write_images):
    names = [f"{split.format(name)}/1.png" for split in (train, test) for name in ("cat", "dog")]
    dataset = open_dataset(write_images(*names))
    assert dataset.doubt is None
    for split in ("train", "test"):
        assert dataset.class_counts(split) == {"cat": 1, "dog": 1}
        assert all(
            split in name.lower().partition("/set/")[2] for name in dataset.splits[split].names
        )


@pytest.mark.parametrize(
    "classes", [("blood_test", "bullet_train"), ("test_tube", "train_station"), ("A", "a")]
)
def test_classes_that_only_resemble_splits_or_each_other_stay_classes(classes, write_images):
    assert open_dataset(write_images(*(f"{name}/1.png" for name in classes))).classes == classes


def test_spellings_of_one_class_are_merged(write_images):
    files = ["train/cat/1.png", "train/cat/2.png", "train/Cat/3.png", "train/hot dog/1.png"]
    dataset = open_dataset(write_images(*files, "test/CAT/1.png", "test/hot_dog/1.png"))
    assert dataset.class_counts("all") == {"cat": 4, "hot dog": 2}


def test_folders_with_two_readings_need_a_choice(write_images):
    folder = write_images(
        *(f"{a}/{b}/1.png" for a in ("lab", "field", "fold1", "fold2") for b in ("cat", "dog"))
    )
    assert "class_folders=outer or inner" in open_dataset(folder).doubt
    for choice, classes in {
        "outer": ("field", "fold1", "fold2", "lab"),
        "inner": ("cat", "dog"),
    }.items():
        dataset = open_dataset(folder, DataConfig(class_folders=choice))
        assert (dataset.classes, dataset.doubt) == (classes, None)


def test_masks_beside_images_are_no_examples(write_images):
    folder = write_images(*(f"{a}/{b}/1.png" for a in ("ill", "well") for b in ("images", "masks")))
    dataset = open_dataset(folder)
    assert (dataset.class_counts("all"), dataset.doubt) == ({"ill": 1, "well": 1}, None)


def test_a_class_folder_that_is_a_dangling_link_is_refused(write_images, tmp_path):
    folder = write_images("a/1.png", "b/1.png")
    (folder / "bird").symlink_to(tmp_path / "unmounted")
    with pytest.raises(ZooError, match=r"bird is a link to .*unmounted, which is not there"):
        open_dataset(folder)


def test_two_folders_for_one_split_are_refused(write_images):
    with pytest.raises(ZooError, match="both val and validation"):
        open_dataset(write_images("train/a/1.png", "val/a/1.png", "validation/a/1.png"))


def test_a_folder_without_images_is_refused(tmp_path):
    with pytest.raises(ZooError, match="no images in"):
        open_dataset(tmp_path)
