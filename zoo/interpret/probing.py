"""Linear probes of many layers, from shared passes over the images."""

import dataclasses
import math
from collections.abc import Iterator, Sequence

import numpy as np

from zoo.data.dataset import Examples
from zoo.evaluation.harness import Harness, Scores
from zoo.evaluation.probe import Probe, fit_probe
from zoo.evaluation.runner import joined
from zoo.interpret.activations import row_shapes, stream
from zoo.memory import require_memory
from zoo.models.calling import Pooling

VALUES_A_PASS = 2**28  # Of the shots' features, or of the scored examples' logits: 1 GiB.
OUTPUTS = ""  # Stands for a layer where a model names none, and for a dual encoder's embedding.


@dataclasses.dataclass(frozen=True)
class Probes:
    harness: Harness
    by_layer: dict[str, Probe]
    classes: Sequence[str]
    pool: Pooling | None
    learnt_from: int  # Examples.

    def scores(self, examples: Examples) -> dict[str, Scores]:
        """Each batch's features are read out as they come, and never held."""
        assert examples.labels is not None
        scores = {}
        for group in _groups(dict.fromkeys(self.by_layer, len(examples) * len(self.classes))):
            batches = (
                {layer: self.by_layer[layer](values) for layer, values in batch.items()}
                for batch in _features(self.harness, examples, group, self.pool)
            )
            for layer, logits in joined(batches, len(examples)).items():
                scores[layer] = self.harness.compare(
                    iter([logits]), examples, examples.labels, self.classes
                )
                scores[layer].metrics["probe_examples"] = self.learnt_from
        return scores


def usual_layer(harness: Harness) -> str:
    """The layer before the logits, or a dual encoder's embedding."""
    return OUTPUTS if harness.runner.caller.dual or len(harness.layers) < 2 else harness.layers[-2]


def fit_probes(
    harness: Harness,
    shots: Examples,
    classes: Sequence[str],
    layers: Sequence[str],
    pool: Pooling | None = None,
) -> Probes:
    """Fits every layer to the same few examples of each class."""
    labels = np.asarray(shots.labels)
    shapes = {OUTPUTS: ()} if [*layers] == [OUTPUTS] else row_shapes(harness, layers, pool)
    sizes = {layer: len(shots) * math.prod(shape) for layer, shape in shapes.items()}
    # Fitting holds up to three copies beside the features.
    remedy = "Take fewer shots or a later layer, or pool it with zoo.probe."
    require_memory(16 * max(sizes.values()), "Fitting this probe", remedy)
    fitted: dict[str, Probe] = {}
    for group in _groups(sizes):
        features = joined(_features(harness, shots, group, pool), len(shots))
        fitted |= {layer: fit_probe(features.pop(layer), labels, len(classes)) for layer in group}
    return Probes(harness, fitted, classes, pool, len(shots))


def _features(
    harness: Harness, examples: Examples, layers: list[str], pool: Pooling | None
) -> Iterator[dict[str, np.ndarray]]:
    if layers == [OUTPUTS]:
        outputs = harness.runner.outputs(harness.variables, examples, harness.batch_size)
        return ({OUTPUTS: values} for values in outputs)
    batches = stream(harness, examples, layers, pool)
    return ({name: x.reshape(len(x), -1) for name, x in batch.items()} for batch in batches)


def _groups(sizes: dict[str, int]) -> list[list[str]]:
    """Neighbouring layers that fit in memory together."""
    groups: list[list[str]] = []
    for layer, size in sizes.items():
        if not groups or size + sum(sizes[each] for each in groups[-1]) > VALUES_A_PASS:
            groups.append([])
        groups[-1].append(layer)
    return groups
