"""Labelled images as plain arrays, for studies that distort them or train their own modules."""

import dataclasses
from typing import Literal

import numpy as np
from pydantic import PositiveInt

from zoo.api.network import Network
from zoo.config import DataConfig, Section, Seed
from zoo.data.dataset import Dataset, Examples
from zoo.data.fitting import choose_preprocessing
from zoo.data.leaks import without_leaks, without_seen
from zoo.data.loading import load_all
from zoo.data.record import Record
from zoo.data.sources import DEFAULT_HOLDOUT, open_dataset
from zoo.errors import ZooError

LARGEST_SIDE = 32  # Larger image files are reduced to this.


class SampleSettings(Section):
    """The counts are upper limits. Choose a study's other settings with `split = "val"`."""

    dataset: str = "mnist"
    train_examples: PositiveInt = 60_000
    scored_examples: PositiveInt = 10_000
    split: Literal["test", "val"] = "test"
    seed: Seed = 0


@dataclasses.dataclass(frozen=True)
class Sample:
    images: np.ndarray  # uint8, [count, height, width, channels].
    labels: np.ndarray
    classes: tuple[str, ...]

    def showing(self, images: np.ndarray) -> "Sample":
        """The same labels for other images, which may be several whole copies of these."""
        return Sample(images, np.resize(self.labels, len(images)), self.classes)

    @property
    def examples(self) -> Examples:
        return Examples.from_array(self.images, self.labels)

    def as_training_set(self) -> Dataset:
        return Dataset("sample", self.classes, {"train": self.examples})

    @property
    def fingerprint(self) -> str:
        return self.as_training_set().fingerprint

    def accuracy_of(self, network: Network) -> float:
        return network.harness().score("classify", self.examples, self.classes, ()).headline


def draw_samples(settings: SampleSettings) -> tuple[Sample, Sample]:
    """The examples to train on, and those to score. Data without a test split gives its `val`."""
    holdout = DEFAULT_HOLDOUT if settings.split == "val" else None
    dataset = without_leaks(open_dataset(settings.dataset, DataConfig(holdout=holdout)))
    if dataset.doubt:
        raise ZooError(dataset.doubt)
    dataset = without_seen(dataset, Record().after(dataset))
    train = dataset.select("train")
    preprocessing = choose_preprocessing(train, DataConfig(), LARGEST_SIDE)

    def drawn(examples: Examples, most: int) -> Sample:
        chosen = examples.take(np.random.default_rng(0).permutation(len(examples))[:most])
        if chosen.labels is None or not dataset.classes or not preprocessing.takes_pixels:
            raise ZooError(f"This study needs labelled images, which {dataset.name} does not hold.")
        images = load_all(chosen, preprocessing).round().clip(0, 255).astype(np.uint8)
        return Sample(images, chosen.labels, dataset.classes)

    scored = dataset.select(settings.split if settings.split in dataset.splits else "val")
    return drawn(train, settings.train_examples), drawn(scored, settings.scored_examples)
