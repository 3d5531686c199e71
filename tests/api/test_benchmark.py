import json
from types import SimpleNamespace

import jax
import psutil
import pytest

import zoo
from zoo import memory
from zoo.cli.main import main

SMALL = ["architecture.hidden=[64]"]


def test_a_sweep_counts_its_work_and_can_be_compared(tmp_path, capsys):
    path = tmp_path / "rows.json"
    rows = zoo.benchmark("mlp", [256, 512], seconds=0.05, output=path, trace=tmp_path, set=SMALL)
    assert json.loads(path.read_text()) == rows
    for row in rows:
        # Two operations a weight, forward and for its gradient; the input needs no gradient.
        products = row["batch_size"] * (4 * 784 * 64 + 6 * 64 * 10)
        assert row["flops_per_step"] == pytest.approx(products, rel=0.05)
        assert row["examples_per_second"] == pytest.approx(1e3 * row["batch_size"] / row["step_ms"])
        assert row["peak_memory_bytes"] > 3 * 4 * 784 * 64
        assert row["versions"]["jax"] == jax.__version__
    assert len(list(tmp_path.rglob("*.xplane.pb"))) == 2
    assert main(["benchmark", str(path), str(path), f"--plot={tmp_path}/speed.png"]) == 0
    assert capsys.readouterr().out.count("1.00x") == 4
    assert (tmp_path / "speed.png").read_bytes().startswith(b"\x89PNG")


def test_a_size_beyond_memory_is_a_row_and_the_sweep_goes_on(on_cpu, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=2**24))
    sizes = [10**12, 20_000, 8]
    rows = zoo.benchmark("mlp", sizes, mode="infer", seconds=0.01, set=SMALL)
    assert [row["error"] for row in rows] == ["out of memory", "out of memory", None]
    assert [row["step_ms"] is None for row in rows] == [True, True, False]
    assert rows[0].keys() == rows[2].keys()


def test_a_containers_limit_counts_as_the_memory(on_cpu, monkeypatch, tmp_path):
    monkeypatch.setattr(memory, "CONTAINER_LIMITS", [limit := tmp_path / "memory.max"])
    limit.write_text("max\n")
    assert memory.free_memory() > 2**20
    limit.write_text("1048576\n")
    assert zoo.benchmark("mlp", 8, set=SMALL)[0]["error"] == "out of memory"


def test_real_data_needs_labels_and_a_whole_batch_only_for_training(band_folder):
    options = {"seconds": 0.01, "set": SMALL}
    (row,) = zoo.benchmark("mlp", 128, dataset=band_folder, **options)
    assert row["error"] == "the data has only 52 training examples"
    with pytest.raises(zoo.ZooError, match="have no labels"):
        zoo.benchmark("mlp", 8, dataset=band_folder / "a", **options)
    (row,) = zoo.benchmark("mlp", 128, mode="infer", dataset=band_folder / "a", **options)
    assert row["examples_per_second"] > 0


def test_a_slip_is_caught_before_any_timing():
    with pytest.raises(zoo.ZooError, match="Did you mean 'lenet'"):
        zoo.benchmark(["mlp", "lenett"])
    with pytest.raises(zoo.ZooError, match="this machine has"):
        zoo.benchmark("mlp", devices=[1, 999])
