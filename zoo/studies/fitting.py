"""Trains a study's many small networks with the one trainer, without a run folder each."""

import math
from collections.abc import Iterator
from typing import Any

import jax

from zoo import recipes, sharding
from zoo.api import resolving, starting
from zoo.api.assembling import Assembly
from zoo.api.network import Network
from zoo.checkpoints.description import Weights
from zoo.data.dataset import Dataset
from zoo.errors import ZooError
from zoo.progress import progress_bar
from zoo.training.trainer import History, Trainer


def assemble(
    settings: dict[str, Any], dataset: Dataset, weights: Weights | None = None
) -> Assembly:
    """`settings` are recipe keys, dotted or nested, over the model's built-in recipe."""
    recipe = resolving.resolve(recipes.from_settings(settings)).recipe
    return Assembly(recipe, dataset, weights or starting.fresh_weights(recipe, dataset))


def stretches(trainer: Trainer, count: int, label: str) -> Iterator[History]:
    """Trains in `count` equal stretches, and yields the history of each."""
    stops = sorted({math.ceil(trainer.steps * part / count) for part in range(1, count + 1)})
    with progress_bar(trainer.steps, label, " steps") as bar, trainer.running() as advance:
        for stop in stops:
            history = advance(stop - trainer.step)
            if not all(map(math.isfinite, history["loss"])):
                raise ZooError(f"Training diverged by step {stop} ({label}). Lower its rate.")
            bar.update(len(history["loss"]))
            yield history


def train(trainer: Trainer, label: str) -> History:
    """Trains to the end, and returns the history of the last tenth."""
    *_, last = stretches(trainer, 10, label)
    return last


def network_of(assembly: Assembly) -> Network:
    """The current weights, ready to use."""
    variables = sharding.to_host(assembly.trainer.variables)
    return Network(Weights(assembly.description, variables), assembly.recipe.model)


def fit(settings: dict[str, Any], dataset: Dataset, weights: Weights | None = None) -> Network:
    """Trains on the dataset's `train` split, from fresh weights unless some are given."""
    assembly = assemble(settings, dataset, weights)
    train(assembly.trainer, assembly.recipe.model)
    return network_of(assembly)


def parameter_count(network: Network) -> int:
    return sum(leaf.size for leaf in jax.tree.leaves(network.variables["params"]))
