"""Labels files, keeping only each one's likeliest classes."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from zoo.api.network import Network, as_network
from zoo.data.inputs import naming_all_unreadable, readable
from zoo.data.templates import Templates
from zoo.files import PathLike, guarded

# From so many values an image, checking every file first is cheap beside the work that it may save.
SLOW_INPUT = 2**16


@guarded
def label_files(
    checkpoint: Network | PathLike | None,
    paths: Sequence[str],
    classes: Sequence[str] | None = None,
    templates: Templates | None = None,
    top_k: int = 5,
    skip_unreadable: bool = False,
) -> list[dict[str, Any]]:
    network = as_network(checkpoint)
    examples = network.examples(paths, skip_unreadable)
    if math.prod(network.description.preprocessing.shape) >= SLOW_INPUT:
        readable(examples, skip=False)
    names = classes or network.classes or ()
    with naming_all_unreadable(examples):
        batches = network.probabilities(examples, classes, templates)
        tops = [top for batch in batches for top in _likeliest(batch, names, top_k)]
    columns = examples.identifying_columns()
    ids = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    return [{**own, **top[0], "top": top} for own, top in zip(ids, tops, strict=True)]


def _likeliest(batch: np.ndarray, names: Sequence[str], count: int) -> Iterator[list[dict]]:
    best = np.argsort(-batch, axis=1, kind="stable")[:, :count]
    for row in zip(best.tolist(), np.take_along_axis(batch, best, 1).tolist(), strict=True):
        yield [{"label": names[each], "probability": p} for each, p in zip(*row, strict=True)]
