"""A frozen backbone's response to every display, computed once and kept on disk."""

import functools
import math
import os
from collections.abc import Iterator

import numpy as np

from zoo.api.network import as_network
from zoo.data.dataset import Dataset, Examples
from zoo.errors import get_logger, unknown
from zoo.studies.workspace import Workspace, fingerprint_of

log = get_logger(__name__)

DISPLAYS_A_PART = 512  # The most work that an interruption loses.


class Backbone:
    """A network up to `layer`, by default its last map, looking at displays of `size` pixels."""

    def __init__(self, checkpoint: str, size: int, layer: str | None) -> None:
        self.network = as_network(checkpoint).resized(size)
        harness = self.network.harness()
        shapes = harness.runner.activation_shapes(harness.variables)
        maps = [name for name in harness.layers if len(shapes[name]) > 1]
        self.layer = layer or (maps or harness.layers[:-1] or harness.layers or [""])[-1]
        if self.layer not in shapes:
            raise unknown("layer", self.layer, harness.layers)
        self.width = math.prod(shapes[self.layer])

    @functools.cached_property
    def identity(self) -> list[str]:
        """What decides its features, wherever its weights are kept."""
        return [self.layer, fingerprint_of(self.network)]

    def features(self, dataset: Dataset, workspace: Workspace) -> np.ndarray:
        """A float16 row for each of `dataset.select("all")`, mapped from its file."""
        examples, key = dataset.select("all"), [self.identity, dataset.fingerprint]
        path = workspace.path("features", key, ".npy")
        done = path.with_suffix(".done")  # A byte for each finished part.
        if not (path.exists() and done.exists()):
            path.parent.mkdir(parents=True, exist_ok=True)
            done.unlink(missing_ok=True)
            np.lib.format.open_memmap(path, "w+", np.float16, (len(examples), self.width))
            done.touch()
        count = done.stat().st_size * DISPLAYS_A_PART
        if count < len(examples):
            log.info("%s: computing the features", dataset.name)
            for batch in self._responses(examples.take(np.arange(count, len(examples)))):
                # Mapped anew for each batch, so that what is written leaves memory.
                stored = np.load(path, mmap_mode="r+")
                stored[count : count + len(batch)] = batch.reshape(len(batch), -1)
                stored.flush()
                count += len(batch)
                os.truncate(done, count // DISPLAYS_A_PART)
            os.truncate(done, math.ceil(count / DISPLAYS_A_PART))
        return np.load(path, mmap_mode="r")

    def _responses(self, examples: Examples) -> Iterator[np.ndarray]:
        harness = self.network.harness()
        for batch in harness.runner.activation_batches(harness.variables, examples, (self.layer,)):
            yield batch[self.layer]
