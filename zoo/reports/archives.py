"""NumPy's files for arrays larger than memory: written in parts, and read by mapping."""

import contextlib
import math
import shutil
import struct
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO

import numpy as np

from zoo.errors import ZooError
from zoo.files import PathLike, local_path, replacing

# A zip member's own header, which ends with the lengths of the two fields that follow it.
_MEMBER_HEADER = struct.Struct("<26xHH")


def write_batches(
    path: Path,
    batches: Iterable[Mapping[str, np.ndarray]],
    shapes: Mapping[str, tuple[int, ...]],
    others: Mapping[str, np.ndarray],
) -> None:
    """The batches are the rows of float32 arrays of `shapes`; `others` are written as they are.

    A zip file takes one member at a time, so all but the largest wait in files beside it.
    """
    sizes = {name: 4 * math.prod(shape) for name, shape in shapes.items()}
    largest, *rest = sorted(sizes, key=sizes.__getitem__, reverse=True)
    with replacing(path) as draft, contextlib.ExitStack() as stack:
        size = sum(sizes.values()) + (sizes[rest[0]] if rest else 0)
        _require_room(draft, size, "Use --pool, fewer layers or another disk.")
        archive = stack.enter_context(zipfile.ZipFile(draft, "w"))

        def member(name: str) -> IO[bytes]:
            return archive.open(f"{name}.npy", "w", force_zip64=True)

        for name, values in others.items():
            with member(name) as file:
                np.lib.format.write_array(file, values, allow_pickle=False)
        waiting = {n: stack.enter_context(tempfile.TemporaryFile(dir=draft.parent)) for n in rest}
        with member(largest) as file:
            _write_rows({largest: file, **waiting}, batches, shapes)
        for name, spilled in waiting.items():
            with spilled, member(name) as file:
                spilled.seek(0)
                shutil.copyfileobj(spilled, file, 2**20)


def _write_rows(
    files: Mapping[str, IO[bytes]],
    batches: Iterable[Mapping[str, np.ndarray]],
    shapes: Mapping[str, tuple[int, ...]],
) -> None:
    for name, file in files.items():
        header = {"descr": "<f4", "fortran_order": False, "shape": shapes[name]}
        np.lib.format.write_array_header_1_0(file, header)
    for batch in batches:
        for name, file in files.items():
            file.write(np.ascontiguousarray(batch[name], "<f4").data)


@contextlib.contextmanager
def filling(path: PathLike, shape: tuple[int, ...]) -> Iterator[np.ndarray]:
    """A float32 array that lies in an .npy file, which appears once it is whole."""
    with replacing(path) as draft:
        _require_room(draft, 4 * math.prod(shape), "Name a file on another disk.")
        array = np.lib.format.open_memmap(draft, "w+", np.float32, shape)
        yield array
        array.flush()


def _require_room(draft: Path, size: int, remedy: str) -> None:
    if size > (free := shutil.disk_usage(draft).free):
        raise ZooError(
            f"Writing {draft.name} takes {size / 2**30:,.1f} GiB, and its disk has "
            f"{free / 2**30:,.1f} GiB free. {remedy}"
        )


def read_features(path: PathLike) -> dict[str, np.ndarray]:
    """The arrays of `zoo extract`'s file, read-only. Only the parts that are used are read.

    `numpy.load` ignores `mmap_mode` for an .npz file, and reads a whole array at a time.
    """
    try:
        with local_path(path).open("rb") as file, zipfile.ZipFile(file) as archive:
            return {x.filename.removesuffix(".npy"): _mapped(file, x) for x in archive.infolist()}
    except OSError as error:
        raise ZooError(f"Cannot read {path}: {error.strerror}. Name an .npz file.") from None
    except ZooError:
        raise
    except (ValueError, struct.error, zipfile.BadZipFile) as error:
        raise ZooError(
            f"{path} is not a whole, uncompressed .npz file, as `zoo extract` writes: {error}."
        ) from None


def _mapped(file: IO[bytes], member: zipfile.ZipInfo) -> np.ndarray:
    if member.compress_type != zipfile.ZIP_STORED:
        raise ValueError(f"{member.filename} is compressed, and needs numpy.load")
    file.seek(member.header_offset)
    start = file.seek(sum(_MEMBER_HEADER.unpack(file.read(_MEMBER_HEADER.size))), 1)
    np.lib.format.read_magic(file)
    shape, fortran, dtype = np.lib.format.read_array_header_1_0(file)
    offset = file.tell()
    if dtype.hasobject or offset + dtype.itemsize * math.prod(shape) != start + member.file_size:
        raise ValueError(f"{member.filename} is not a plain array")
    return np.asarray(np.memmap(file, dtype, "r", offset, shape, "F" if fortran else "C"))
