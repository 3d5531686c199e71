"""Run folders of released formats must keep opening. Never write these fixtures again."""

import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest

import zoo
from tests.support import contents, write_noise
from zoo.checkpoints import lineage
from zoo.checkpoints.run_folder import RunFolder

FIXTURES = Path(__file__).parent / "fixtures"
STRIPES = np.uint8(np.indices((28, 28)).sum(axis=0) % 7 * 40)


def test_version_1_opens_whole_and_resumes(tmp_path):
    run = shutil.copytree(FIXTURES / "format_1", tmp_path / "run")
    expected = json.loads((FIXTURES / "format_1.json").read_text())
    net = zoo.load(run)
    assert (net.description.format_version, net.classes) == (1, list("0123456789"))
    assert zoo.load(f"{run}@best").description.step == expected["best"]
    np.testing.assert_allclose(net.predict(STRIPES)[0], expected["stripes"], atol=2e-3)
    assert zoo.evaluate(net)["accuracy"] == pytest.approx(expected["accuracy"], abs=0.003)

    RunFolder(run).keep_only([297])
    resumed = zoo.train(config=run / "config.toml", workdir=run)
    np.testing.assert_allclose(resumed.predict(STRIPES)[0], expected["stripes"], atol=2e-3)
    assert RunFolder(run).read_metrics()[-1]["step"] == 300


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    run = shutil.copytree(FIXTURES / "format_1", tmp_path / "run")
    path = run / "checkpoints" / "300" / "_CHECKPOINT_METADATA"
    path.write_text(path.read_text().replace('"format_version": 1', '"format_version": 99'))
    with pytest.raises(zoo.ZooError, match=r"format version 99.*Upgrade"):
        zoo.load(run)


@pytest.fixture
def released(tmp_path, no_report):
    """Runs of format 1 beside their data, which today's readers would each take differently.

    `pets` has `Cat` beside `cat`; `scans` has float TIFFs of two scales; `rows` has decimal labels,
    a row counter and groups; `bits` has pixels of 0 and 1, and copies in its test split.
    """
    with tarfile.open(FIXTURES / "format_1_runs.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    for file in (*tmp_path.rglob("config.toml"), *tmp_path.rglob("_CHECKPOINT_METADATA")):
        file.write_text(file.read_text().replace("/data/v1", str(tmp_path)))
    return tmp_path


def scores_of(*arguments, **options):
    result = zoo.evaluate(*arguments, **options)
    return {key: result[key] for key in ("accuracy", "loss", "examples")}


def expected_in(released, name):
    return pytest.approx(json.loads((released / "expected.json").read_text())[name], abs=2e-3)


@pytest.mark.parametrize("name", ["pets", "scans", "rows", "bits", "[unmerged]"])
def test_released_runs_score_the_same_and_resume(name, released):
    run, expected = (
        released / "runs" / name,
        expected_in(released, name.replace("[unmerged]", "pets")),
    )
    split = "all" if name == "bits" else None
    before, whole = contents(run), scores_of(run, split=split)
    assert name == "bits" or whole == expected
    assert contents(run) == before
    RunFolder(run).keep_only([20])
    resumed = zoo.train(config=run / "config.toml", workdir=run)
    assert resumed.description.step == 40
    assert scores_of(resumed, split=split) == pytest.approx(whole, abs=2e-3)


def test_a_released_run_scores_its_test_split_the_same_but_for_its_copies(released):
    run, arrays = released / "runs" / "bits", np.load(released / "bits.npz")
    test = arrays["x_test"], arrays["y_test"]
    assert scores_of(run, test, split="all") == expected_in(released, "bits")
    assert (zoo.evaluate(run)["examples"], zoo.evaluate(run)["left_out"]) == (8, 2)


def test_a_released_export_scores_the_same(released):
    assert scores_of(released / "pets.safetensors", released / "pets") == expected_in(
        released, "pets"
    )


def test_a_released_run_with_a_backslash_in_its_path_opens(released):
    run = shutil.move(released / "runs" / "[unmerged]", released / "a\\b")
    for part in run.glob("checkpoints/*/*/ocdbt.process_0"):  # Where its tensors were written.
        stray = released / "a/b/checkpoints" / f"{part.parent.parent.name}.orbax-checkpoint-tmp"
        shutil.move(part, stray / part.parent.name / part.name)
    assert scores_of(run) == expected_in(released, "pets")


def test_a_released_run_keeps_its_held_out_part_when_files_are_added(released, tmp_path):
    run, pets = released / "runs" / "pets", released / "pets"
    held = set(zoo.extract(run, "logits", split="val")["files"])
    write_noise(tmp_path / "new", 2)
    for name, added in zip(("cat", "dog"), sorted((tmp_path / "new").rglob("*.png")), strict=True):
        shutil.copy(added, pets / name)
    child = zoo.train(dataset=pets, init_from=run, steps=2, workdir=released / "child")
    now = set(zoo.extract(child, "logits", split="val")["files"])
    assert held <= now and all(Path(name).name.startswith("0-") for name in now - held)


def test_a_released_run_keeps_its_held_out_rows_when_rows_are_appended(released):
    with (released / "rows.csv").open("a") as table:
        table.write("p90,2001,0.1,0.2,0.5\np91,2002,0.3,0.4,1.5\n")
    held = json.loads((released / "expected.json").read_text())["rows"]["examples"]
    weights = zoo.load(released / "runs" / "rows").weights
    record = lineage.record_of(weights, None, None)
    assert (len(record.trained), len(record.held_out)) == (60 - held, held)


def test_a_released_run_whose_data_was_rearranged_is_not_scored_on_it(released):
    (released / "pets/cat/0.png").rename(released / "pets/dog/moved.png")
    with pytest.raises(zoo.ZooError, match="trained on all of"):
        zoo.evaluate(released / "runs" / "pets")
