import shutil

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from zoo.config import DataConfig
from zoo.data.sources import open_dataset


def rows(labels, **options):
    dataset = open_dataset((np.zeros((len(labels), 1)), labels), DataConfig(**options))
    return {name: examples.rows for name, examples in dataset.splits.items()}


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.integers(2, 60), min_size=1, max_size=5), st.floats(0.01, 0.99))
def test_the_parts_are_disjoint_and_stratified(counts, share):
    labels = np.repeat(np.arange(len(counts)), counts)
    parts = rows(labels, holdout=share)
    assert sorted([*parts["train"], *parts["val"]]) == list(range(len(labels)))
    held = np.bincount(labels[parts["val"]], minlength=len(counts))
    assert ((held > 0) & (held < counts)).all()
    assert (np.abs(held - share * np.array(counts)) <= 1).all()


def test_the_draw_depends_on_the_seed_alone():
    """Pinned, because old runs are evaluated on a draw that is made again."""
    labels = [0, 1] * 20
    assert rows(labels)["val"].tolist() == [6, 25, 35, 38]
    assert rows(labels, holdout_seed=1)["val"].tolist() != rows(labels)["val"].tolist()


def test_nothing_is_held_out_of_a_class_of_one_or_when_the_share_is_zero():
    assert 0 in rows(["rare", "a", "a"], holdout=0.9)["train"]
    assert list(rows([0, 1] * 20, holdout=0.0)) == ["train"]


def test_a_set_with_a_test_split_holds_out_only_when_asked():
    assert list(open_dataset("digits").splits) == ["train", "test"]
    dataset = open_dataset("digits", DataConfig(holdout=0.25))
    assert [len(examples) for examples in dataset.splits.values()] == [3000, 1000, 1000]


def test_copies_of_a_file_stay_on_one_side(write_images):
    folder = write_images(*(f"a/{number}.png" for number in range(10)))
    for number in range(10):
        shutil.copy(folder / f"a/{number}.png", folder / f"a/copy of {number}.png")
    held = open_dataset(folder, DataConfig(holdout=0.5)).select("val").names
    assert len(held) == 10 and len({name[-5:] for name in held}) == 5


def test_copies_within_an_array_stay_on_one_side(plain):
    images = np.arange(20, dtype=np.uint8).repeat(3).reshape(-1, 1, 1)
    parts = open_dataset((images, [0] * 60), DataConfig(holdout=0.5)).splits.values()
    train, val = (set(part.read(range(len(part)), plain(1, 1, 1)).ravel()) for part in parts)
    assert len(val) == 10 and not train & val


def test_classes_of_nothing_but_copies_are_divided_with_a_warning(caplog):
    images = np.uint8([0, 255] * 10).reshape(-1, 1, 1)
    assert len(open_dataset((images, [0, 1] * 10)).select("val")) == 2
    assert "validation repeats training" in caplog.text
