"""Opens the examples that an instrument looks at."""

import os
from typing import Any, NamedTuple

from zoo import recipes
from zoo.api.network import Network
from zoo.config import DataConfig, ExamplesConfig
from zoo.data.dataset import Examples
from zoo.data.inputs import as_examples
from zoo.data.sources import is_named
from zoo.data.tables import TABLE_SUFFIXES, read_table
from zoo.errors import ZooError, get_logger
from zoo.evaluation.splits import NetworkData
from zoo.files import PathLike, local_path

log = get_logger(__name__)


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
    split. With `held_out`, the examples are those that `evaluate` would score.
    """
    flags = {"limit": limit, "data.skip_unreadable": skip_unreadable or None}
    asked = recipes.merged(recipes.from_settings(flags), recipes.from_settings(settings))
    config = recipes.validated(ExamplesConfig, asked)
    if _is_bare_images(dataset, network, config):
        if split not in (None, "all"):
            raise ZooError("A plain list of images has no splits. Leave out --split.")
        is_table = str(dataset).lower().endswith(TABLE_SUFFIXES)
        used = {"skip_unreadable", "image_column" if is_table else ""}
        reasons = dict.fromkeys(DataConfig.model_fields.keys() - used, "these are plain images")
        recipes.refuse_unused(config.data, DataConfig(), reasons, "data.")
        recipes.refuse_flags("these are plain images", data_dir=data_dir)
        reading, options = network.description.preprocessing, config.data
        examples = as_examples(dataset, reading, options.skip_unreadable, options.image_column)
        classes, name = None, str(dataset) if isinstance(dataset, str | os.PathLike) else "arrays"
    else:
        own = (network.description.recipe or {}).get("dataset")
        is_packed = is_named(own if dataset is None else dataset)
        wanted = split or (None if held_out or is_packed else "all")
        opened = NetworkData(network.weights, dataset, asked.get("data", {}), data_dir, wanted)
        data = opened.dataset
        if held_out:
            examples, split, _ = opened.scored(config.limit)
        else:
            whole = data.unsplit or next(iter(data.splits.values())).store.names is not None
            split = split or next(
                (x for x in ("test", "val") if x in data.splits and not whole), "all"
            )
            examples = data.select(split)
        classes = None if data.doubt else data.classes
        name = data.name if split == "all" else f"{data.name} ({split} split)"
    examples = examples.first(config.limit)
    log.info("Using %d examples of %s.", len(examples), name)
    return Opened(examples, classes, name)


def _is_bare_images(dataset: Any, network: Network, config: ExamplesConfig) -> bool:
    """Whether this is images with no labels, captions or splits, in no form of dataset."""
    if not isinstance(dataset, str | os.PathLike):
        is_pair = isinstance(dataset, tuple) and len(dataset) == 2
        return dataset is not None and not is_pair
    path = local_path(dataset)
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
