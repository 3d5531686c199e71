"""Keeps compiled programs on disk, so that a second process starts without compiling."""

import contextlib

import jax

from zoo.config import cache_dir


def remember_compilations() -> None:
    """Leaves a cache that the user has set up, or turned off, as it is."""
    if jax.config.values["jax_compilation_cache_dir"] is not None:
        return
    folder = cache_dir() / "compiled"
    with contextlib.suppress(OSError):  # A read-only home costs only the speed.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
