"""A frozen backbone's response to every display, computed once and kept on disk."""

import functools
import math

import numpy as np

from zoo.api.network import Network, load
from zoo.checkpoints.description import Weights
from zoo.checkpoints.fit import check_fit
from zoo.data.dataset import Dataset, Examples
from zoo.errors import unknown
from zoo.progress import progress_bar
from zoo.studies.workspace import Workspace, fingerprint_of

DISPLAYS_A_PART = 512  # The most work that an interruption loses.


class Backbone:
    """A network up to `layer`, by default its last map, looking at displays of `size` pixels."""

    def __init__(self, checkpoint: str, size: int, layer: str | None) -> None:
        whole = load(checkpoint)
        preprocessing = whole.description.preprocessing
        shape = (size, size, preprocessing.shape[-1])
        resized = {"preprocessing": preprocessing.model_copy(update={"shape": shape})}
        weights = Weights(whole.description.model_copy(update=resized), whole.variables)
        check_fit(whole.module, weights, checkpoint, f"Use image_size={preprocessing.shape[0]}.")
        self.network = Network(weights, checkpoint)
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
        first = min(done.stat().st_size * DISPLAYS_A_PART, len(examples))
        with progress_bar(len(examples), dataset.name, " displays", first) as bar:
            for start in range(first, len(examples), DISPLAYS_A_PART):
                rows = np.arange(start, min(start + DISPLAYS_A_PART, len(examples)))
                stored = np.load(path, mmap_mode="r+")
                stored[rows] = self._respond(examples.take(rows))
                stored.flush()
                with done.open("ab") as marks:
                    marks.write(b".")
                bar.update(len(rows))
        return np.load(path, mmap_mode="r")

    def _respond(self, examples: Examples) -> np.ndarray:
        values = self.network.activations(examples, self.layer)[self.layer]
        return values.reshape(len(examples), -1)
