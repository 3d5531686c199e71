"""`zoo.rsa` and `zoo.cka`: a network's layers against measured RDMs, or against another's."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import NonNegativeInt

from zoo import recipes
from zoo.api.choosing import open_examples
from zoo.api.network import Network, as_network
from zoo.config import Section
from zoo.data import rdms as measurements
from zoo.data.dataset import Examples
from zoo.errors import ZooError
from zoo.files import PathLike, check_output, guarded, local_path, replacing
from zoo.interpret.activations import Layers, chosen_layers
from zoo.interpret.geometry import alignments, grams
from zoo.interpret.rsa import Draws, compare, fits_better
from zoo.layers import matmul_precision
from zoo.models.calling import Pooling
from zoo.reports import similarity
from zoo.reports.findings import checked_folder, write_findings

MOST_FOR_CKA = 1000  # Images; its matrices grow with their square.
SHOWN_IMAGES = 16
LAYER_RDMS = "layer_rdms.npz"


class _Statistics(Section):
    bootstraps: Draws = 1000
    permutations: Draws = 1000
    seed: NonNegativeInt = 0


@guarded
def rsa(
    checkpoint: Network | PathLike | None,
    dataset: Any,
    rdms: measurements.Source,
    *,
    layers: Layers = None,
    pool: Pooling | None = None,
    crop: bool = True,
    bootstraps: int = 1000,
    permutations: int = 1000,
    seed: int = 0,
    output: PathLike | None = None,
    split: str | None = None,
    limit: int | None = None,
    data_dir: PathLike | None = None,
    skip_unreadable: bool = False,
    set: recipes.Settings = (),
) -> dict[str, Any]:
    """Scores each layer against `rdms`, a .npy file or an array of [subjects, repeats,] n, n.

    Keywords are the command's flags. The result is what `output`/results.json holds.
    """
    asked = {"bootstraps": bootstraps, "permutations": permutations, "seed": seed}
    statistics = recipes.validated(_Statistics, recipes.from_settings(asked))
    folder = None if output is None else checked_folder(output, _is_comparison)
    check_output(folder and folder / LAYER_RDMS)
    network = as_network(checkpoint)
    names = chosen_layers(network.harness(), layers)
    examples, _, name = open_examples(
        network, dataset, split, limit, data_dir, skip_unreadable, set
    )
    subjects = measurements.read_rdms(rdms, len(examples))
    own = layer_rdms(network, examples, names, pool, crop)
    if isinstance(dataset, str | os.PathLike) and local_path(dataset).is_dir():
        _check_folder_order(examples.names or (), own, subjects.mean(axis=0))
    result = {
        **_origin(network, name, pool, crop),
        **compare(own, subjects, **statistics.model_dump()),
        "files": list(examples.names or (f"example {row}" for row in examples.rows)),
    }
    if folder:
        shown = _first_images(network, examples, crop)
        write_findings(folder, similarity.rsa_findings(result, subjects.mean(axis=0), own, shown))
        _write_rdms(folder / LAYER_RDMS, own)
    return result


def _check_folder_order(
    files: Sequence[str], layers: dict[str, np.ndarray], measured: np.ndarray
) -> None:
    """Most programs list a folder by character, so that is the likeliest wrong order."""
    by_character = np.argsort(np.array(files), kind="stable")
    moved = np.flatnonzero(by_character != np.arange(len(files)))
    if len(moved) and fits_better(layers.values(), measured, by_character):
        ours, theirs = (Path(files[row]).name for row in (moved[0], by_character[moved[0]]))
        raise ZooError(
            f"The RDMs fit far better if row {moved[0]} is {theirs} and not {ours}, as when files "
            "are sorted by character (10 before 2). A folder is read in natural order. Give a "
            "table whose column `image` lists the files in the order of the rows."
        )


def layer_rdms(
    network: Network, examples: Examples, layers: Sequence[str], pool: Pooling | None, crop: bool
) -> dict[str, np.ndarray]:
    """Each layer's RDM, as its upper triangle."""
    each = grams(network.harness(), examples, layers, pool, crop)
    return {name: gram.dissimilarities() for name, gram in each}


@guarded
def cka(
    checkpoint: Network | PathLike | None,
    against: Network | PathLike,
    dataset: Any = None,
    *,
    layers: Layers = None,
    against_layers: Layers = None,
    pool: Pooling | None = None,
    crop: bool = True,
    seed: int = 0,
    output: PathLike | None = None,
    split: str | None = None,
    limit: int | None = None,
    data_dir: PathLike | None = None,
    skip_unreadable: bool = False,
    set: recipes.Settings = (),
) -> dict[str, Any]:
    """Linear CKA between each layer of two networks: `result["cka"][layer][against_layer]`.

    Of more than 1,000 images, a seeded draw of 1,000 is used.
    """
    seed = recipes.validated(_Statistics, recipes.from_settings({"seed": seed})).seed
    folder = None if output is None else checked_folder(output, _is_comparison)
    first, second = as_network(checkpoint), as_network(against)
    asked = (first.harness(), layers), (second.harness(), against_layers)
    sides = [(harness, chosen_layers(harness, names)) for harness, names in asked]
    examples, _, name = open_examples(first, dataset, split, limit, data_dir, skip_unreadable, set)
    if (available := len(examples)) < measurements.FEWEST_IMAGES:
        raise ZooError(f"CKA needs {measurements.FEWEST_IMAGES} or more images, not {available}.")
    drawn = np.random.default_rng(seed).choice(available, min(available, MOST_FOR_CKA), False)
    examples = examples.take(np.sort(drawn))
    own, other = (dict(grams(harness, examples, names, pool, crop)) for harness, names in sides)
    result = {
        **_origin(first, name, pool, crop),
        "against": second.name,
        "images": len(examples),
        "available_images": available,
        "cka": alignments(own, other, debiased=False),
        "cka_debiased": alignments(own, other, debiased=True),
    }
    if folder:
        write_findings(folder, similarity.cka_findings(result))
    return result


def _is_comparison(results: dict[str, Any]) -> bool:
    return results.keys() >= {"checkpoint", "pool", "crop"}


def _origin(network: Network, dataset: str, pool: Pooling | None, crop: bool) -> dict[str, Any]:
    step = network.description.step
    return {
        "checkpoint": network.name,
        "step": step,
        "dataset": dataset,
        "pool": pool,
        "crop": crop,
        "matmul_precision": matmul_precision(),
    }


def _first_images(network: Network, examples: Examples, crop: bool) -> list[np.ndarray]:
    reading = network.description.preprocessing
    rows = np.arange(min(len(examples), SHOWN_IMAGES) if reading.takes_pixels else 0)
    return list(examples.read(rows, reading if crop else reading.uncropped()))


def _write_rdms(path: Path, triangles: dict[str, np.ndarray]) -> None:
    from scipy.spatial.distance import squareform

    square: dict[str, Any] = {k: squareform(v.astype(np.float32)) for k, v in triangles.items()}
    with replacing(path) as draft:
        np.savez(draft, **square)
