"""Keeps compiled programs in the zoo's cache, so that a second process starts without compiling."""

import contextlib
from collections.abc import Iterator

import jax
import numpy as np
from jax._src import compilation_cache as jax_cache
from jax.experimental.compilation_cache import compilation_cache

from zoo import cache


class _Programs:
    """Stands in for JAX's own store, which writes in place and never replaces a damaged entry."""

    def __init__(self, path: str) -> None:
        from etils import epath

        self._path = epath.Path(path)  # On a GPU, JAX keeps its tuning results beside the programs.

    def get(self, key: str) -> bytes | None:
        entry = cache.load("compiled", cache.key_of(key))
        return entry["program"].tobytes() if entry else None

    def put(self, key: str, value: bytes) -> None:
        cache.store("compiled", cache.key_of(key), program=np.frombuffer(value, np.uint8))


def remember_compilations() -> None:
    """Leaves a cache that the user has set up, or turned off, as it is."""
    cache.trim()  # Also refuses a bad limit, which within JAX would be only a warning.
    if jax.config.values["jax_compilation_cache_dir"] is not None:
        return
    if cache.scratch_space()[0] is None and jax.default_backend() != "cpu":
        return  # XLA fails if it cannot write its tuning results.
    folder, usual = str(cache.folder() / "compiled"), jax_cache.get_file_cache
    jax.config.update("jax_compilation_cache_dir", folder)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
    # JAX has no public way to give it a store. A folder that the user sets later gets JAX's own.
    jax_cache.get_file_cache = lambda path: (  # type: ignore[assignment]
        (_Programs(path), path) if path == folder else usual(path)  # type: ignore[return-value]
    )


@contextlib.contextmanager
def nothing_remembered() -> Iterator[None]:
    """For timing a compilation. JAX reads the setting only once, until its cache is reset."""

    def use_cache(enabled: bool) -> None:
        jax.config.update("jax_enable_compilation_cache", enabled)
        compilation_cache.reset_cache()

    before = jax.config.values["jax_enable_compilation_cache"]
    use_cache(False)
    try:
        yield
    finally:
        use_cache(before)
