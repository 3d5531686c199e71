"""Remembers what checking found out about image files, so that a resume need not look again."""

import contextlib
import hashlib
import json
import os
import threading
import time
from collections.abc import Sequence
from typing import NamedTuple

from zoo.config import cache_dir
from zoo.errors import ZooError
from zoo.files import replacing

SECONDS_BETWEEN_SAVES = 30  # A long check then gets further after each pre-emption.

Stamp = tuple[str, str] | None  # A file's path, and a text that changes when the file does.


class Facts(NamedTuple):
    digest: str
    shape: tuple[int, ...] | None  # (height, width, channels) as displayed, if it is readable.
    deep: bool = False  # It has more than 8 bits.
    problem: str | None = None


class Survey:
    """One cache file for the folder that holds a set of images. Losing it costs only time."""

    def __init__(self, stamps: Sequence[Stamp]):
        paths = [stamp[0] for stamp in stamps if stamp] or [""]
        folder = os.path.commonpath([min(paths), max(paths)])
        name = hashlib.sha256(os.fsencode(folder)).hexdigest()[:32]
        self.path = cache_dir() / "surveys-2" / f"{name}.json"
        try:
            self.known = json.loads(self.path.read_bytes())
        except (OSError, ValueError):
            self.known = {}
        self._new: dict[str, tuple[object, ...]] = {}
        self._lock, self._saved_at = threading.Lock(), time.monotonic()

    def recall(self, stamp: Stamp) -> Facts | None:
        if stamp is None or stamp[0] not in self.known:
            return None
        version, digest, deep, *shape = self.known[stamp[0]]
        return Facts(digest, tuple(shape), deep) if version == stamp[1] else None

    def remember(self, stamp: Stamp, facts: Facts) -> None:
        """Unreadable files are not remembered: the fault may have been the network's."""
        if stamp and facts.shape:
            with self._lock:
                self._new[stamp[0]] = (stamp[1], facts.digest, facts.deep, *facts.shape)
                if time.monotonic() - self._saved_at > SECONDS_BETWEEN_SAVES:
                    self.save()

    def save(self) -> None:
        if self._new:
            with contextlib.suppress(ZooError), replacing(self.path) as draft:
                draft.write_text(json.dumps(self.known | self._new), encoding="ascii")
        self._saved_at = time.monotonic()
