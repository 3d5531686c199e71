"""`zoo.search`: the images of a folder nearest to a text."""

import contextlib
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from zoo.api.network import Network, as_network
from zoo.api.tower_cache import embeddings_path
from zoo.data.images.store import ImageStore
from zoo.data.inputs import readable
from zoo.errors import ZooError
from zoo.files import PathLike, replacing


def search(
    checkpoint: Network | PathLike | None,
    folder: PathLike,
    query: str,
    top_k: int = 10,
    skip_unreadable: bool = False,
) -> list[dict[str, Any]]:
    """The best matches, each with its cosine. Embeddings are kept until a file changes."""
    if not query.strip() or top_k < 1:
        raise ZooError("A search needs a query with some text, and a top_k of at least 1.")
    if not Path(folder).expanduser().is_dir():
        raise ZooError(f"{folder} is not a folder. Give the folder that holds the images.")
    network = as_network(checkpoint)
    text = network.encode_text(query)[0]
    files, embeddings = _embedded(network, Path(folder).expanduser(), skip_unreadable)
    scores = embeddings @ text
    nearest = np.argsort(-scores, kind="stable")[:top_k]
    return [{"file": files[row], "score": float(scores[row])} for row in nearest]


def _embedded(
    network: Network, folder: Path, skip_unreadable: bool
) -> tuple[list[str], np.ndarray]:
    examples = readable(network.examples(folder, skip_unreadable), skip=False)
    files = list(examples.names or ())
    assert isinstance(examples.store, ImageStore)
    keys = [str(examples.store.stamp(row)) for row in examples.rows]
    index = _index_path(network, folder)
    known = {}
    damage = (OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile)
    with contextlib.suppress(*damage), np.load(index) as stored:  # An index can be made again.
        known = dict(zip(stored["keys"].tolist(), stored["embeddings"], strict=True))
    new = [row for row, key in enumerate(keys) if key not in known]
    if new:
        computed = network.encode_image(examples.take(new))
        known |= {keys[row]: each for row, each in zip(new, computed, strict=True)}
    embeddings = np.stack([known[key] for key in keys])
    if new:
        with replacing(index) as draft:
            np.savez(draft, keys=keys, embeddings=embeddings)
    return files, embeddings


def _index_path(network: Network, folder: Path) -> Path:
    tower = [part.get("image") for part in network.variables.values()]
    description = network.description
    details = folder.resolve(), description.architecture, description.preprocessing
    return embeddings_path("search", ".npz", tower, *details)
