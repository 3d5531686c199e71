"""Each task's training sets, from the least data to the most, and its held-out conditions."""

import dataclasses

import numpy as np

from zoo.config import DataConfig, SearchConfig
from zoo.data.dataset import Dataset, Examples
from zoo.data.distortions import cluttered, placed, shifted
from zoo.data.sources import open_dataset
from zoo.errors import ZooError
from zoo.studies.invariance.settings import BASELINE, TRANSFORMER, Settings
from zoo.studies.samples import Sample, draw_samples

SCORED_DISPLAYS = {"test": 600, "val": 200}  # For each set size. Size 1 has few more to give.
_DIRECTIONS = np.array([(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1) if y or x])


@dataclasses.dataclass(frozen=True)
class Task:
    title: str
    axis: str  # What the conditions vary.
    training: dict[str, Dataset]
    conditions: dict[int, Examples]  # The hardest is last.
    models: list[str]
    recipe: dict[str, int]
    unit: str = ""


def make_task(name: str, settings: Settings, seed: int) -> Task:
    if name == "cluttered":
        return _clutter(settings, seed)
    models = list(dict.fromkeys([BASELINE, *settings.rivals]))
    if name == "shifted":
        return _shifts(settings, models, seed)
    return _search(name, settings, models, seed)


def _training_set(examples: Examples, classes: tuple[str, ...] | None, rows: int) -> Dataset:
    """Repeated to `rows`, so that every amount of data runs the same compiled program."""
    repeated = examples.take(np.resize(np.arange(len(examples)), rows))
    return Dataset("invariance", classes, {"train": repeated})


def _search(stimulus: str, settings: Settings, models: list[str], seed: int) -> Task:
    own, sizes = settings.search, settings.search.set_sizes
    if own.displays[0] < 2 * len(sizes):
        raise ZooError(
            f"search.displays must be at least {2 * len(sizes)}, for one with and one without the "
            f"target at each set size; it has {own.displays[0]}."
        )
    held_out = {split: count * len(sizes) for split, count in SCORED_DISPLAYS.items()}
    search = SearchConfig(set_sizes=sizes, train=own.displays[-1], seed=seed, **held_out)
    dataset = open_dataset(f"search:{stimulus}", DataConfig(search=search))
    train, scored = dataset.select("train"), dataset.select(settings.split)
    amounts = {min(count, len(train)) for count in own.displays}
    return Task(
        f"{stimulus.replace('2v5', '2 v 5')} search",
        "set size",
        {
            f"{count:,} displays": _training_set(
                train.take(np.arange(count)), dataset.classes, len(train)
            )
            for count in sorted(amounts)
        },
        {size: scored.take(np.flatnonzero(scored.set_sizes == size)) for size in sizes},
        models,
        {
            "steps": own.steps,
            "data.image_size": own.side,
            "data.channels": 1 if stimulus == "2v5" else 3,
        },
    )


def _copies(sample: Sample, count: int) -> np.ndarray:
    return np.concatenate([sample.images] * count)


def _shifts(settings: Settings, models: list[str], seed: int) -> Task:
    own = settings.shifts
    if own.jitter >= own.margin:
        raise ZooError(
            f"shifts.jitter = {own.jitter} must be less than shifts.margin = {own.margin}, or no "
            "place would be new to the networks."
        )
    most = min(own.digits, settings.train_examples)
    train, scored = draw_samples(settings.model_copy(update={"train_examples": most}))
    side = max(train.images.shape[1:3]) + 2 * own.margin
    near = shifted(train.images, own.jitter, size=side, seed=2 * seed)
    anywhere = shifted(_copies(train, own.copies), own.margin, size=side, seed=2 * seed + 1)
    amounts = {f"{len(near):,} near the middle": near, f"{len(anywhere):,} anywhere": anywhere}
    directions = np.resize(_DIRECTIONS, (len(scored.images), 2))
    distances = np.unique(np.linspace(0, own.margin, 5).round().astype(int)).tolist()
    return Task(
        "shifted digits",
        "shift",
        {
            label: _training_set(train.showing(images).examples, train.classes, len(anywhere))
            for label, images in amounts.items()
        },
        {
            distance: scored.showing(placed(scored.images, distance * directions, side)).examples
            for distance in distances
        },
        models,
        {"steps": own.steps},
        " pixels",
    )


def _clutter(settings: Settings, seed: int) -> Task:
    own, (train, scored) = settings.clutter, draw_samples(settings)
    images = cluttered(_copies(train, own.copies), own.side, pieces=own.pieces, seed=2 * seed)
    held_out = cluttered(scored.images, own.side, pieces=own.pieces, seed=2 * seed + 1)
    return Task(
        "cluttered digits",
        "fragments",
        {f"{len(images):,} canvases": train.showing(images).as_training_set()},
        {own.pieces: scored.showing(held_out).examples},
        [BASELINE, TRANSFORMER],
        {"steps": own.steps},
    )
