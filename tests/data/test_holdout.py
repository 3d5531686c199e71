import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import noise, write_table
from zoo.config import DataConfig
from zoo.data.sources import open_dataset


def rows(inputs, labels, **options):
    dataset = open_dataset((inputs, labels), DataConfig(**options))
    return {name: set(examples.rows.tolist()) for name, examples in dataset.splits.items()}


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.integers(2, 300), min_size=1, max_size=5), st.floats(0.01, 0.99))
def test_the_parts_are_disjoint_and_have_about_their_share_of_every_class(counts, share):
    labels, sizes = np.repeat(np.arange(len(counts)), counts), np.array(counts)
    parts = rows(noise(len(labels))[0], labels, holdout=share)
    assert sorted([*parts["train"], *parts["val"]]) == list(range(len(labels)))
    held = np.bincount(labels[[*parts["val"]]], minlength=len(counts))
    assert ((held > 0) & (held < sizes)).all()
    assert (np.abs(held - share * sizes) <= 1 + 4 * np.sqrt(sizes * share * (1 - share))).all()


def test_the_draw_depends_on_the_seed_alone():
    """Pinned, because a run is resumed on a draw that is made again."""
    inputs, labels = np.arange(80).reshape(40, 2) / 7, [0, 1] * 20
    assert rows(inputs, labels)["val"] == {11, 36, 5, 23}
    assert rows(inputs, labels, holdout_seed=1)["val"] != rows(inputs, labels)["val"]


@pytest.mark.parametrize("form", ["images", "numbers", "survey"])
def test_adding_examples_moves_no_old_one(form):
    images, labels = noise(600)
    inputs = {"images": images, "numbers": images[:, 0] / 7, "survey": images[:, 0, :3] % 4}[form]
    before, after = rows(inputs[:400], labels[:400]), rows(inputs, labels)
    assert before["val"] == {row for row in after["val"] if row < 400}
    assert 20 < len(before["val"]) < 60


def test_nothing_is_held_out_of_a_class_of_one_or_when_the_share_is_zero():
    assert 0 in rows(noise(3)[0], ["rare", "a", "a"], holdout=0.9)["train"]
    assert list(rows(*noise(40), holdout=0.0)) == ["train"]


def test_a_named_set_holds_out_only_when_asked_and_then_exactly_its_share():
    assert list(open_dataset("digits").splits) == ["train", "test"]
    dataset = open_dataset("digits", DataConfig(holdout=0.25))
    assert [len(examples) for examples in dataset.splits.values()] == [3000, 1000, 1000]


def test_copies_of_a_file_stay_on_one_side(write_images):
    folder = write_images(*(f"a/{number}.png" for number in range(10)))
    for number in range(10):
        shutil.copy(folder / f"a/{number}.png", folder / f"a/copy of {number}.png")
    held = open_dataset(folder, DataConfig(holdout=0.5)).select("val").names
    assert len(held) == 2 * len({name[-5:] for name in held})


@pytest.mark.parametrize(
    "inputs", [noise(100)[0], noise(100)[0][:, 0, :3] / 7, noise(100)[0].reshape(100, -1) % 2]
)
def test_copies_within_an_array_stay_on_one_side(inputs):
    held = rows(np.tile(inputs.T, 2).T, [0, 1] * 100, holdout=0.5)["val"]
    assert {(row + 100) % 200 for row in held} == held


@pytest.mark.parametrize(("questions", "answers"), [(10, 5), (5, 5), (20, 2)])
def test_oversampled_survey_rows_stay_on_one_side(questions, answers):
    survey = np.random.default_rng(0).integers(answers, size=(200, questions))
    held = rows(survey.repeat(5, axis=0), np.arange(1000) // 500)["val"]
    assert set(np.bincount([row // 5 for row in held])) == {0, 5}


def test_a_category_is_no_group_and_a_family_is_one_beside_subjects_that_never_repeat(tmp_path):
    rows = np.arange(200)
    ids = {"subject_id": rows, "gender_id": rows // 7 % 2, "family_id": rows // 5}
    path = write_table(tmp_path / "t.csv", **ids, a=np.sin(rows), label=rows % 2)
    assert open_dataset(path).group_columns == ("subject_id", "family_id")


def test_classes_of_nothing_but_copies_are_not_divided():
    assert list(rows(np.uint8([9, 255] * 10).reshape(-1, 1, 1), [0, 1] * 10)) == ["train"]


@pytest.mark.parametrize(
    ("title", "options"),
    [
        ("patient_id", {}),
        ("Subject", {}),
        ("subject#", {}),
        ("patient_nbr", {}),
        ("MRN", {}),
        ("lesionID", {}),
        ("farm_id", {}),
        ("farm", {"group_column": "farm"}),
    ],
)
def test_groups_stay_on_one_side(title, options, tmp_path):
    values, rows = np.random.default_rng(0).normal(size=300), np.arange(300)
    columns = {
        title: 1001 + rows // 3,
        "class_id": rows // 3 % 2,
        "a": values,
        "label": rows // 3 % 2,
    }
    path = write_table(tmp_path / "t.csv", **columns)

    def shared(**options):
        train, val = open_dataset(path, DataConfig(**options)).splits.values()
        return set(train.rows // 3) & set(val.rows // 3)

    assert not shared(**options)
    assert shared(group_column="")


def test_a_patients_lesions_stay_together_and_an_empty_cell_is_no_group(tmp_path):
    rows = np.arange(400)
    patients = np.where(rows < 200, (rows // 4).astype(str), "")
    columns = {"lesion_id": rows // 2, "patient_id": patients, "a": rows % 97 / 7 + rows / 1e3}
    path = write_table(tmp_path / "t.csv", **columns, label=rows // 4 % 2)
    held = open_dataset(path, DataConfig(holdout=0.5)).select("val").rows
    assert set(np.bincount(held[held < 200] // 4)) == {0, 4}
    assert set(np.bincount(held[held >= 200] // 2)) == {0, 2} and 50 < (held >= 200).sum() < 150
