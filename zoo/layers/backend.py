"""Process settings for the programs whose speed matters."""

import ctypes
import functools
import os
import platform
from collections.abc import Callable
from typing import Any

import jax

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # From glibc's malloc.h.


@functools.cache
def _keep_freed_memory() -> None:
    """Has glibc reuse freed memory, unless the user has configured its allocator.

    XLA allocates a program's scratch space on every call. By default glibc maps fresh pages each
    time, and faulting them in can take longer than the arithmetic.
    """
    configured = any(name.startswith("MALLOC_") for name in os.environ)
    if platform.libc_ver()[0] == "glibc" and not configured:
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def jit(fun: Callable[..., Any], **kwargs: Any) -> Any:
    """`jax.jit`, which also tunes the process for the CPU when the function is first traced."""

    @functools.wraps(fun)
    def traced(*args: Any, **keywords: Any) -> Any:
        if jax.default_backend() == "cpu":
            _keep_freed_memory()
        return fun(*args, **keywords)

    return jax.jit(traced, **kwargs)
