"""What cannot fit is refused before it is allocated."""

import zipfile

import numpy as np
import pytest

import zoo

SIZE_AND_FREE = r"takes [\d,.]+ GiB of memory, and 4\.0 GiB is free"


@pytest.fixture(autouse=True)
def small_machine(monkeypatch, on_cpu):
    monkeypatch.setattr("zoo.memory.free_memory", lambda: 2**32)


@pytest.mark.parametrize(
    ("model", "settings", "subject"),
    [
        ("mlp", {"architecture.hidden": [10**6, 10**6]}, r"Training mlp \(1,000,149,000,003 param"),
        ("mlp", {"data.image_size": 100_000}, "inputs of 100000x100000x1"),
        ("lenet", {"architecture.widths": [10**6, 1]}, "Training lenet"),
        ("lenet", {"architecture.widths": [100_000, 1]}, "A training step on 52 examples"),
    ],
)
def test_a_run_that_cannot_fit_is_refused(model, settings, subject, band_folder, tmp_path):
    with pytest.raises(zoo.ZooError, match=f"{subject}.*{SIZE_AND_FREE}"):
        zoo.train(model, band_folder, workdir=tmp_path / "run", set=settings)
    assert not (tmp_path / "run").exists()


def test_an_archive_is_refused_by_its_headers(tmp_path):
    with (
        zipfile.ZipFile(tmp_path / "d.npz", "w") as archive,
        archive.open("x_train.npy", "w") as file,
    ):
        header = {"descr": "|u1", "fortran_order": False, "shape": (1281167, 224, 224, 3)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(zoo.ZooError, match=r"d\.npz takes 179\.6 GiB"):
        zoo.train("mlp", tmp_path / "d.npz")


@pytest.mark.parametrize("length", [{"steps": 10**10}, {"epochs": 1e12}])
def test_more_steps_than_can_be_counted_are_refused(length, tmp_path):
    with pytest.raises(zoo.ZooError, match="the most is 2,147,483,392"):
        zoo.train("perceptron", "or", workdir=tmp_path, **length)


def test_activations_that_cannot_fit_are_refused(band_run):
    net = zoo.load(band_run)
    with pytest.raises(zoo.ZooError, match=SIZE_AND_FREE):
        net.activations(np.broadcast_to(np.uint8(9), (3 * 10**6, 12, 12)), "conv1")
