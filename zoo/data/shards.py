"""Random access to the records of many shards, with few files open at a time."""

import functools
import struct
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from zoo import cache
from zoo.errors import ZooError

MOST_OPEN_SHARDS = 32  # For the whole process, whose limit on open files may be under 100.


def _damaged(path: Path, cause: object) -> ZooError:
    return ZooError(f"{path} is damaged ({cause}). Delete {path.parent}, and prepare it again.")


class _Shards:
    def __init__(self, paths: Sequence[Path], lengths: Sequence[int]):
        self.paths, self._starts = paths, np.cumsum([0, *lengths])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def _locate(self, index: int) -> tuple[int, int]:
        """A record's shard, and its place within it."""
        shard = int(self._starts.searchsorted(index, "right")) - 1
        return shard, int(index - self._starts[shard])


class TFRecords(_Shards):
    """TFDS's default format, which it reads only in order, and only with TensorFlow."""

    def __init__(self, paths: Sequence[Path]):
        key = cache.key_of([(path, path.stat().st_size, path.stat().st_ctime_ns) for path in paths])
        if (index := cache.load("records", key)) is None:
            spans = [np.array(list(self._spans(path)), np.int64).reshape(-1, 2) for path in paths]
            index = {"spans": np.concatenate(spans), "lengths": np.array(list(map(len, spans)))}
            cache.store("records", key, **index)
        super().__init__(paths, index["lengths"].tolist())
        self._places = index["spans"]

    @staticmethod
    def _spans(path: Path) -> Iterator[tuple[int, int]]:
        # A record is 8 bytes of length, 4 of checksum, the contents, and 4 more of checksum.
        start, size = 0, path.stat().st_size
        with path.open("rb") as file:
            while start + 16 <= size:
                file.seek(start)
                (length,) = struct.unpack("<Q", file.read(8))
                yield start + 12, min(length, size)
                start += length + 16
        if start != size:
            raise _damaged(path, "it is cut short")

    def __getitem__(self, index: int) -> bytes:
        start, length = self._places[index].tolist()
        with self.paths[self._locate(index)[0]].open("rb") as file:
            file.seek(start)
            return file.read(length)


class ArrayRecords(_Shards):
    """TFDS's own reader of this format keeps every shard open."""

    def __getitem__(self, index: int) -> bytes:
        shard, place = self._locate(index)
        path = self.paths[shard]
        reader, lock = _open_array_record(path, path.stat().st_ctime_ns)
        try:
            with lock:
                return reader.read([place])[0]
        except (RuntimeError, IndexError) as error:
            path.open("rb").close()  # The system's own error, if that is the cause.
            raise _damaged(path, str(error).partition(";")[0][:200]) from None


@functools.lru_cache(MOST_OPEN_SHARDS)
def _open_array_record(path: Path, version: int) -> tuple[Any, threading.Lock]:
    """A reader closes its file when the last reference to it goes."""
    from array_record.python.array_record_module import ArrayRecordReader

    options = "readahead_buffer_size:0,max_parallelism:0"
    reader = ArrayRecordReader(str(path), options, file_reader_buffer_size=32768)
    if not reader.ok():
        path.open("rb").close()
        raise _damaged(path, "it has no index of its records")
    return reader, threading.Lock()
