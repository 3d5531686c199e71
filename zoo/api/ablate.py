"""`zoo.ablate`: what a network's score loses without some of its units."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from zoo import recipes
from zoo.api.choosing import open_examples
from zoo.api.network import Network, as_network
from zoo.data.dataset import Examples
from zoo.data.sources import Spec
from zoo.data.templates import Templates
from zoo.errors import ZooError
from zoo.evaluation.harness import Harness, Scores, choose_task
from zoo.files import PathLike, guarded
from zoo.interpret.activations import shape_of, stream
from zoo.interpret.interventions import as_layer_values, with_replacement
from zoo.interpret.units import Units, unit_numbers
from zoo.progress import progress_bar

# From so many runs or files, keeping the layer's values repays two more compilations.
MANY_GROUPS, MANY_FILES = 4, 1000


@guarded
def ablate(
    checkpoint: Network | PathLike | None,
    layer: str,
    units: Units | None = None,
    dataset: Spec | None = None,
    *,
    value: ArrayLike | Literal["mean"] = 0.0,
    each: bool = False,
    split: str | None = None,
    limit: int | None = None,
    data_dir: PathLike | None = None,
    templates: Templates | None = None,
    set: recipes.Settings = (),
) -> Any:
    """Scores the held-out data `before` and `after` `units` take `value`, with the `change`.

    "mean" is each unit's mean over that data. With `each`, the units are replaced one at a time,
    and the result is a list.
    """
    network = as_network(checkpoint)
    harness = network.harness()
    shape = shape_of(harness, layer)
    chosen = unit_numbers(range(shape[-1]) if units is None else units, shape[-1], layer)
    examples, classes, name = open_examples(
        network, dataset, split, limit, data_dir, settings=set, held_out=True
    )
    task = choose_task(None, harness.runner.caller.dual, examples)
    if task != "zero_shot":
        recipes.refuse_flags(f"the task is {task}", templates=templates)
    prompts = network.templates(templates)
    replacement = _replacement(value, harness, examples, layer)
    groups = [[unit] for unit in chosen] if each else [chosen]
    much = len(groups) >= MANY_GROUPS or len(examples.names or ()) >= MANY_FILES
    values = as_layer_values(harness, examples, layer) if much else None

    def score(group: list[int]) -> dict[str, Any]:
        replaced = with_replacement(harness, layer, group, replacement, values is not None)
        return _figures(replaced.score(task, values or examples, classes or (), prompts))

    before = score([])  # By the same program, so that rounding never passes for an effect.

    def result(group: list[int]) -> dict[str, Any]:
        after = score(group)
        about = {"layer": layer, "units": group, "dataset": name, "examples": len(examples)}
        return about | {"before": before, "after": after, "change": _minus(after, before)}

    results = []
    with progress_bar(len(groups), "Silencing", " units") as bar:
        for group in groups:
            results.append(result(group))
            bar.update()
    return results if each else results[0]


def _replacement(value: Any, harness: Harness, examples: Examples, layer: str) -> np.ndarray:
    if isinstance(value, str) and value == "mean":
        batches = stream(harness, examples, [layer], "mean")
        value = sum(batch[layer].sum(axis=0, dtype=float) for batch in batches) / len(examples)
    shape = shape_of(harness, layer)
    try:  # A value for each example would be matched with the wrong rows of later batches.
        return np.broadcast_to(np.asarray(value, np.float32), (1, *shape))[0]
    except (TypeError, ValueError):
        raise ZooError(
            f'The value must be a number, "mean", or an array that broadcasts to {shape}, as '
            f"{layer} is for one example."
        ) from None


def _figures(scores: Scores) -> dict[str, Any]:
    if (guesses := scores.guesses) is None:
        return {name: value for name, value in scores.metrics.items() if "recall" in name}
    kept = ("accuracy", "top5_accuracy", "loss", "per_class_accuracy")
    losses = {
        guesses.classes[label]: float(guesses.losses[guesses.labels == label].mean(dtype=float))
        for label in np.unique(guesses.labels[guesses.labels < guesses.known])
    }
    return {name: scores.metrics[name] for name in kept} | {"per_class_loss": losses}


def _minus(after: Any, before: Any) -> Any:
    if isinstance(after, dict):
        return {name: _minus(after[name], before[name]) for name in after}
    return after - before
