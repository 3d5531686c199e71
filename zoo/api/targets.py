"""What a user asks `zoo.visualize` to drive, as directions in a layer or among the outputs."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from zoo.api.network import Network
from zoo.data.templates import prompts_for
from zoo.errors import ZooError, get_logger, listed, unknown
from zoo.evaluation.classes import match_classes
from zoo.files import input_path
from zoo.interpret.activations import shape_of
from zoo.interpret.units import Units, one_hot, unit_numbers

log = get_logger(__name__)

USUAL_UNITS = 16


def chosen_units(units: Units | None, count: int, layer: str, usual: int) -> list[int]:
    if units is None and count > usual:
        log.info("Taking the first %d of %d units; --units names others.", usual, count)
    return unit_numbers(range(min(count, usual)) if units is None else units, count, layer)


def within_layer(
    network: Network, layer: str | None, units: Units | None, direction: Any
) -> tuple[str, np.ndarray, list[str]]:
    if layer is None:
        raise ZooError(
            f"Give --classes, --text, or --units with a --layer of: {listed(network.layers, 40)}."
        )
    count = shape_of(network.harness(), layer)[-1]
    if direction is not None:
        if units is not None:
            raise ZooError("Give --units or --direction, not both.")
        directions = _directions(direction, count, layer)
        return layer, directions, [f"direction {row}" for row in range(len(directions))]
    chosen = chosen_units(units, count, layer, USUAL_UNITS)
    return layer, one_hot(chosen, count), [f"unit {unit}" for unit in chosen]


def _directions(given: Any, count: int, layer: str) -> np.ndarray:
    try:
        if isinstance(given, str | os.PathLike):
            given = np.lib.format.open_memmap(input_path(given), "r")
        rows = np.array(given, np.float32, ndmin=2)
    except ZooError:
        raise
    except (OSError, TypeError, ValueError) as error:
        raise ZooError(f"A direction is an array of numbers, or its .npy file: {error}") from None
    if rows.shape[1:] != (count,) or not rows.size:
        raise ZooError(
            f"A direction in {layer} has {count} numbers, and several are the rows of a matrix, "
            f"but the shape is {np.shape(given)}."
        )
    if not (np.isfinite(rows).all() and rows.any(axis=1).all()):
        raise ZooError("A direction must be finite, and not all zeros.")
    return rows


def of_texts(network: Network, text: Any) -> tuple[np.ndarray, list[str]]:
    if not network.harness().runner.caller.dual:
        raise ZooError(
            f"{network.name} reads no text. Use --classes, or a dual encoder such as "
            "clip_rn50.openai."
        )
    texts = [text] if isinstance(text, str) else list(text)
    if not all(map(str.strip, texts)):
        raise ZooError('A text is empty. Give some words, as in --text="a red bicycle".')
    return network.encode_text(texts), texts


def of_classes(network: Network, classes: Sequence[str] | str) -> tuple[np.ndarray, list[str]]:
    """The directions of classes, in a classifier's logits or a dual encoder's embedding."""
    names = [str(x).strip() for x in (classes.split(",") if isinstance(classes, str) else classes)]
    if not (names and all(names)):
        raise ZooError("A class's name is empty. Give names with commas between them.")
    if network.harness().runner.caller.dual:
        prompts = prompts_for(network.description.prompt_names(names), network.templates()[:1])
        return network.encode_text([own[0] for own in prompts]), names
    known = network.description.classes or ()
    matched = match_classes(names, known, network.description.class_aliases)
    if matched.min() < 0:
        raise unknown("class", names[matched.argmin()], known)
    return one_hot(matched.tolist(), len(known)), [known[each] for each in matched]
