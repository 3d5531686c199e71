"""Where weights came from: their files, and their examples if they carry no record of those."""

import contextlib
import functools
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from zoo.checkpoints.description import Description, Weights
from zoo.checkpoints.opening import open_weights
from zoo.checkpoints.published import is_published
from zoo.config import DataConfig
from zoo.data.builtin.download import dataset_folder
from zoo.data.catalog import DATASETS
from zoo.data.dataset import Dataset
from zoo.data.leaks import without_copied_files, without_leaks
from zoo.data.record import Record
from zoo.data.sources import ARRAYS, Reader, Spec, images_of, name_of
from zoo.errors import ZooError, get_logger
from zoo.files import PathLike, local_path, protect

log = get_logger(__name__)

_LIKELIEST_ADDITIONS = 8  # Files are cut off at so many of the longest pauses between them.
_MOST_ROWS_TRIED = 300_000  # Over all the shorter tables: about a second.
_MOST_ANCESTORS = 20  # A run's source may have been replaced by one of its descendants.


def record_of(
    weights: Weights, given: Spec | None, data_dir: PathLike | None, depth: int = 0
) -> Record:
    """The stored record, or else one from the run's data, which `given` may be a copy of."""
    description = weights.description
    if weights.record is not None or description.recipe is None:
        return weights.record or Record()
    parent = Record()
    if (source := description.recipe.get("init_from")) and not is_published(source):
        with contextlib.suppress(ZooError):
            if depth < _MOST_ANCESTORS:
                parent = record_of(open_weights(source), given, data_dir, depth + 1)
    reader, changed = reader_of(description, data_dir), None
    for spec in _candidates(description.recipe["dataset"], given, data_dir):
        with contextlib.suppress(ZooError):
            whole = reader.read(spec)
            for data in _earlier_states(whole):
                if found := _as_trained(description, reader.divide(data, parent)):
                    return _with_lost_ancestors(parent, found, description).after(found)
            changed = whole if whole.name == description.recipe["dataset"] != ARRAYS else changed
    if changed is None:
        log.warning(
            "These weights carry no record of what they were trained on, and that data is not at "
            "hand. Any of it that is scored will not be recognised."
        )
        return parent
    log.warning(
        "%s has changed since it was trained on, by weights that carry no record of the examples. "
        "All that it holds now counts as trained on.",
        changed.name,
    )
    return Record(np.concatenate([parent.trained, changed.select("all").keys]), parent.held_out)


def _with_lost_ancestors(parent: Record, data: Dataset, description: Description) -> Record:
    """If an ancestor trained on some held-out examples and is gone, it may have been on any."""
    if not description.unscored or len(parent.trained):
        return parent
    log.warning(
        "An ancestor of these weights trained on %d of the held-out examples of %s, and they carry "
        "no record of which. Score the run folder instead.",
        description.unscored,
        data.name,
    )
    return Record(data.select("all").keys)


def protect_sources(name: str, description: Description) -> None:
    """Protects the data, images and weights behind a network and its ancestors from outputs."""

    @functools.cache
    def sources() -> dict[Path, str]:
        found, own = {Path(name): ""}, description
        for _ in range(_MOST_ANCESTORS):
            recipe = own.recipe or {"data": {}}
            parent = recipe.get("init_from")
            paths = (own.source, parent, recipe.get("dataset"), recipe["data"].get("validation"))
            column = recipe["data"].get("image_column", "image")
            found |= {local_path(x): column for x in paths if x and Path(x).is_absolute()}
            found |= {x: column for path in list(found) for x in _moved_with(Path(name), path)}
            if not parent or is_published(parent):
                break
            try:
                own = open_weights(parent).description
            except ZooError:
                break
        return found

    def images() -> list[Path]:
        return [
            image
            for path, column in sources().items()
            if column
            for image in images_of(path, column)
        ]

    protect(sources)
    protect(images, images=True)


def _moved_with(run: Path, path: Path) -> list[Path]:
    """Where a file that is gone would be, if it has moved with the folder that holds the run."""
    if not path.is_absolute() or os.path.lexists(path):
        return []
    tails = [Path(*path.parts[start:]) for start in range(1, len(path.parts))]
    places = (folder / tail for folder in run.absolute().parents[:3] for tail in tails)
    return [place for place in places if os.path.lexists(place)]


def reader_of(description: Description, data_dir: PathLike | None) -> Reader:
    """Reads data as the run did."""
    config = DataConfig.model_validate((description.recipe or {}).get("data", {}))
    columns = description.preprocessing.columns or ()
    return Reader(config, data_dir, columns=columns, format_1=description.format_version == 1)


def training_part(dataset: Dataset, description: Description | None) -> Dataset:
    """Without the examples that a new run leaves out of training, or that this one did."""
    if description is None or description.format_version > 1:
        return without_leaks(dataset)
    return without_copied_files(dataset) if description.left_out else dataset


def _as_trained(description: Description, data: Dataset) -> Dataset | None:
    if description.format_version == 1:
        same = data.fingerprint == description.data_fingerprint
        return training_part(data, description) if same else None
    data = training_part(data, description)
    return data if data.trained_checksum == description.trained_checksum else None


def _candidates(own: str, given: Spec | None, data_dir: PathLike | None) -> Iterator[Spec]:
    """Where the run's data may be, short of downloading it."""
    if given is not None:
        yield given
    if not own or own == ARRAYS or own.startswith("tfds:") or (given and name_of(given) == own):
        return
    if own not in DATASETS or not DATASETS[own].downloads or dataset_folder(own, data_dir).exists():
        yield own


def _earlier_states(data: Dataset) -> Iterator[Dataset]:
    """The data, and then the data without its last rows, or its newest files."""
    yield data
    if not all(part.names for part in data.splits.values()):
        count = 0 if data.fixed or not data.unsplit else len(data.select("train"))
        for rows in range(count - 1, 1, -1)[: _MOST_ROWS_TRIED // max(count, 1)]:
            yield data.with_splits(train=data.select("train").first(rows))
        return
    stats = {name: list(map(os.stat, part.names or ())) for name, part in data.splits.items()}
    for clock in ("st_ctime_ns", "st_mtime_ns"):
        times = {name: np.array([getattr(x, clock) for x in own]) for name, own in stats.items()}
        ordered = np.unique(np.concatenate(list(times.values())))
        for pause in np.argsort(-np.diff(ordered))[:_LIKELIEST_ADDITIONS]:
            older = {name: data.splits[name].where(times[name] <= ordered[pause]) for name in times}
            yield data.with_splits(**older)
