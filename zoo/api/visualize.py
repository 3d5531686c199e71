"""`zoo.visualize`: images that drive units, directions, classes or texts, and first filters."""

import functools
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from zoo import recipes
from zoo.api.choosing import open_examples
from zoo.api.network import Network, as_network
from zoo.api.targets import chosen_units, of_classes, of_texts, within_layer
from zoo.data.dataset import Examples
from zoo.errors import ZooError, get_logger, listed
from zoo.files import PathLike, check_output, guarded
from zoo.interpret.activations import before_nonlinearity, shape_of
from zoo.interpret.facets import facet_weights
from zoo.interpret.filters import first_filters
from zoo.interpret.objectives import Objective, Targets
from zoo.interpret.optimizing import Optimization, optimize
from zoo.interpret.units import Position, Units, place_in
from zoo.reports.figures import filter_sheet
from zoo.reports.stimuli import SUFFIXES, Stimuli

log = get_logger(__name__)

USUAL_FILTERS = 64
MOST_TOP = 64

Facets = PathLike | Sequence[PathLike]


@guarded
def visualize(
    checkpoint: Network | PathLike | None = None,
    layer: str | None = None,
    units: Units | None = None,
    *,
    direction: ArrayLike | PathLike | None = None,
    classes: Sequence[str] | str | None = None,
    text: Sequence[str] | str | None = None,
    position: Position | None = None,
    minimize: bool = False,
    steps: int | None = None,
    variations: int | None = None,
    facet: Facets = (),
    top: int = 0,
    filters: bool = False,
    dataset: Any = None,
    split: str | None = None,
    limit: int | None = None,
    data_dir: PathLike | None = None,
    skip_unreadable: bool = False,
    seed: int | None = None,
    output: PathLike | None = None,
    set: recipes.Settings = (),
) -> Stimuli:
    """Optimises images for one kind of target. Keywords are the command's flags."""
    only_top = bool(top) and steps == 0
    flags = {"steps": None if only_top else steps, "variations": variations, "seed": seed}
    asked = recipes.merged(recipes.from_settings(flags), recipes.from_settings(set))
    data_settings = {"data": asked.pop("data", {})}
    settings = recipes.validated(Optimization, asked)
    check_output(output, *SUFFIXES)
    if not (isinstance(top, int | np.integer) and 0 <= top <= MOST_TOP):
        raise ZooError(f"--top is a number of images from 0 to {MOST_TOP}, not {top}.")
    if not (facet or top):
        where = {"dataset": dataset, "split": split, "limit": limit, "data_dir": data_dir}
        reason = "a dataset gives the images for --top or --facet, and neither is asked for"
        recipes.refuse_flags(
            reason, **where, skip_unreadable=skip_unreadable, set=data_settings["data"]
        )
    idle = "--filters optimises no image" if filters else only_top and "no image is optimised"
    recipes.refuse_unused(settings, Optimization(), unused_optimization(settings, facet, idle))
    if only_top:
        recipes.refuse_flags("no image is optimised", facet=facet)
    others = [x for x in (layer, direction, position, classes, text) if x is not None]
    if filters and (others or minimize or facet or top):
        raise ZooError("--filters shows the first layer's weights, and takes only --units.")
    if (classes is not None or text is not None) and (len(others) > 1 or units is not None):
        raise ZooError("--classes and --text each stand alone. Leave out the other targets.")
    network = as_network(checkpoint)

    @functools.cache
    def examples() -> Examples:
        if dataset is None and network.description.recipe is None:
            raise ZooError("--top and --facet need ordinary images. Name some with --dataset.")
        where = (dataset, split, limit, data_dir, skip_unreadable)
        return open_examples(network, *where, data_settings).examples

    def ordinary() -> Examples | None:
        return None if dataset is None and len(_as_folders(facet)) > 1 else examples()

    if filters:
        stimuli, each = _filters(network, units), 1
    else:
        aim = _aim(network, layer, units, direction, classes, text, position, minimize)
        parts = [_top_images(network, *aim, examples(), top)] if top else []
        if not only_top:
            parts.insert(0, optimized(network, *aim, settings, facet, ordinary))
            silent = np.array(parts[0].labels)[parts[0].activations == 0]
            if len(silent) and not minimize:
                log.warning("Still silent, so dead or in need of more --steps: %s.", listed(silent))
        stimuli = Stimuli.interleaved(parts, len(aim.labels))
        each = len(stimuli.labels) // len(aim.labels)
    if output is not None:
        stimuli.save(output, each if each > 2 else None)
    return stimuli


def unused_optimization(settings: Optimization, facet: Facets, idle: Any) -> dict[str, Any]:
    """Why each setting would have no effect. `idle` is the reason, if nothing is optimised."""
    alone = settings.variations == 1 and "there is one variation"
    reasons = {
        "diversity": alone,
        "facet_strength": not facet and "no --facet is given",
        "lower_layer": alone and not facet and "it serves --variations and --facet",
    }
    return dict.fromkeys(Optimization.model_fields, idle) if idle else reasons


class _Aim(NamedTuple):
    objective: Objective
    targets: Targets
    labels: list[str]


def _aim(
    network: Network,
    layer: str | None,
    units: Units | None,
    direction: Any,
    classes: Sequence[str] | str | None,
    text: Sequence[str] | str | None,
    position: Position | None,
    minimize: bool,
) -> _Aim:
    harness = network.harness()
    place: tuple[int, ...] = ()
    if classes is not None:
        directions, labels = of_classes(network, classes)
    elif text is not None:
        directions, labels = of_texts(network, text)
    else:
        layer, directions, labels = within_layer(network, layer, units, direction)
        layer = before_nonlinearity(harness, layer) if minimize else layer
        place = () if position is None else place_in(position, shape_of(harness, layer), layer)
    targets = Targets(directions, np.full(len(labels), -1 if minimize else 1, np.float32))
    return _Aim(Objective.at(harness, layer, place=place), targets, labels)


def _filters(network: Network, units: Units | None) -> Stimuli:
    filters = first_filters(network.weights)
    if filters is None:
        raise ZooError(f"No weights of {network.name} have the shape of its input, to be shown.")
    chosen = chosen_units(units, len(filters), "the first layer", USUAL_FILTERS)
    images = np.rint([filter_sheet(filters[[unit]]) for unit in chosen]).astype(np.uint8)
    lengths = np.linalg.norm(filters[chosen].reshape(len(chosen), -1), axis=1)
    return Stimuli(images, [f"filter {unit}" for unit in chosen], lengths, None)


def _top_images(
    network: Network,
    objective: Objective,
    targets: Targets,
    labels: list[str],
    examples: Examples,
    count: int,
) -> Stimuli:
    """For each target in turn, the examples that drive it most."""
    reading = network.description.preprocessing
    if not reading.takes_pixels:
        raise ZooError(f"--top shows images, and the model takes {reading.describe()}.")
    values = objective.over(network.harness(), examples, targets.directions)
    rows = np.argsort(-targets.signs * values, axis=0, kind="stable")[:count].T
    names = examples.names or [f"example {row}" for row in examples.rows]
    files = [[names[row] for row in own] for own in rows]
    return Stimuli(
        np.rint(examples.read(rows.ravel(), reading)).astype(np.uint8),
        [f"{x}, {Path(file).name}" for x, own in zip(labels, files, strict=True) for file in own],
        np.take_along_axis(values.T, rows, axis=1).ravel(),
        objective.layer,
        [file for own in files for file in own],
    )


def optimized(
    network: Network,
    objective: Objective,
    targets: Targets,
    labels: list[str],
    settings: Optimization,
    facet: Facets,
    ordinary: Callable[[], Examples | None],
) -> Stimuli:
    """The images of each target in turn: for each facet, if there are any, its variations."""
    harness = network.harness()
    folders = _as_folders(facet)
    if folders or settings.variations > 1 or settings.lower_layer:
        objective = objective.with_lower(harness, settings.lower_layer)
    if folders:
        if objective.lower is None:
            raise ZooError(
                "Facets steer through an earlier layer, and this one has none before it."
            )
        themes = [network.examples(folder) for folder in folders]
        weights = facet_weights(harness, objective.lower, themes, ordinary(), settings.seed)
        rows, facets = np.divmod(np.arange(len(labels) * len(folders)), len(folders))
        steering = settings.facet_strength * weights[facets]
        targets = Targets(targets.directions[rows], targets.signs[rows], steering)
        labels = [f"{label}, {Path(x).resolve().name}" for label in labels for x in folders]
    images, activations = optimize(harness, objective, targets, settings)
    labels = [label for label in labels for _ in range(settings.variations)]
    return Stimuli(images, labels, activations, objective.layer)


def _as_folders(facet: Facets) -> list[PathLike]:
    return [facet] if isinstance(facet, str | os.PathLike) else list(facet)
