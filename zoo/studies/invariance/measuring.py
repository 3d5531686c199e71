"""Trains each network on each amount of data, and compares the outcomes."""

import dataclasses
import functools
import math
from typing import Any

import numpy as np

from zoo import recipes
from zoo.api import resolving, starting
from zoo.api.assembling import Assembly
from zoo.config import Recipe
from zoo.data.dataset import Dataset, Examples
from zoo.data.sources import ARRAYS
from zoo.evaluation.classification import wilson_interval
from zoo.studies import fitting
from zoo.studies.invariance.settings import ARCHITECTURES, BASELINE
from zoo.studies.invariance.tasks import Task
from zoo.studies.workspace import Workspace

GAZES = ("theta", "fixations")  # The activations that say where a network looked.
SHOWN = 6
ENOUGH = 0.9  # The share of more data's gain that counts as doing without it.

Run = dict[str, Any]


def shown_examples(task: Task) -> Examples:
    hardest = list(task.conditions.values())[-1]
    return hardest.take(np.arange(min(SHOWN, len(hardest))))


def _trained(task: Task, recipe: Recipe) -> dict[str, Run]:
    """Every amount of data starts from the same weights and takes the same number of steps."""
    weights = starting.fresh_weights(recipe, list(task.training.values())[-1])
    runs: dict[str, Run] = {}
    for amount, dataset in task.training.items():
        assembly = Assembly(recipe, dataset, weights)
        last = fitting.train(assembly.trainer, f"{recipe.model}, {task.title}, {amount}")
        network = fitting.network_of(assembly)
        harness = network.harness()
        gazes = [] if runs else [name for name in GAZES if name in network.layers]
        runs[amount] = {
            "parameters": fitting.parameter_count(network),
            "training_accuracy": float(last["accuracy"].mean()),
            "accuracy": [
                harness.score("classify", examples, dataset.classes or (), ()).headline
                for examples in task.conditions.values()
            ],
            "gaze": network.activations(shown_examples(task), gazes) if gazes else {},
        }
    return runs


def measure(task: Task, seed: int, workspace: Workspace) -> dict[str, dict[str, Run]]:
    """One replicate, by model and then by amount of data."""
    scored = Dataset("scored", None, {str(key): each for key, each in task.conditions.items()})
    data = [list(task.training), [each.fingerprint for each in (*task.training.values(), scored)]]
    runs = {}
    for model in task.models:
        asked = {"model": model, "dataset": ARRAYS, "seed": seed, **task.recipe}
        asked["architecture"] = ARCHITECTURES.get(model, {})
        recipe = resolving.resolve(recipes.from_settings(asked)).recipe
        runs[model] = workspace.remember(
            model, [recipe.model_dump(mode="json"), data], functools.partial(_trained, task, recipe)
        )
    return runs


@dataclasses.dataclass(frozen=True)
class Outcome:
    """A task's replicates together. Verdicts are on its hardest condition."""

    task: Task  # The first replicate's.
    replicates: list[dict[str, dict[str, Run]]]

    def summary(self, model: str, amount: str) -> dict[str, Any]:
        runs = [each[model][amount] for each in self.replicates]
        accuracy = np.array([run["accuracy"] for run in runs])
        hardest, trials = accuracy[:, -1].mean(), len(list(self.task.conditions.values())[-1])
        return {
            "parameters": runs[0]["parameters"],
            "training_accuracy": float(np.mean([run["training_accuracy"] for run in runs])),
            "accuracy": dict(zip(map(str, self.task.conditions), accuracy.mean(0), strict=True)),
            "hardest": hardest,
            # One replicate's trials, since the digits are the same in all of them.
            "hardest_ci95": wilson_interval(round(hardest * trials), trials),
            "hardest_by_replicate": accuracy[:, -1].tolist(),
        }

    def results(self) -> dict[str, Any]:
        amounts, rivals = list(self.task.training), self.task.models[1:]
        networks = {
            model: {amount: self.summary(model, amount) for amount in amounts}
            for model in self.task.models
        }
        least, most = networks[BASELINE][amounts[0]], networks[BASELINE][amounts[-1]]
        verdicts = {model: verdict(networks[model][amounts[0]], least, most) for model in rivals}
        return {"networks": networks, "more_data_helps": beats(most, least), "verdicts": verdicts}


def beats(one: dict[str, Any], other: dict[str, Any]) -> bool:
    """The difference's 95% interval (Newcombe, 1998) is above 0, and every replicate agrees."""
    below = one["hardest"] - one["hardest_ci95"][0]
    above = other["hardest_ci95"][1] - other["hardest"]
    pairs = zip(one["hardest_by_replicate"], other["hardest_by_replicate"], strict=True)
    clear = one["hardest"] - other["hardest"] > math.hypot(below, above)
    return clear and all(a > b for a, b in pairs)


def verdict(rival: dict[str, Any], least: dict[str, Any], most: dict[str, Any]) -> str:
    """Sets a rival with the least data against the baseline with the least and with the most."""
    if not beats(rival, least):
        return "worse" if beats(least, rival) else "no clear difference"
    gain = rival["hardest"] - least["hardest"]
    enough = beats(most, least) and gain >= ENOUGH * (most["hardest"] - least["hardest"])
    return "as good as more data" if enough else "better"
