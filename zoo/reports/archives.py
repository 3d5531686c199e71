"""Writes an .npz file from batches, without holding its arrays."""

import contextlib
import math
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO

import numpy as np

from zoo.errors import ZooError
from zoo.files import replacing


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
        _require_room(draft.parent, sum(sizes.values()) + (sizes[rest[0]] if rest else 0))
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


def _require_room(folder: Path, size: int) -> None:
    if size > (free := shutil.disk_usage(folder).free):
        raise ZooError(
            f"Writing these activations takes {size / 2**30:,.1f} GiB, and {folder} has "
            f"{free / 2**30:,.1f} GiB free. Use --pool, fewer layers or another disk."
        )
