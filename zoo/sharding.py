"""Where arrays live: batches split over the devices, weights copied to each or split too."""

import dataclasses
import logging
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from zoo.errors import ZooError

log = logging.getLogger(__name__)

SMALLEST_SHARDED = 2**14  # Splitting a smaller array costs more in traffic than it saves.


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
    try:
        jax.distributed.initialize(
            coordinator, num_processes, process_id, cluster_detection_method=method
        )
    except (ValueError, RuntimeError) as error:
        raise ZooError(f"Cannot join the other processes: {error}") from None
