"""What the studies that show pictures to finished networks have in common."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from zoo.api.network import Network
from zoo.config import DataConfig
from zoo.data.builtin.imagenet import imagenet_classes
from zoo.data.dataset import Examples
from zoo.data.preprocessing import Preprocessing
from zoo.data.sources import open_dataset
from zoo.data.templates import prompts_for
from zoo.evaluation.classes import match_classes
from zoo.files import replacing
from zoo.studies.workspace import Workspace, fingerprint_of

# Every network is shown the same pictures, and fits them to its own input.
CANVAS = Preprocessing(shape=(224, 224, 3), mean=(0.0,), std=(1.0,), interpolation="bicubic")


def open_pictures(spec: str, config: DataConfig) -> tuple[Examples, Sequence[str]]:
    """A dataset's held-out split, or all of it if it has none, and its classes."""
    dataset = open_dataset(spec, config.model_copy(update={"holdout": 0.0}))
    split = next((name for name in ("test", "val") if name in dataset.splits), "all")
    return dataset.select(split), dataset.classes or ()


class Viewer:
    """A network whose answers to pictures are kept in a study's workspace."""

    def __init__(self, network: Network, workspace: Workspace) -> None:
        self.network, self.workspace = network, workspace
        self.reads_text = network.description.tokenizer is not None
        own = network.description.classes, network.description.class_aliases
        self.classes, self._aliases = (own[0], own[1]) if own[0] else imagenet_classes()
        self._embedded = functools.cache(network.encode_text)

    @functools.cached_property
    def fingerprint(self) -> str:
        return fingerprint_of(self.network)

    def remember(
        self, label: str, examples: Examples, details: Any, compute: Callable[[], np.ndarray]
    ) -> np.ndarray:
        """`details` is JSON for whatever decides the array, besides the weights and pictures."""
        pictures = examples.store.digest(examples.rows).hex()
        path = self.workspace.path(label, [self.fingerprint, pictures, details], ".npy")
        if not path.exists():
            with replacing(path) as draft:
                np.save(draft, compute())
        return np.load(path)

    def places(self, names: Sequence[str]) -> np.ndarray:
        """Each name's index among `classes`, or -1."""
        return match_classes(names, self.classes, self._aliases)

    def guesses(
        self, examples: Examples, template: str, classes: Sequence[str] | None = None
    ) -> np.ndarray:
        """The index of each picture's top class. A dual encoder guesses zero-shot."""
        prompts = tuple(prompt for [prompt] in prompts_for(classes or self.classes, [template]))

        def compute() -> np.ndarray:
            harness = self.network.harness()
            scores = harness.runner.embeddings(harness.variables, examples)
            return (scores @ self._embedded(prompts).T if self.reads_text else scores).argmax(1)

        return self.remember("guesses", examples, self.reads_text and prompts, compute)

    def truth(self, examples: Examples, classes: Sequence[str]) -> np.ndarray | None:
        """The labels as indices of `self.classes`, or None unless it knows them all."""
        if examples.labels is None:
            return None
        labels = self.places(classes)[examples.labels]
        return labels if labels.min() >= 0 else None
