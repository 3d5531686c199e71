"""`zoo.search`: the images of a folder nearest to a text, or to another image."""

import os
from typing import Any

import jax
import numpy as np

from zoo import cache
from zoo.api.network import Network, as_network
from zoo.data.folders import IMAGE_SUFFIXES
from zoo.data.images.store import ImageStore
from zoo.data.inputs import readable
from zoo.errors import ZooError
from zoo.files import PathLike, guarded, local_path


@guarded
def search(
    checkpoint: Network | PathLike | None,
    folder: PathLike,
    query: Any,
    top_k: int = 10,
    skip_unreadable: bool = False,
) -> list[dict[str, Any]]:
    """The best matches, each with its cosine. Embeddings are kept until a file changes.

    `query` is a text, or one image: a path, a PIL image or an array.
    """
    if (isinstance(query, str) and not query.strip()) or top_k < 1:
        raise ZooError("A search needs a query with some text, and a top_k of at least 1.")
    if not local_path(folder).is_dir():
        raise ZooError(f"{folder} is not a folder. Give the folder that holds the images.")
    network = as_network(checkpoint)
    wanted = network.encode_text(query) if _is_text(query) else network.encode_image(query)
    if len(wanted) > 1:
        raise ZooError(f"A query is one text or one image, and this one is {len(wanted)} images.")
    files, embeddings = _embedded(network, folder, skip_unreadable)
    scores = embeddings @ wanted[0]
    nearest = np.argsort(-scores, kind="stable")[:top_k]
    return [{"file": files[row], "score": float(scores[row])} for row in nearest]


def _is_text(query: Any) -> bool:
    """A mistyped `photo.jpg` is still meant as an image, and a file named `dog` is not."""
    if not isinstance(query, str):
        return False
    is_file = os.path.isfile(query) and ("." in query or os.sep in query)  # noqa: PTH113
    return not (is_file or query.lower().endswith(IMAGE_SUFFIXES))


def _embedded(
    network: Network, folder: PathLike, skip_unreadable: bool
) -> tuple[list[str], np.ndarray]:
    examples = readable(network.examples(folder, skip_unreadable), skip=False)
    assert isinstance(examples.store, ImageStore)
    stamps = [ascii(examples.store.stamp(row)) for row in examples.rows]
    tower = jax.tree.leaves([part.get("image") for part in network.variables.values()])
    details = network.description.architecture, network.description.preprocessing
    key = cache.key_of(local_path(folder).resolve(), *details, cache.checksums(tower))
    stored = cache.load("search", key)
    known = dict(zip(stored["stamps"].tolist(), stored["rows"], strict=True)) if stored else {}
    if new := [row for row, stamp in enumerate(stamps) if stamp not in known]:
        computed = network.encode_image(examples.take(new))
        known |= {stamps[row]: each for row, each in zip(new, computed, strict=True)}
    embeddings = np.stack([known[stamp] for stamp in stamps])
    if new:
        cache.store("search", key, stamps=stamps, rows=embeddings)
    return list(examples.names or ()), embeddings
