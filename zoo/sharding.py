"""Where arrays live: batches split over the devices, weights copied to each or split too."""

import contextlib
import dataclasses
import os
import re
import secrets
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from zoo.errors import ZooError, get_logger

log = get_logger(__name__)

SMALLEST_SHARDED = 2**14  # Splitting a smaller array costs more in traffic than it saves.
SECONDS_TO_APPEAR = 10  # For a new file, on another host of a shared file system.


@dataclasses.dataclass(frozen=True)
class Placement:
    """Some devices in a row. They belong to this process, or evenly to every process."""

    devices: tuple[Any, ...]

    @classmethod
    def local(cls) -> "Placement":
        return cls(tuple(jax.local_devices()))

    @classmethod
    def for_batch(cls, batch_size: int) -> "Placement":
        """As many devices as divide the batch. Several processes must use all of theirs."""
        devices = sorted(jax.devices(), key=lambda device: device.process_index)
        total = len(devices)
        if batch_size % total:
            below = batch_size // total * total
            nearest = " or ".join(str(size) for size in (below, below + total) if size)
            advice = (
                f"A batch of {batch_size} does not divide among {total} devices; {nearest} would."
            )
            if jax.process_count() > 1:
                raise ZooError(advice)
            devices = devices[: max(n for n in range(1, total) if batch_size % n == 0)]
            log.warning("%s Using %d of them.", advice, len(devices))
        return cls(tuple(devices))

    @property
    def spans_processes(self) -> bool:
        return len({device.process_index for device in self.devices}) > 1

    def split(self, axis: int | None = 0) -> NamedSharding:
        spec = () if axis is None else (*[None] * axis, "data")
        return NamedSharding(Mesh(np.array(self.devices), ("data",)), PartitionSpec(*spec))

    @property
    def copied(self) -> NamedSharding:
        return self.split(None)

    def for_weight(self, weight: Any) -> NamedSharding:
        """Splits a large array along its longest axis that divides among the devices."""
        axes = [axis for axis, size in enumerate(weight.shape) if size % len(self.devices) == 0]
        if weight.size < SMALLEST_SHARDED or not axes:
            return self.copied
        return self.split(max(axes, key=lambda axis: weight.shape[axis]))

    def put(self, tree: Any, shard: bool = False) -> Any:
        """Places arrays of which every process holds the same whole value."""

        def place(leaf: Any) -> jax.Array:
            sharding = self.for_weight(leaf) if shard else self.copied
            if not self.spans_processes or getattr(leaf, "sharding", None) == sharding:
                return jax.device_put(leaf, sharding)
            whole = np.asarray(leaf)
            return jax.make_array_from_callback(whole.shape, sharding, lambda part: whole[part])

        return jax.tree.map(place, tree)

    def share(self, rows: np.ndarray) -> np.ndarray:
        """The rows of a batch that this process reads."""
        if not self.spans_processes:
            return rows
        return np.split(rows, jax.process_count())[jax.process_index()]

    def put_share(self, share: np.ndarray, axis: int = 0) -> jax.Array:
        """Joins every process's share into one batch, split over the devices along `axis`."""
        if not self.spans_processes:
            return jax.device_put(share, self.split(axis))
        return jax.make_array_from_process_local_data(self.split(axis), share)


def to_host(tree: Any) -> Any:
    """Whole NumPy arrays, also of those that are split among processes."""

    def fetch(leaf: Any) -> np.ndarray:
        if isinstance(leaf, jax.Array) and not (
            leaf.is_fully_addressable or leaf.is_fully_replicated
        ):
            from jax.experimental import multihost_utils

            return multihost_utils.process_allgather(leaf, tiled=True)
        return np.asarray(leaf)

    return jax.tree.map(fetch, tree)


def largest_everywhere(*values: float) -> list[float]:
    """Each value's maximum over the processes, so that all of them take the same decision."""
    if jax.process_count() == 1:
        return list(values)
    from jax.experimental import multihost_utils

    return multihost_utils.process_allgather(np.array(values, np.float32)).max(axis=0).tolist()


def is_writer() -> bool:
    """One process writes the logs and reports."""
    return jax.process_index() == 0


def require_shared(folder: Path) -> None:
    """Refuses a folder that is not the same one for every process, as the run could not resume."""
    if jax.process_count() == 1:
        return
    [token] = largest_everywhere(secrets.randbelow(2**24))  # Exact in float32.
    probe = folder / f".shared-{int(token)}"
    created = [each for each in (folder, *folder.parents) if not each.exists()]
    if is_writer():
        folder.mkdir(parents=True, exist_ok=True)
        probe.touch()
    largest_everywhere(0)
    deadline = time.monotonic() + SECONDS_TO_APPEAR
    while not _has_appeared(probe) and time.monotonic() < deadline:
        time.sleep(0.2)
    [blind] = largest_everywhere(-1 if probe.exists() else jax.process_index())
    if is_writer():
        probe.unlink()
        for each in created:
            each.rmdir()
    largest_everywhere(0)
    if blind >= 0:
        raise ZooError(
            f"Process {int(blind)} does not see the files that process 0 writes in its run folder. "
            "Give every process the same --workdir, on a file system that they all share."
        )


def _has_appeared(path: Path) -> bool:
    """Listing the folders above it makes NFS forget that a name was absent."""
    for folder in reversed(path.absolute().parents[:3]):
        with contextlib.suppress(OSError):
            os.listdir(folder)  # noqa: PTH208
    return path.exists()


def own_gpus(environment: Mapping[str, str]) -> list[int] | None:
    """This task's share of its node's GPUs, where JAX would give each task only one.

    An empty list stands for all that the task can see, and None leaves the choice to JAX.
    """
    get = environment.get
    counts = get("SLURM_STEP_TASKS_PER_NODE") or get("SLURM_TASKS_PER_NODE", "")
    tasks = get("OMPI_COMM_WORLD_LOCAL_SIZE") or re.sub(r"\(x\d+\)$", "", counts)
    if not tasks and get("SLURM_NTASKS", "0") == (
        get("SLURM_STEP_NUM_NODES") or get("SLURM_NNODES")
    ):
        tasks = "1"
    if not tasks.isdecimal() or get("JAX_LOCAL_DEVICE_IDS"):
        return None
    visible = get("CUDA_VISIBLE_DEVICES")
    gpus = len(visible.split(",")) if visible else int(get("SLURM_GPUS_ON_NODE") or 0)
    rank = int(get("OMPI_COMM_WORLD_LOCAL_RANK") or get("SLURM_LOCALID") or 0)
    is_bound = bool(visible) and (gpus < int(tasks) or bool(get("SLURM_GPUS_PER_TASK")))
    if is_bound or tasks == "1":
        return list(range(gpus))
    share = gpus // int(tasks)
    return list(range(rank * share, (rank + 1) * share)) or None


def join_cluster(
    coordinator: str | None, num_processes: int | None, process_id: int | None, detect: bool
) -> None:
    """Joins other processes, but only on request: detection may ask a cloud's metadata server."""
    given = [value is not None for value in (coordinator, num_processes, process_id)]
    if not (detect or any(given)) or jax.distributed.is_initialized():
        return
    if not detect and not all(given):
        raise ZooError(
            "Give --coordinator=HOST:PORT, --num_processes and --process_id together, "
            "or --distributed to take them from the cluster."
        )
    method = None if detect else "deactivate"
    # It would take SIGTERM for itself, and nothing would stop the process before the first step.
    jax.config.update("jax_enable_preemption_service", False)
    try:
        gpus = own_gpus(os.environ) if detect else None
        jax.distributed.initialize(
            coordinator, num_processes, process_id, gpus, cluster_detection_method=method
        )
    except (ValueError, RuntimeError) as error:
        raise ZooError(f"Cannot join the other processes: {error}") from None
