"""`zoo.extract`: the activations of many examples, and the choice of examples for instruments."""

import logging
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from zoo import recipes
from zoo.api.evaluate import PathLike, _held_out_split, _open, as_network
from zoo.api.network import Network
from zoo.config import EvaluationConfig, Precision
from zoo.data.dataset import Examples
from zoo.data.inputs import as_examples
from zoo.data.tables import TABLE_SUFFIXES, read_table
from zoo.errors import ZooError
from zoo.files import check_outputs
from zoo.interpret.activations import collect, row_shapes, stream
from zoo.models.calling import Pooling
from zoo.reports.archives import write_batches

log = logging.getLogger(__name__)


def extract(
    checkpoint: Network | PathLike | None = None,
    layers: Sequence[str] | str = (),
    dataset: Any = None,
    *,
    pool: Pooling | None = None,
    crop: bool = True,
    labels: bool = False,
    output: PathLike | None = None,
    split: str | None = None,
    limit: int | None = None,
    batch_size: int | None = None,
    precision: Precision | None = None,
    data_dir: PathLike | None = None,
    skip_unreadable: bool = False,
    set: recipes.Settings = (),
) -> Mapping[str, np.ndarray]:
    """An array a layer, and the `files` or `indices` of its rows. Keywords are the command's flags.

    With `output`, nothing is held in memory, and the result reads each array when asked for it.
    """
    flags = recipes.from_settings({"batch_size": batch_size, "precision": precision})
    config = recipes.validated(EvaluationConfig, recipes.merged(flags, recipes.from_settings(set)))
    if output is not None and Path(output).suffix.lower() != ".npz":
        raise ZooError(f"Activations are written as an .npz file, not as {output}.")
    check_outputs([output], [dataset, checkpoint])
    network = as_network(checkpoint)
    harness = network.harness(config.precision, batch_size=config.batch_size)
    names = [name.strip() for name in layers.split(",")] if isinstance(layers, str) else [*layers]
    shapes = row_shapes(harness, names, pool)
    examples, classes, name = open_examples(
        network, dataset, split, limit, data_dir, skip_unreadable, set
    )
    rows = {"files": np.array(examples.names)} if examples.names else {"indices": examples.rows}
    if labels:
        if examples.labels is None or classes is None:
            raise ZooError(f"{name} has no labels. Leave out --labels.")
        rows["labels"] = np.array(classes)[examples.labels]
    shapes = {layer: (len(examples), *shape) for layer, shape in shapes.items()}
    if output is None:
        _require_memory(4 * sum(map(math.prod, shapes.values())))
        return collect(harness, examples, names, pool, crop) | rows
    path = Path(output).expanduser()
    write_batches(path, stream(harness, examples, names, pool, crop), shapes, rows)
    for layer, shape in shapes.items():
        log.info("%s: %s", layer, " x ".join(map(str, shape)))
    return np.load(path)


def _require_memory(size: int) -> None:
    import psutil

    if size > psutil.virtual_memory().available:
        raise ZooError(
            f"These activations take {size / 2**30:,.1f} GiB, which is more than the free memory. "
            'Give output="FILE.npz", or pool them.'
        )


class Opened(NamedTuple):
    examples: Examples
    classes: tuple[str, ...] | None
    name: str  # Of the data and its split, for showing.


def open_examples(
    network: Network,
    dataset: Any,
    split: str | None = None,
    limit: int | None = None,
    data_dir: PathLike | None = None,
    skip_unreadable: bool = False,
    settings: recipes.Settings = (),
    held_out: bool = False,
) -> Opened:
    """Opens any dataset, or whatever `predict` takes.

    Without `split`, files and data without splits come whole, and a packed set gives its test
    split. With `held_out`, the split is the one that `evaluate` would score.
    """
    flags = {"limit": limit, "data.skip_unreadable": skip_unreadable or None}
    asked = recipes.merged(recipes.from_settings(flags), recipes.from_settings(settings))
    config = recipes.validated(EvaluationConfig, asked)
    if _is_bare_images(dataset, network, config):
        if split not in (None, "all"):
            raise ZooError("A plain list of images has no splits. Leave out --split.")
        reading, options = network.description.preprocessing, config.data
        examples = as_examples(dataset, reading, options.skip_unreadable, options.image_column)
        classes, name = None, str(dataset) if isinstance(dataset, str | os.PathLike) else "arrays"
    else:
        wanted = split or (None if held_out else "all")
        data, trained_on = _open(network, dataset, asked.get("data", {}), data_dir, wanted, None)
        whole = data.unsplit or next(iter(data.splits.values())).store.names is not None
        split = split or ("all" if whole and not held_out else _held_out_split(data, trained_on))
        examples, classes = data.select(split), data.classes
        name = data.name if split == "all" else f"{data.name} ({split} split)"
    examples = examples.take(np.arange(min(len(examples), config.limit or len(examples))))
    log.info("Using %d examples of %s.", len(examples), name)
    return Opened(examples, classes, name)


def _is_bare_images(dataset: Any, network: Network, config: EvaluationConfig) -> bool:
    """Whether this is images with no labels, captions or splits, in no form of dataset."""
    if not isinstance(dataset, str | os.PathLike):
        is_pair = isinstance(dataset, tuple) and len(dataset) == 2
        return dataset is not None and not is_pair
    path = Path(dataset).expanduser()
    suffix = path.suffix.lower()
    if suffix in ("", ".npz") or not path.is_file():
        return False
    if suffix not in TABLE_SUFFIXES:
        return True
    own = (network.description.recipe or {}).get("data", {})
    image, *others = (getattr(config.data, f"{x}_column") for x in ("image", "label", "caption"))
    if (
        own.get("image_column", image) != image
        or not network.description.preprocessing.takes_pixels
    ):
        return False
    table = read_table(path, lambda cells: image.casefold() in cells, repr(image))
    others += [own.get(f"{x}_column", x) for x in ("label", "caption")]
    return all(table.find(title) is None for title in others)
