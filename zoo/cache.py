"""The one cache. It holds only what can be made again, so every failure here is just a miss.

An entry is a file `KIND/KEY.npz`, whose checksums catch damage. Those used longest ago are removed
once the cache is past its limit. No file with another kind of name is ever removed.
"""

import contextlib
import functools
import hashlib
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
import platformdirs

from zoo.drafts import drafting, remove_abandoned
from zoo.errors import ZooError
from zoo.files import local_path

Kind = Literal["checksums", "compiled", "features", "records", "search", "surveys", "words"]
DEFAULT_LIMIT_GIB = 10.0

_FOLDERS = (*get_args(Kind), "weights", "surveys-2")  # Nothing reads the last any more.
_ENTRY = re.compile(r"[0-9a-f]{32}\.\w+|.+-[0-9a-f]{64}-cache")
_sizes: dict[Path, int] = {}  # Each cache's size when it was last measured, plus later writes.


def folder() -> Path:
    """`ZOO_CACHE_DIR`, or the system's cache folder for the zoo."""
    return local_path(os.environ.get("ZOO_CACHE_DIR") or platformdirs.user_cache_dir("neural-zoo"))


def limit() -> int:
    """The most bytes that the entries may take: `ZOO_CACHE_LIMIT`, which is in GiB."""
    text = os.environ.get("ZOO_CACHE_LIMIT") or str(DEFAULT_LIMIT_GIB)
    if not re.fullmatch(r"\d*\.?\d+(e-?\d\d?)?", text):
        raise ZooError(f"ZOO_CACHE_LIMIT is a number of GiB, such as 10 or 0.5, not {text!r}.")
    return int(float(text) * 2**30)


def key_of(*details: Any) -> str:
    """A key for all that decides an entry: arrays by their contents, the rest by its `repr`."""
    digest = hashlib.sha256()
    for detail in details:
        if isinstance(detail, np.ndarray):
            digest.update(_bytes_of(detail))
        else:
            digest.update(ascii(detail).encode())
    return digest.hexdigest()[:32]


def checksums(arrays: Iterable[Any]) -> list[int]:
    """Stands for large weights in a key, several times faster than hashing them."""
    return [zlib.crc32(_bytes_of(each)) for each in arrays]


def _bytes_of(array: Any) -> memoryview:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def load(kind: Kind, key: str) -> dict[str, np.ndarray] | None:
    """An entry's arrays, or None if it is absent or damaged."""
    path = folder() / kind / f"{key}.npz"
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            arrays = dict(archive)
    except Exception:  # What a damaged archive raises depends on its bytes.
        return None
    mark_used(path)
    return arrays


def store(kind: Kind, key: str, **arrays: Any) -> None:
    """Writes or replaces an entry, if there is room and the folder can be written."""
    path = folder() / kind / f"{key}.npz"
    if sum(np.asarray(each).nbytes for each in arrays.values()) > limit():
        return
    with contextlib.suppress(OSError):
        # Private, as whoever can write a compiled program can run code.
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with drafting(path) as draft:
            np.savez(draft, **arrays)
        added(path)


def file_path(key: str, suffix: str) -> Path:
    """The place for a downloaded file: in the cache if that can be written, else temporary."""
    return (_writable(folder() / "weights") or _temporary_folder()) / f"{key}{suffix}"


def mark_used(path: Path) -> None:
    with contextlib.suppress(OSError):
        os.utime(path)


def added(path: Path) -> None:
    """Counts a new entry, and makes room for it."""
    if (root := folder()) in _sizes:
        _sizes[root] += path.stat().st_size
    trim(keep=path)


def trim(keep: Path | None = None) -> None:
    """Removes the entries used longest ago, while the cache is over its limit."""
    root, most = folder(), limit()
    if root in _sizes and _sizes[root] <= most:
        return
    entries = sorted(_entries(root))
    _sizes[root] = sum(size for _, size, _ in entries)
    for _, size, entry in entries:
        if _sizes[root] > most and entry != keep:
            with contextlib.suppress(OSError):
                entry.unlink()
                _sizes[root] -= size


def _entries(root: Path) -> Iterator[tuple[int, int, Path]]:
    for name in _FOLDERS:
        remove_abandoned(root / name)
        with contextlib.suppress(OSError), os.scandir(root / name) as listing:
            for entry in listing:
                with contextlib.suppress(OSError):  # Another process may have removed it.
                    if _ENTRY.fullmatch(entry.name):
                        status = entry.stat()
                        yield status.st_mtime_ns, status.st_size, Path(entry.path)


def scratch_space() -> tuple[Path | None, int]:
    """A folder for nameless temporary files, and its free bytes; None if there is none."""
    place = _writable(folder())
    return place, shutil.disk_usage(place).free if place else 0


def _writable(place: Path) -> Path | None:
    with contextlib.suppress(OSError):
        place.mkdir(parents=True, exist_ok=True)
        return place if os.access(place, os.W_OK) else None
    return None


def _temporary_folder() -> Path:
    return Path(_kept_until_exit().name)


@functools.cache
def _kept_until_exit() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="neural-zoo-")
