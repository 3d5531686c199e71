"""Named activations for many examples: a row an example, in order, channels last."""

from collections.abc import Iterator, Sequence
from typing import get_args

import numpy as np

from zoo.data.dataset import Examples
from zoo.errors import ZooError, unknown
from zoo.evaluation.harness import Harness
from zoo.evaluation.runner import joined
from zoo.models.calling import Pooling


def shape_of(harness: Harness, layer: str) -> tuple[int, ...]:
    """One example's shape at `layer`, or the error that lists the layers."""
    shapes = harness.runner.activation_shapes(harness.variables)
    if not shapes:
        raise ZooError(
            f"{harness.description.model} names no activations. Give its `__call__` a `tap` "
            "argument, and pass values through zoo.layers.tapped."
        )
    if layer not in shapes:
        raise unknown("layer", str(layer), harness.layers)
    return shapes[layer]


def before_nonlinearity(harness: Harness, layer: str) -> str:
    """`LAYER.pre` where the model has it. Only there can a unit be inhibited."""
    shape_of(harness, layer)
    shapes = harness.runner.activation_shapes(harness.variables)
    return f"{layer}.pre" if f"{layer}.pre" in shapes else layer


def stream(
    harness: Harness,
    examples: Examples,
    layers: Sequence[str],
    pool: Pooling | None = None,
    crop: bool = True,
) -> Iterator[dict[str, np.ndarray]]:
    """The layers' values, a batch at a time, from one pass that stops at the last of them.

    `pool` leaves one value a channel. Without `crop`, whole images are stretched to the input.
    """
    if not layers:
        raise ZooError(f"Name at least one layer of: {', '.join(harness.layers)}.")
    for layer in layers:
        shape_of(harness, layer)
    if pool is not None and pool not in get_args(Pooling):
        raise unknown("pooling", str(pool), get_args(Pooling))
    return harness.runner.activation_batches(
        harness.variables, examples, tuple(dict.fromkeys(layers)), harness.batch_size, pool, crop
    )


def collect(
    harness: Harness,
    examples: Examples,
    layers: Sequence[str],
    pool: Pooling | None = None,
    crop: bool = True,
) -> dict[str, np.ndarray]:
    """All of `stream`, as one array a layer."""
    return joined(stream(harness, examples, layers, pool, crop), len(examples))
