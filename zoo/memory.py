"""How much memory a job may take. Past that, a process is killed and gets no error."""

import contextlib
from pathlib import Path

import psutil

from zoo.errors import ZooError

CONTAINER_LIMITS = (
    Path("/sys/fs/cgroup/memory.max"),
    Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
)


def free_memory() -> int:
    """The host's, or less in a container, of whose limit psutil knows nothing."""
    free = psutil.virtual_memory().available
    for file in CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):  # No such file, or it says "max".
            return min(free, int(file.read_text()) - psutil.Process().memory_info().rss)
    return free


class TooLarge(ZooError):
    """The job was refused before it allocated anything."""


def require_memory(size: float, subject: str, remedy: str, free: int | None = None) -> None:
    """Refuses `size` bytes if they exceed what is `free`, by default on the host."""
    if size > (free := free_memory() if free is None else free):
        raise TooLarge(
            f"{subject} takes {size / 2**30:,.1f} GiB of memory, and {free / 2**30:,.1f} GiB is "
            f"free. {remedy}"
        )
