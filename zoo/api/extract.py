"""`zoo.extract`: the activations of many examples."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from zoo import recipes
from zoo.api.choosing import open_examples
from zoo.api.network import Network, as_network
from zoo.config import ExtractionConfig, Precision
from zoo.errors import ZooError, get_logger
from zoo.files import PathLike, check_output, guarded, local_path
from zoo.interpret.activations import collect, layer_list, row_shapes, stream
from zoo.memory import require_memory
from zoo.models.calling import Pooling
from zoo.reports.archives import read_features, write_batches

log = get_logger(__name__)


@guarded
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
) -> dict[str, np.ndarray]:
    """An array a layer, and the `files` or `indices` of its rows. Keywords are the command's flags.

    With `output`, nothing is held in memory, and the result is what `read_features` gives.
    """
    flags = recipes.from_settings({"batch_size": batch_size, "precision": precision})
    asked = recipes.merged(flags, recipes.from_settings(set))
    config = recipes.validated(ExtractionConfig, asked)
    choosing = {key: value for key, value in asked.items() if key in ("limit", "data")}
    check_output(output, ".npz")
    network = as_network(checkpoint)
    harness = network.harness(config.precision, batch_size=config.batch_size)
    names = layer_list(layers)
    shapes = row_shapes(harness, names, pool)
    examples, classes, name = open_examples(
        network, dataset, split, limit, data_dir, skip_unreadable, choosing
    )
    rows = {"files": np.array(examples.names)} if examples.names else {"indices": examples.rows}
    if labels:
        if examples.labels is None or classes is None:
            raise ZooError(f"{name} has no labels. Leave out --labels.")
        rows["labels"] = np.array(classes)[examples.labels]
    shapes = {layer: (len(examples), *shape) for layer, shape in shapes.items()}
    if output is None:
        size = 4 * sum(map(math.prod, shapes.values()))
        require_memory(size, "Holding these activations", 'Give output="FILE.npz", or pool them.')
        return collect(harness, examples, names, pool, crop) | rows
    path = local_path(output)
    write_batches(path, stream(harness, examples, names, pool, crop), shapes, rows)
    for layer, shape in shapes.items():
        log.info("%s: %s", layer, " x ".join(map(str, shape)))
    return read_features(path)
