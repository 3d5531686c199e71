"""`zoo.benchmark`: times real steps over a sweep of settings."""

import contextlib
import functools
import importlib.metadata
import itertools
import math
import os
import platform
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import psutil

from zoo import recipes
from zoo.api.workloads import Unfit, Workload, workload
from zoo.config import Recipe
from zoo.errors import ZooError, get_logger
from zoo.files import PathLike, check_output, guarded, local_path
from zoo.layers import matmul_precision
from zoo.memory import TooLarge, require_memory
from zoo.models import registry
from zoo.reports import tables

log = get_logger(__name__)

SAMPLES = 7
FIGURES = (
    *("step_ms", "step_ms_min", "step_ms_max", "steps_timed", "examples_per_second"),
    *("compile_seconds", "flops_per_step", "peak_flops_per_second", "share_of_peak"),
    "peak_memory_bytes",
)
Row = dict[str, Any]


@guarded
def benchmark(
    model: str | Sequence[str] = "lenet",
    batch_size: int | Sequence[int] = 128,
    precision: str | Sequence[str] = "float32",
    devices: int | Sequence[int] = 1,
    mode: str = "train",
    *,
    seconds: float = 3.0,
    image_size: int | None = None,
    dataset: PathLike | None = None,
    data_dir: PathLike | None = None,
    trace: PathLike | None = None,
    output: PathLike | None = None,
    set: recipes.Settings = (),
) -> list[Row]:
    """A row for each combination, timed for about `seconds`. Keywords are the command's flags."""
    check_output(output, ".json")
    if not 0 <= seconds < math.inf:
        raise ZooError(f"--seconds must be a finite time, not {seconds}.")
    if trace:
        check_output((trace := local_path(trace)) / "trace")
    names = ("model", "batch_size", "precision", "devices")
    axes = [np.atleast_1d(each).tolist() for each in (model, batch_size, precision, devices)]
    settings: list[Row] = [dict(zip(names, each, strict=True)) for each in itertools.product(*axes)]
    for setting in settings:  # A slip in the last setting should not cost the sweep.
        registry.lookup(setting["model"])
        recipes.validated(Recipe, {name: setting[name] for name in names[:3]})
        if not 1 <= setting["devices"] <= jax.local_device_count():
            raise ZooError(
                f"devices = {setting['devices']}, but this machine has "
                f"{jax.local_device_count()}. JAX_NUM_CPU_DEVICES=N simulates N on a CPU."
            )
    data: Row = {"image_size": image_size, "dataset": dataset, "data_dir": data_dir, "set": set}
    rows = []
    for setting in settings:
        log.info("Timing %s.", ", ".join(f"{name} {value}" for name, value in setting.items()))
        make = functools.partial(workload, mode=mode, **setting, **data)
        row = setting | {"mode": mode, "dataset": str(dataset or "random")}
        rows.append(row | _measured(make, setting, seconds, trace) | _environment())
        if output:
            tables.write_json(output, rows)
    return rows


def _measured(make: Callable[[], Workload], setting: Row, seconds: float, trace: Any) -> Row:
    blank = dict.fromkeys(FIGURES)
    if setting["batch_size"] % setting["devices"]:
        return blank | {"error": "the batch does not divide among the devices"}
    try:
        with contextlib.closing(make()) as work:
            # On a CPU, running out of memory gets the process killed, and raises nothing.
            total = work.peak_bytes() * setting["devices"]
            if jax.default_backend() == "cpu":
                require_memory(total, "This step", "Use a smaller --batch_size.")
            return _timed(work, setting, seconds, trace)
    except TooLarge as reason:
        log.warning("%s", reason)
        return blank | {"error": "out of memory"}
    except Unfit as reason:
        return blank | {"error": str(reason)}
    except (MemoryError, jax.errors.JaxRuntimeError) as error:
        text = str(error).lower()
        if isinstance(error, MemoryError) or "resource_exhausted" in text or "of memory" in text:
            return blank | {"error": "out of memory"}
        raise


def _clocked(run: Callable[[int], Any], steps: int) -> float:
    started = time.perf_counter()
    run(steps)
    return (time.perf_counter() - started) / steps


def _timed(work: Workload, setting: Row, seconds: float, trace: Any) -> Row:
    work.run(1)
    steps = 1
    for _ in range(2):  # A call's own overhead makes the first estimate too long.
        steps = max(int(seconds / SAMPLES / _clocked(work.run, steps)), 1)
    times = sorted(_clocked(work.run, steps) for _ in range(SAMPLES))
    if trace:
        name = "-".join(map(str, setting.values()))
        with jax.profiler.trace(os.path.join(trace, name), create_perfetto_trace=True):  # noqa: PTH118
            work.run(min(steps, 10))
    median, flops = statistics.median(times), work.flops()
    peak = _product_peak(setting["precision"]) * (
        1 if jax.default_backend() == "cpu" else setting["devices"]
    )
    return {
        "step_ms": 1e3 * median,
        "step_ms_min": 1e3 * times[0],
        "step_ms_max": 1e3 * times[-1],
        "steps_timed": steps * SAMPLES,
        "examples_per_second": setting["batch_size"] / median,
        "compile_seconds": work.compile_seconds,
        "flops_per_step": flops,
        "peak_flops_per_second": peak,
        "share_of_peak": flops / median / peak,
        "peak_memory_bytes": work.peak_bytes(),
        "error": None,
    }


@functools.cache
def _product_peak(precision: str) -> float:
    """The operations a second of one device's large matrix product, at its best."""
    size = 1536 if jax.default_backend() == "cpu" else 8192
    matrix = jax.random.normal(jax.random.key(0), (size, size), precision)
    product = jax.jit(jnp.matmul)

    def run(count: int) -> None:
        jax.block_until_ready([product(matrix, matrix) for _ in range(count)])

    run(1)
    return 2 * size**3 / min(_clocked(run, 2) for _ in range(4))


def _environment() -> Row:
    device = jax.local_devices()[0]
    name = device.device_kind
    if device.platform == "cpu":
        name = f"cpu ({platform.machine()}, {psutil.cpu_count()} cores)"
    packages = ("neural-zoo", "jax", "jaxlib", "flax", "optax")
    versions = {package: importlib.metadata.version(package) for package in packages}
    return {
        "device": name,
        "matmul_precision": matmul_precision(),
        "versions": versions | {"python": platform.python_version()},
    }
