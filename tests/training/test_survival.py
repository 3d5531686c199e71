"""Kills, signals, damage and failed saves."""

import errno
import shutil
import signal
import time

import pytest

import zoo
from tests.support import TINY_LENET, bands, contents, finish, same_bits, start
from zoo.checkpoints import storage
from zoo.checkpoints.run_folder import RunFolder

# Streams its files, with dropout, augmentation, a schedule and frequent saves.
SCRIPT = f"""
import sys, zoo, zoo.data.loading
zoo.data.loading.MEMORY_BUDGET = 0
changes = {{"architecture.dropout": 0.2, "augment.shift": 1, "augment.flip": True}}
zoo.train("lenet", sys.argv[1], workdir=sys.argv[2], steps=350, batch_size=8,
          checkpoint_every=35, set={TINY_LENET} | changes)
"""


def logged(path):
    return [row | {"seconds": 0} for row in RunFolder(path).read_metrics()]


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None, process.communicate()[1]
        time.sleep(0.002)


def test_kills_and_signals_change_nothing(band_folder, tmp_path):
    finish(start("-c", SCRIPT, band_folder, tmp_path / "whole"))
    run = RunFolder(tmp_path / "broken")
    moments = [
        (signal.SIGKILL, -9, lambda: any(run.checkpoints.glob("70.*tmp*/variables"))),
        (signal.SIGTERM, 143, lambda: 140 in run.steps()),
        (signal.SIGKILL, -9, lambda: 245 in run.steps()),
    ]
    for number, status, moment in moments:
        process = start("-c", SCRIPT, band_folder, run.path)
        wait_for(moment, process)
        process.send_signal(number)
        _, errors = finish(process, status)
        assert run.steps()[-1] < 350
        assert number == signal.SIGKILL or f"Stopped at step {run.steps()[-1]}." in errors
    finish(start("-c", SCRIPT, band_folder, run.path))
    assert same_bits(zoo.load(run.path).variables, zoo.load(tmp_path / "whole").variables)
    assert logged(run.path) == logged(tmp_path / "whole")
    assert not list(run.checkpoints.glob("*tmp*"))


def test_a_stop_during_an_evaluation_loses_no_row(on_cpu, tmp_path, monkeypatch):
    options = {"model": "perceptron", "dataset": bands(40), "steps": 500, "batch_size": 4}
    zoo.train(workdir=tmp_path / "whole", **options)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("zoo.api.assembling.Assembly.score", lambda *_: signal.raise_signal(2))
        zoo.train(workdir=tmp_path / "broken", **options)
    assert RunFolder(tmp_path / "broken").steps() == [0, 50]
    zoo.train(workdir=tmp_path / "broken", **options)
    assert logged(tmp_path / "broken") == logged(tmp_path / "whole")


@pytest.fixture
def saved(monkeypatch):
    steps, save = [], storage.save
    monkeypatch.setattr(
        storage, "save", lambda path, *rest: steps.append(int(path.name)) or save(path, *rest)
    )
    return steps


def test_only_the_last_best_step_is_written_and_it_resumes(on_cpu, tmp_path, monkeypatch, saved):
    scores = [0.1, 0.2, 0.9, 0.3, 0.4]
    monkeypatch.setattr(
        "zoo.api.assembling.Assembly.monitor",
        lambda self: {"val_score": scores[self.trainer.step // 9 - 1]},
    )
    monkeypatch.setattr("zoo.api.train.write_run_report", lambda *_: None)
    options = {"steps": 45, "batch_size": 4, "workdir": tmp_path}
    options["set"] = {"rule": "gradient", "evaluations": 5}
    whole, rows = zoo.train("perceptron", bands(40, 4), **options), logged(tmp_path)
    assert (saved, zoo.load(f"{tmp_path}@best").description.step) == ([0, 27, 45], 27)
    RunFolder(tmp_path).keep_only([27])
    assert same_bits(zoo.train("perceptron", bands(40, 4), **options).variables, whole.variables)
    assert logged(tmp_path) == rows


def test_work_at_risk_is_saved_by_the_clock(tmp_path, saved):
    zoo.train("perceptron", "or", steps=12, workdir=tmp_path, set=["checkpoints.seconds=1e-9"])
    assert len(saved) > 3
    assert RunFolder(tmp_path).steps() == [0, *saved[-2:]]


def rename_a_class(checkpoint):
    path = checkpoint / "_CHECKPOINT_METADATA"
    path.write_text(path.read_text().replace('["a", "b"', '["c", "b"'))


def flip_a_byte(checkpoint):
    for path in checkpoint.glob("variables/ocdbt.*/d/*"):
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 1
        path.write_bytes(content)


@pytest.mark.parametrize(
    "damage",
    [
        flip_a_byte,
        rename_a_class,
        lambda checkpoint: shutil.rmtree(checkpoint / "variables"),
        lambda checkpoint: (checkpoint / "_CHECKPOINT_METADATA").write_text(""),
    ],
)
def test_a_damaged_checkpoint_is_named_and_resuming_goes_back(damage, band_run, tmp_path, caplog):
    run = shutil.copytree(band_run, tmp_path / "run")
    damage(run / "checkpoints" / "90")
    with pytest.raises(zoo.ZooError, match="checkpoints/90 is damaged"):
        zoo.load(run)
    net = zoo.train(config=run / "config.toml", workdir=run)
    assert "checkpoints/90 is damaged" in caplog.text
    assert [row["step"] for row in logged(run)] == list(range(1, 91))
    assert net.description.step == 90


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (OSError(errno.EMFILE, "Too many open files"), "Too many open files"),
        (ValueError("NOT_FOUND: Error opening [os_error_code='116']"), "Stale file handle"),
        (RuntimeError("can't start new thread"), "can't start new thread"),
    ],
)
def test_an_error_that_proves_no_damage_changes_nothing(
    error, cause, band_run, tmp_path, monkeypatch
):
    run, load = shutil.copytree(band_run, tmp_path / "run"), storage.orbax.load_checkpointables

    def fail_but_for_step_0(path, *rest):
        if path.name != "0":
            raise error
        return load(path, *rest)

    before = contents(run)
    monkeypatch.setattr(storage.orbax, "load_checkpointables", fail_but_for_step_0)
    with pytest.raises(zoo.ZooError, match=f"checkpoints/90: {cause}. Nothing was changed"):
        zoo.train(config=run / "config.toml", workdir=run)
    assert contents(run) == before


def test_a_first_save_that_cannot_be_read_back_stops_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(storage.orbax, "load_checkpointables", lambda *_: {"variables": {}})
    with pytest.raises(zoo.ZooError, match="checkpoints/0: what was written cannot be read back"):
        zoo.train("mlp", "or", steps=2, workdir=tmp_path)
    assert RunFolder(tmp_path).steps() == []


def test_a_failed_save_fails_the_run_and_harms_nothing(tmp_path):
    full_disk = f"""
import resource
from zoo.cli.main import script
resource.setrlimit(resource.RLIMIT_FSIZE, (2**18, 2**18))
script("train", "--model=mlp", "--steps=4", "--workdir={tmp_path}")
"""
    zoo.train("mlp", steps=4, workdir=tmp_path)
    shutil.rmtree(tmp_path / "checkpoints" / "4")
    before = contents(tmp_path / "checkpoints" / "0")
    _, errors = finish(start("-c", full_disk), status=1)
    assert "checkpoints/4: File too large" in errors
    assert "Traceback" not in errors
    assert contents(tmp_path / "checkpoints" / "0") == before
    with pytest.raises(zoo.ZooError, match="only its untrained step 0"):
        zoo.load(tmp_path)
    assert zoo.train("mlp", steps=4, workdir=tmp_path).description.step == 4


def test_two_runs_cannot_share_a_folder(band_run):
    with RunFolder(band_run).locked(), pytest.raises(zoo.ZooError, match="Another process"):
        zoo.train(config=band_run / "config.toml", workdir=band_run)


def test_a_non_finite_loss_stops_the_run_and_keeps_the_last_good_step(tmp_path):
    options = {"learning_rate": 1e4, "checkpoint_every": 2, "set": ["rule=delta"]}
    with pytest.raises(zoo.ZooError, match=r"non-finite.*lower `learning_rate`"):
        zoo.train("perceptron", bands(40), steps=100, workdir=tmp_path, **options)
    assert 0 < zoo.load(tmp_path).description.step < 100
    assert "NaN" not in (tmp_path / "metrics.jsonl").read_text()
