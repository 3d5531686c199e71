"""The zoo's models against IT cortex (after Khaligh-Razavi and Kriegeskorte, 2014)."""

import hashlib
import itertools
from typing import Any

import jax
import numpy as np
from pydantic import Field

from zoo.api.network import Network, load
from zoo.api.rsa import layer_rdms
from zoo.checkpoints.description import Weights
from zoo.config import DataConfig, Globs, Section, Seed
from zoo.data.dataset import Examples
from zoo.data.inputs import as_examples
from zoo.data.rdms import read_rdms
from zoo.errors import ZooError, listed
from zoo.evaluation.classification import wilson_interval
from zoo.files import local_path
from zoo.interpret.kendall import noise_ceiling, tau_a
from zoo.interpret.rsa import Draws, compare
from zoo.models.calling import Pooling, initialize
from zoo.reports.findings import Findings
from zoo.studies.brain_similarity.report import findings
from zoo.studies.viewing import CANVAS, Viewer, open_pictures
from zoo.studies.workspace import Workspace

WHAT_TO_GIVE = (
    "This study needs brain data: --set=images=FOLDER, and --set=rdms=human.npy,monkey.npy, each "
    "of [subjects, repeats,] n, n in the images' order. The 92 images of Kriegeskorte et al. "
    "(2008) and their RDMs are MATLAB files in demos/92imageData of "
    "https://github.com/rsagroup/rsatoolbox; docs/studies/instruments.md says what to save."
)


class Settings(Section):
    images: str | None = None  # A folder, or a table with a column `image`.
    rdms: Globs = Field(default=[])  # By default, the .npy files in the folder `images`.
    models: Globs = Field(
        default=[
            "resnet18.imagenet",
            "resnet50.imagenet",
            "vgg16.imagenet",
            "clip_rn50.openai",
            "clip_vit_b32.openai",
        ],
        min_length=1,
    )
    photos: str | None = None  # Labelled with the models' classes, for their accuracy.
    data: DataConfig = Field(default_factory=DataConfig)  # How `photos` is read.
    pool: Pooling | None = None
    crop: bool = True
    bootstraps: Draws = 1000
    seed: Seed = 0


QUICK = {"models": ["resnet18.imagenet", "resnet50.imagenet", "clip_rn50.openai"]}


def run(settings: Settings, workspace: Workspace) -> Findings:
    images, brains = _measurements(settings)
    photos = open_pictures(settings.photos, settings.data) if settings.photos else None
    if photos and photos[0].labels is None:
        raise ZooError(f"{settings.photos} has no labels, so it cannot give an accuracy.")
    models: dict[str, dict[str, Any]] = {}
    rdms = {}
    for name in settings.models:
        viewer = Viewer(load(name), workspace)
        models[name] = _accuracy(viewer, *photos) if photos else {"accuracy": None}
        for state in ("trained", "untrained"):
            layers = _rdms(viewer, images, state == "trained", settings)
            scores = {key: _scores(layers, x, settings, workspace) for key, x in brains.items()}
            models[name][state] = scores
            rdms[name, state] = layers[next(iter(scores.values()))["closest_layer"]]
    groups = {name: subjects.mean(axis=0) for name, subjects in brains.items()}
    results = {
        "files": list(images.names or ()),
        "noise_ceiling": {name: noise_ceiling(subjects) for name, subjects in brains.items()},
        "between_brains": [
            {"rdms": [a, b], "pearson_r": np.corrcoef(x, y)[0, 1], "tau_a": tau_a(x, y)}
            for (a, x), (b, y) in itertools.combinations(groups.items(), 2)
        ],
        "closest": {brain: _closest(models, brain) for brain in brains},
        "models": models,
    }
    return findings(results, groups, rdms)


def _measurements(settings: Settings) -> tuple[Examples, dict[str, np.ndarray]]:
    if not settings.images:
        raise ZooError(WHAT_TO_GIVE)
    images = as_examples(settings.images, CANVAS)
    files = [*map(local_path, settings.rdms)] or sorted(local_path(settings.images).glob("*.npy"))
    if not files:
        raise ZooError(WHAT_TO_GIVE)
    distinct = len({file.stem for file in files}) == len(files)
    return images, {x.stem if distinct else str(x): read_rdms(x, len(images)) for x in files}


def _accuracy(viewer: Viewer, photos: Examples, classes: Any) -> dict[str, Any]:
    if (truth := viewer.truth(photos, classes)) is None:
        unknown = [name for name, at in zip(classes, viewer.places(classes), strict=True) if at < 0]
        raise ZooError(
            f"{viewer.network.name} does not know the photos' classes {listed(unknown, 5)}. Label "
            "them with its own, which for ImageNet may be names, WordNet ids or indices."
        )
    correct = int((viewer.guesses(photos, viewer.network.templates()[0]) == truth).sum())
    interval = wilson_interval(correct, len(truth))
    return {"accuracy": correct / len(truth), "accuracy_ci95": interval, "photos": len(truth)}


def _rdms(
    viewer: Viewer, images: Examples, trained: bool, settings: Settings
) -> dict[str, np.ndarray]:
    layers = viewer.network.layers

    def compute() -> np.ndarray:
        network = viewer.network if trained else untrained(viewer.network, images, settings.seed)
        return np.stack(
            [*layer_rdms(network, images, layers, settings.pool, settings.crop).values()]
        )

    details = [None if trained else settings.seed, layers, settings.pool, settings.crop]
    return dict(zip(layers, viewer.remember("rdms", images, details, compute), strict=True))


def untrained(network: Network, images: Examples, seed: int) -> Network:
    """The same architecture and preprocessing, with the weights that training would start from."""
    sample = network.preprocess(images.take(np.arange(min(len(images), 32))))
    draw = jax.jit(lambda key, sample: initialize(network.module, key, sample))
    variables = draw(jax.random.key(seed), sample)
    return Network(Weights(network.description, variables), f"untrained {network.name}")


def _scores(
    layers: dict[str, np.ndarray], subjects: np.ndarray, settings: Settings, workspace: Workspace
) -> dict[str, Any]:
    def compute() -> dict[str, Any]:
        result = compare(layers, subjects, settings.bootstraps, 0, settings.seed)
        return {key: result[key] for key in ("closest_layer", "layers")}

    digests = [hashlib.sha256(each.tobytes()).hexdigest() for each in (subjects, *layers.values())]
    depends_on = [digests, list(layers), settings.bootstraps, settings.seed]
    return workspace.remember("scores", depends_on, compute)


def _closest(models: dict[str, Any], brain: str) -> dict[str, Any]:
    """The best layer of all the trained models, and of all the untrained."""

    def best(state: str) -> dict[str, Any]:
        layers = [
            {"model": name, "layer": layer, **score}
            for name, model in models.items()
            for layer, score in model[state][brain]["layers"].items()
        ]
        return max(layers, key=lambda layer: layer["tau_a"])

    return {state: best(state) for state in ("trained", "untrained")}
