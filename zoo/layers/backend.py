"""Process settings for the programs whose speed matters."""

import ctypes
import functools
import os
import platform
from collections.abc import Callable
from typing import Any

import jax

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8  # From glibc's malloc.h.
_FEW_CORES = 8  # More threads than this could queue for one arena's lock.


def _set_allocator(option: int, value: int) -> None:
    """Sets an option of glibc's allocator, unless the user has configured it."""
    configured = any(name.startswith("MALLOC_") for name in os.environ)
    if platform.libc_ver()[0] == "glibc" and not configured:
        ctypes.CDLL(None).mallopt(option, value)


@functools.cache
def _keep_freed_memory() -> None:
    """XLA allocates a program's scratch space on every call, and fresh pages are slow to touch."""
    _set_allocator(_M_MMAP_MAX, 0)
    _set_allocator(_M_TRIM_THRESHOLD, 2**31 - 1)


# Only the main arena can keep a block of over 64 MiB. A thread picks its arena for life, so this
# has to come before XLA starts its threads.
if (os.cpu_count() or 1) <= _FEW_CORES:
    _set_allocator(_M_ARENA_MAX, 1)


def jit(fun: Callable[..., Any], **kwargs: Any) -> Any:
    """`jax.jit`, which also tunes the process for the CPU when the function is first traced."""

    @functools.wraps(fun)
    def traced(*args: Any, **keywords: Any) -> Any:
        if jax.default_backend() == "cpu":
            _keep_freed_memory()
        return fun(*args, **keywords)

    return jax.jit(traced, **kwargs)
