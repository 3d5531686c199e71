"""Remembers what checking found out about image files, so that a resume need not look again."""

import json
import os
import threading
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from zoo import cache

SECONDS_BETWEEN_SAVES = 30  # A long check then gets further after each pre-emption.

Stamp = tuple[str, str] | None  # A file's path, and a text that changes when the file does.


class Facts(NamedTuple):
    digest: str  # Of the file's bytes.
    key: int  # Of its pixels.
    shape: tuple[int, ...] | None  # (height, width, channels) as displayed, if it is readable.
    deep: bool = False  # It has more than 8 bits.
    peak: tuple[float, bool] | None = None  # On an open scale: the largest value; is it integer?
    problem: str | None = None


class Survey:
    """One cache file for the folder that holds a set of images. Losing it costs only time."""

    def __init__(self, stamps: Sequence[Stamp]):
        paths = [stamp[0] for stamp in stamps if stamp] or [""]
        folder = os.path.commonpath([min(paths), max(paths)])
        self._key = cache.key_of(folder)
        entry = cache.load("surveys", self._key)
        self.known = json.loads(entry["files"].tobytes()) if entry else {}
        self._new: dict[str, tuple[object, ...]] = {}
        self._lock, self._saved_at = threading.Lock(), time.monotonic()

    def recall(self, stamp: Stamp) -> Facts | None:
        if stamp is None or stamp[0] not in self.known:
            return None
        version, digest, key, shape, deep, peak = self.known[stamp[0]]
        if version != stamp[1]:
            return None
        return Facts(digest, key, tuple(shape), deep, peak and tuple(peak))

    def remember(self, stamp: Stamp, facts: Facts) -> None:
        """Unreadable files are not remembered: the fault may have been the network's."""
        if stamp and facts.shape:
            with self._lock:
                self._new[stamp[0]] = (stamp[1], *facts[:-1])
                if time.monotonic() - self._saved_at > SECONDS_BETWEEN_SAVES:
                    self.save()

    def save(self) -> None:
        if self._new:
            text = json.dumps(self.known | self._new).encode()
            cache.store("surveys", self._key, files=np.frombuffer(text, np.uint8))
        self._saved_at = time.monotonic()
