"""Keeps the finished parts of a long study in its folder, so that the same command resumes it."""

import dataclasses
import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np

from zoo.api.network import Network
from zoo.reports.tables import write_json

ResultT = TypeVar("ResultT")


def fingerprint_of(network: Network) -> str:
    """A run may have trained on since, so its name does not say what the weights are."""
    digest = hashlib.sha256(network.description.preprocessing.model_dump_json().encode())
    for leaf in jax.tree.leaves(network.variables):
        digest.update(np.ascontiguousarray(leaf).data)
    return digest.hexdigest()


@dataclasses.dataclass(frozen=True)
class Workspace:
    folder: Path

    def path(self, label: str, depends_on: Any, suffix: str) -> Path:
        """A file of its own for a part. `depends_on` is JSON for all that decides its contents."""
        digest = hashlib.sha256(json.dumps(depends_on, sort_keys=True).encode()).hexdigest()
        return self.folder / "parts" / f"{label}-{digest[:16]}{suffix}"

    def remember(self, label: str, depends_on: Any, compute: Callable[[], ResultT]) -> ResultT:
        """The part's result as JSON gives it back, computed only if it is not there yet."""
        path = self.path(label, depends_on, ".json")
        if not path.exists():
            write_json(path, compute())
        return json.loads(path.read_text(encoding="utf-8"))
