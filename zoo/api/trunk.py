"""Computes a frozen trunk's features once, so that they can stand in for the images."""

import dataclasses
import hashlib
import itertools
import json
import math
import time
from collections.abc import Iterator

import jax
import numpy as np
from flax.traverse_util import flatten_dict

from zoo import cache
from zoo.checkpoints.description import Weights
from zoo.config import AugmentConfig, Recipe
from zoo.data.dataset import Dataset, Examples
from zoo.errors import get_logger
from zoo.evaluation.runner import Runner, joined
from zoo.models import registry
from zoo.models.calling import Caller, Variables, layer_names
from zoo.training.freezing import Freezing
from zoo.training.trainer import freezing_for

log = get_logger(__name__)

MOST_CACHED_BYTES = 2**30
BATCHES_A_PART = 64
SECONDS_WORTH_KEEPING = 3.0


def past_frozen_trunk(
    recipe: Recipe, dataset: Dataset, weights: Weights, runner: Runner
) -> tuple[Caller, dict[str, Examples]]:
    """A caller that starts at the features, and those features, if nothing changes the trunk's
    input and they are small. Otherwise the whole caller and the images."""
    caller, variables = runner.caller, weights.variables
    if (
        not recipe.freeze
        or recipe.augment != AugmentConfig()
        or not registry.uses_own_layers(recipe.model, caller.module)
    ):
        return caller, dataset.splits
    shapes, freezing = runner.activation_shapes(variables), freezing_for(recipe, variables)
    entry = freezing.trunk_end(layer_names(shapes))
    count = sum(map(len, dataset.splits.values()))
    if entry is None or 4 * count * math.prod(shapes[entry]) > MOST_CACHED_BYTES:
        return caller, dataset.splits
    cached = dataclasses.replace(caller, entry=entry, entry_shape=shapes[entry])
    if _needs_images(cached, variables):
        return caller, dataset.splits
    log.info("Computing the frozen layers up to %s once.", entry)
    identity = _identity(runner, weights, freezing, entry)
    trunk = _Trunk(runner, runner.placement.put(variables), entry, identity)
    return cached, {
        name: examples.with_inputs(trunk.features(examples))
        for name, examples in dataset.splits.items()
    }


def _needs_images(cached: Caller, variables: Variables) -> bool:
    """Whether the outputs or a sown loss reach around the entry, to the images that are NaN."""

    def train_once(variables: Variables, features: jax.Array) -> object:
        return cached.train_images(variables, features, jax.random.key(0), np.zeros(1, int))[:2]

    found = jax.jit(train_once)(variables, np.ones((1, *cached.entry_shape), np.float32))
    return any(np.isnan(each).any() for each in jax.tree.leaves(found))


def _identity(runner: Runner, weights: Weights, freezing: Freezing, entry: str) -> bytes:
    """All that decides the features, besides the images. Training changes none of it."""
    devices = [device.device_kind for device in runner.placement.devices]
    network = weights.description.model_dump(include={"model", "architecture", "preprocessing"})
    products = runner.caller.precision, jax.config.values["jax_default_matmul_precision"]
    settings = json.dumps([network, entry, products, devices, jax.__version__], sort_keys=True)
    digest = hashlib.sha256(settings.encode())
    for (collection, *path), leaf in sorted(flatten_dict(weights.variables).items()):
        own = tuple(path)
        if own in freezing.frozen if collection == "params" else freezing.covers(own[:-1]):
            digest.update(np.ascontiguousarray(leaf).data)
    return digest.digest()


@dataclasses.dataclass(frozen=True)
class _Trunk:
    """Slow parts are kept in the cache folder, so that a run stopped before step 1 gets further."""

    runner: Runner
    variables: Variables
    entry: str
    identity: bytes

    def features(self, examples: Examples) -> np.ndarray:
        count = len(examples)
        size = BATCHES_A_PART * self.runner.batch_size(count)
        # The last part takes the remainder, so that all have one batch size.
        edges = [*range(0, max(count - size, 0) + 1, size), count]

        def parts() -> Iterator[dict[str, np.ndarray]]:
            for start, stop in itertools.pairwise(edges):
                yield {self.entry: self._part(examples.take(np.arange(start, stop)))}
                if stop < count:
                    log.info("%d of %d are done.", stop, count)

        return joined(parts(), count)[self.entry]

    def _part(self, examples: Examples) -> np.ndarray:
        key = cache.key_of(self.identity, examples.store.digest(examples.rows))
        alone = not self.runner.placement.spans_processes  # Several must all compute, or none.
        if alone and (kept := cache.load("features", key)):
            return kept["features"]
        started = time.monotonic()
        features = self.runner.activations(self.variables, examples, (self.entry,))[self.entry]
        if alone and time.monotonic() - started >= SECONDS_WORTH_KEEPING:
            cache.store("features", key, features=features)
        return features
