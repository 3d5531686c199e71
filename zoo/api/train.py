"""`zoo.train`: from settings to a finished run folder."""

import contextlib
import functools
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax

from zoo import recipes, sharding
from zoo.api import resolving, runs, starting
from zoo.api.assembling import Assembly
from zoo.api.compilation import remember_compilations
from zoo.api.network import Network, load
from zoo.api.training_data import TrainingData, open_training_data, summary
from zoo.api.unused import refuse_unused_settings
from zoo.checkpoints import storage
from zoo.checkpoints.description import Weights
from zoo.checkpoints.run_folder import RunFolder
from zoo.config import DataConfig, Precision, Recipe
from zoo.data.sources import ARRAYS, Spec, name_of
from zoo.data.unused import refuse_unused_data_dir
from zoo.errors import ZooError, for_caller, get_logger
from zoo.files import PathLike, guarded, refuse_address
from zoo.reports.run_report import load_libraries, write_run_report
from zoo.training.calendar import Calendar
from zoo.training.log import MetricsLog
from zoo.training.loop import Loop
from zoo.training.saving import Saver, last_whole

log = get_logger(__name__)


class _Request(NamedTuple):
    """A run as it was asked for, and its folder."""

    run: RunFolder
    recipe: Recipe
    usual: Recipe
    spec: Spec
    data_dir: PathLike | None
    same_source: bool | None  # Whether a run that has begun did so from `init_from` as it is now.


class Outcome(NamedTuple):
    run: RunFolder
    split: str | None  # None if the data has nothing held out.
    metrics: dict[str, Any]


def train(
    model: str | None = None,
    dataset: Spec | None = None,
    *,
    config: PathLike | None = None,
    workdir: PathLike | None = None,
    epochs: float | None = None,
    steps: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    seed: int | None = None,
    precision: Precision | None = None,
    task: str | None = None,
    init_from: PathLike | None = None,
    freeze: Sequence[str] | str | None = None,
    checkpoint_every: int | None = None,
    data_dir: PathLike | None = None,
    set: recipes.Settings = (),
    coordinator: str | None = None,
    num_processes: int | None = None,
    process_id: int | None = None,
    distributed: bool = False,
) -> Network:
    """Trains, or resumes, a run and returns its last step. Keywords are `zoo train`'s flags.

    `dataset` may also be `(images, labels)`, and `set` a mapping with dotted keys.
    """
    return load(train_run(**locals()).run.path)


@guarded
def train_run(
    *,
    config: PathLike | None,
    workdir: PathLike | None,
    data_dir: PathLike | None,
    set: recipes.Settings,
    coordinator: str | None,
    num_processes: int | None,
    process_id: int | None,
    distributed: bool,
    **named: Any,
) -> Outcome:
    """What `train` and the command share. `named` holds the flags that are recipe keys."""
    arrays = None if isinstance(named["dataset"], str | os.PathLike | None) else named["dataset"]
    file = recipes.read_config(config) if config else {}
    flags = _from_flags(named if arrays is None else named | {"dataset": ARRAYS})
    asked = recipes.merged(file, flags, recipes.from_settings(set))
    if arrays is not None and asked["dataset"] != ARRAYS:
        raise ZooError("The data is given both as arrays and by the setting `dataset`. Give one.")
    for path in filter(None, (workdir, data_dir)):
        refuse_address(path)
    sharding.join_cluster(coordinator, num_processes, process_id, distributed)
    remember_compilations()
    run = None if workdir is None else runs.named_folder(workdir)
    if run:
        sharding.require_shared(run.path)
    request, start = _located(asked, arrays, run, data_dir)
    if config and not os.path.isfile(os.path.expanduser(config)):  # noqa: PTH111, PTH113
        built_in = recipes.merged(request.usual.model_dump(exclude_none=True), file)
        request = request._replace(usual=recipes.validated(Recipe, built_in))
    if run is None:
        sharding.require_shared(request.run.path)
    try:
        return _train_in(request, start)
    except OSError as error:
        raise ZooError(
            f"Cannot use {error.filename or request.run.path}: {error.strerror}. No checkpoint was "
            "harmed."
        ) from error


def _located(
    asked: recipes.Table, arrays: Any, run: RunFolder | None, data_dir: PathLike | None
) -> tuple[_Request, dict[str, Any]]:
    """The request, and what is open already: the `source` weights, and perhaps the `data`.

    Those are in a dict, so that whoever takes them out holds the only reference.
    """
    source, is_source = None, False
    if init_from := recipes.validated(Recipe, asked).init_from:
        source, is_source = resolving.source_for(init_from, run)

    def resolved(format_1: bool) -> tuple[Recipe, Recipe]:
        recipe, _, usual = resolving.resolve(asked, source, format_1)
        name = ARRAYS if arrays is not None else name_of(recipe.dataset)
        return recipe.model_copy(update={"dataset": name}), usual

    recipe, usual = resolved(format_1=True)
    spec = asked.get("dataset", recipe.dataset) if arrays is None else arrays
    start: dict[str, Any] = {"source": source}
    run = run or runs.format_1_folder(recipe, spec, source)
    begun = run and runs.description_in(run)
    if not (begun and begun.format_version == 1):
        recipe, usual = resolved(format_1=False)
    if run is None and arrays is not None:
        # Arrays have no name, so their contents name the folder.
        start["data"] = open_training_data(recipe, spec, data_dir, source, resumed=False)
        run = runs.default_folder(recipe, source, start["data"].fingerprint)
    run = run or runs.default_folder(recipe, source)
    same_source = runs.began_from(run, source) if source and is_source else None
    return _Request(run, recipe, usual, spec, data_dir, same_source), start


def _from_flags(named: dict[str, Any]) -> recipes.Table:
    keys = {"learning_rate": "optimizer.learning_rate", "checkpoint_every": "checkpoints.every"}
    flags = {keys.get(name, name): value for name, value in named.items()}
    if flags["steps"] is not None:
        del flags["epochs"]
    return recipes.from_settings(flags)


@contextlib.contextmanager
def _held(run: RunFolder, needed: bool) -> Iterator[None]:
    with run.locked() if needed and sharding.is_writer() else contextlib.nullcontext():
        sharding.largest_everywhere(0)  # No process goes on unless the writer has the lock.
        yield


def _train_in(request: _Request, start: dict[str, Any]) -> Outcome:
    """Every check comes before the first write, so a refused run changes and creates nothing."""
    run, recipe = request.run, request.recipe
    used = run.read_recipe() is not None
    with _held(run, needed=used):
        snapshot = last_whole(run) if used else None
        if snapshot:
            start.clear()
            weights, data = snapshot.weights, _data_to_resume(request, snapshot.weights)
        else:
            weights, data = _begin(request, **start)
            start.clear()
        assembly = Assembly(recipe, data.dataset, weights)
        trainer = assembly.trainer
        own = {
            "recipe": recipe.model_dump(mode="json"),
            "data_fingerprint": data.fingerprint,
            "left_out": data.left_out,
            "trained_checksum": data.dataset.trained_checksum,
        }
        # A number of evaluations that the user chose is not cut down to one an epoch.
        chosen = recipe.evaluations != request.usual.evaluations
        exact = chosen and weights.description.format_version > 1
        calendar = Calendar(
            recipe, trainer.steps, 1 if exact else trainer.examples / trainer.batch_size
        )
        saver = Saver(run, weights.description.model_copy(update=own), data.record, calendar)
        progress = saver.resume(trainer, snapshot) if snapshot else {}
        del snapshot, weights
        trainer.require_room()
        with _held(run, needed=not used):
            if sharding.is_writer():
                if not used and run.read_recipe():
                    raise ZooError(f"Another process has just begun a run in {run.path}.")
                if run.read_recipe() != recipe:
                    run.write_recipe(recipe)
            saver.clear_after(trainer.step)
            metrics = MetricsLog(run, trainer.step, progress, sharding.is_writer())
            metrics.rewind()
            _announce(run, assembly)
            seconds, chores = recipe.checkpoints.seconds, functools.partial(_get_ready, assembly)
            Loop(trainer, run, calendar, saver, metrics, assembly.monitor, seconds, chores).fit()
            return _conclude(run, assembly, metrics)


def _data_to_resume(request: _Request, weights: Weights) -> TrainingData:
    run, recipe = request.run, request.recipe
    runs.refuse_other_run(run, recipe, True, request.same_source)  # Before any data is read.
    data = open_training_data(recipe, request.spec, request.data_dir, weights, resumed=True)
    same_data = data.fingerprint == weights.description.data_fingerprint
    runs.refuse_other_run(run, recipe, same_data, request.same_source)
    return data


def _begin(
    request: _Request, source: Weights | None, data: TrainingData | None = None
) -> tuple[Weights, TrainingData]:
    recipe = request.recipe
    runs.refuse_other_run(request.run, recipe, None, None)
    refuse_unused_data_dir(request.data_dir, request.spec, recipe.data.validation)
    data = data or open_training_data(recipe, request.spec, request.data_dir, source, resumed=False)
    if source:
        weights = starting.adapted_weights(recipe, data.dataset, source)
        checksum = {"source_checksum": storage.checksum(source.variables)}
        weights = weights._replace(description=weights.description.model_copy(update=checksum))
    else:
        weights = starting.fresh_weights(recipe, data.dataset)
    unscored = {"unscored": data.unscored}
    weights = weights._replace(description=weights.description.model_copy(update=unscored))
    refuse_unused_settings(recipe, request.usual, data.dataset, weights)
    if source and data.is_divided_already:
        reason = "every example keeps the side that it had for init_from"
        earlier = DataConfig.model_validate((source.description.recipe or {}).get("data", {}))
        is_set = {"holdout": recipe.data.holdout, "holdout_seed": recipe.data.holdout_seed}
        recipes.refuse_unused(
            recipe.data, earlier, {key: own and reason for key, own in is_set.items()}, "data."
        )
    return weights, data


def _get_ready(assembly: Assembly) -> None:
    """What scoring and the report would otherwise wait for: a fifth of a short run."""
    assembly.compile_scoring()
    load_libraries()


def _announce(run: RunFolder, assembly: Assembly) -> None:
    trainer, recipe = assembly.trainer, assembly.recipe
    parameters = sum(leaf.size for leaf in jax.tree.leaves(trainer.variables["params"]))
    devices = trainer.placement.devices
    _say(
        f"{recipe.model} ({parameters:,} parameters) on {recipe.dataset} "
        f"({trainer.examples:,} examples): {trainer.steps:,} steps of {trainer.batch_size} "
        f"on {len(devices)} x {devices[0].device_kind}, in {run.path}\n"
        + summary(assembly.dataset, assembly.description.preprocessing)
    )
    if trainer.step == trainer.steps:
        log.info("This run is already finished.")
    elif trainer.step:
        log.info("Resuming from step %d.", trainer.step)


def _say(text: str) -> None:
    """Python shows no INFO messages by default, and this one must be seen unless it is silenced."""
    if log.isEnabledFor(logging.INFO):
        log.info("%s", text)
    elif logging.getLogger("zoo").level == logging.NOTSET and sharding.is_writer():
        print(for_caller(text), file=sys.stderr)


def _conclude(run: RunFolder, assembly: Assembly, metrics: MetricsLog) -> Outcome:
    splits = assembly.dataset.splits
    split = next((name for name in ("test", "val") if name in splits), None)
    scores = assembly.score(split) if split else None
    weights = Weights(assembly.description, sharding.to_host(assembly.trainer.variables))
    if sharding.is_writer():
        write_run_report(run, weights, metrics.rows, split, splits.get(split or ""), scores)
    return Outcome(run, split, scores.metrics if scores else {})
