import json
from types import SimpleNamespace

import jax
import psutil
import pytest

import zoo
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


def test_a_slip_is_caught_before_any_timing():
    with pytest.raises(zoo.ZooError, match="Did you mean 'lenet'"):
        zoo.benchmark(["mlp", "lenett"])
    with pytest.raises(zoo.ZooError, match="this machine has"):
        zoo.benchmark("mlp", devices=[1, 999])
