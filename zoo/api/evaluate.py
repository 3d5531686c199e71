"""`zoo.evaluate`: chooses the examples and the task, and scores them through the harness."""

import contextlib
import logging
import os
from typing import Any

import numpy as np

from zoo import recipes
from zoo.api.network import Network, load
from zoo.api.resolving import ARRAYS
from zoo.checkpoints.run_folder import RunFolder
from zoo.config import DataConfig, EvaluationConfig, Precision
from zoo.data.dataset import SPLITS, Dataset
from zoo.data.sources import Spec, open_dataset
from zoo.data.templates import Templates
from zoo.errors import ZooError, listed, unknown
from zoo.evaluation.harness import choose_task
from zoo.files import check_outputs
from zoo.reports import tables

log = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]


def as_network(checkpoint: Network | PathLike | None) -> Network:
    """A loaded network as it is; without a checkpoint, the newest run under runs/."""
    if isinstance(checkpoint, Network):
        return checkpoint
    if checkpoint is None:
        checkpoint = RunFolder.newest().path
        log.info("Using the newest run, %s.", checkpoint)
    return load(checkpoint)


def evaluate(
    checkpoint: Network | PathLike | None = None,
    dataset: Spec | None = None,
    *,
    split: str | None = None,
    batch_size: int | None = None,
    limit: int | None = None,
    precision: Precision | None = None,
    data_dir: PathLike | None = None,
    task: str | None = None,
    templates: Templates | None = None,
    predictions: PathLike | None = None,
    output: PathLike | None = None,
    set: recipes.Settings = (),
) -> dict[str, Any]:
    """Scores a network, by default on its own held-out data. Keywords are the command's flags."""
    flags = {"batch_size": batch_size, "limit": limit, "precision": precision}
    asked = recipes.merged(recipes.from_settings(flags), recipes.from_settings(set))
    config = recipes.validated(EvaluationConfig, asked)
    if split not in (None, "all", *SPLITS):
        raise unknown("split", str(split), [*SPLITS, "all"])
    check_outputs([predictions, output], [dataset, checkpoint, templates])
    network = as_network(checkpoint)
    data, trained_on = _open(network, dataset, asked.get("data", {}), data_dir, split, task)
    split = split or _held_out_split(data, trained_on)
    examples = data.select(split)
    examples = examples.take(np.arange(min(len(examples), config.limit or len(examples))))

    options = {"batch_size": config.batch_size, "keep_logits": predictions is not None}
    harness = network.harness(config.precision, **options)
    task = choose_task(task, harness.runner.caller.dual, examples)
    if predictions and task == "retrieval":
        raise ZooError("--predictions needs labelled data; retrieval has no class to guess.")
    if templates and task != "zero_shot":
        raise ZooError(f"--templates is for zero-shot classification, and the task is {task}.")
    if task == "probe":
        if split in ("train", "all"):
            raise ZooError("A probe learns from the train split, so it must score val or test.")
        scores = harness.probe(data.select("train"), examples, data.classes or (), config.probe)
    else:
        scores = harness.score(task, examples, data.classes or (), network.templates(templates))

    origin = {"checkpoint": network.name, "step": network.description.step, "dataset": data.name}
    result = {**origin, "split": split, "task": task, **scores.metrics, "skipped": [*data.skipped]}
    if strangers := scores.metrics.get("unknown_classes"):
        log.warning(
            "The model never saw these classes, so their %d examples count as wrong: %s.",
            sum(strangers.values()),
            listed(strangers),
        )
    if predictions and scores.guesses:
        tables.write_predictions(predictions, scores.guesses, examples.names)
    if output:
        tables.write_json(output, result)
    return result


def _open(
    network: Network,
    spec: Spec | None,
    asked: recipes.Table,
    data_dir: PathLike | None,
    split: str | None,
    task: str | None,
) -> tuple[Dataset, bool]:
    """The data, and whether the network trained on it: then it has the run's own splits."""
    recipe, fingerprint = network.description.recipe, network.description.data_fingerprint
    if spec is None and (recipe is None or recipe["dataset"] == ARRAYS):
        raise ZooError(f"{network.name} names no data of its own. Give a dataset to score.")
    recipe = recipe or {"dataset": None, "data": {}}
    source = recipe["dataset"] if spec is None else spec

    def opened(settings: recipes.Table) -> Dataset:
        return open_dataset(
            source, recipes.validated(DataConfig, recipes.merged(settings, asked)), data_dir
        )

    def scores_test(data: Dataset) -> bool:
        return split in (None, "test") and "test" in data.splits

    own = recipe["data"]
    if _same_name(source, recipe["dataset"]):
        data = opened(own)
        drawn = (data.unsplit or own["holdout"]) and not (own | asked)["validation"]
        if drawn and split != "all" and not scores_test(data) and data.fingerprint != fingerprint:
            raise ZooError(
                f"{data.name} or its held-out part has changed since training, so examples that "
                "the network learnt could be scored. Give data that it has not seen, or "
                "--split=all."
            )
        return data, True
    columns = {key: value for key, value in own.items() if key.endswith("_column")}
    data = opened(columns | {"holdout": None if task == "probe" or split == "val" else 0.0})
    if fingerprint and not scores_test(data):
        # Its own data is also known by its contents, after a move or as arrays.
        with contextlib.suppress(ZooError):
            if (same := opened(own)).fingerprint == fingerprint:
                return same, True
    return data, False


def _same_name(spec: Spec, name: str | None) -> bool:
    if not isinstance(spec, str | os.PathLike):
        return False
    return name in (spec, os.path.abspath(os.path.expanduser(spec)))  # noqa: PTH100, PTH111


def _held_out_split(data: Dataset, trained_on: bool) -> str:
    for split in ("test", "val"):
        if split in data.splits:
            return split
    if trained_on:
        raise ZooError(
            f"The network trained on all of {data.name}. Give other data, or ask for its training "
            "examples with --split=train."
        )
    return "all"
