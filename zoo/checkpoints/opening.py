"""Finds the weights that a user names: a run, one of its steps, an export or published weights."""

import contextlib
import os
from pathlib import Path

from zoo.checkpoints.catalog import PUBLISHED
from zoo.checkpoints.description import Weights
from zoo.checkpoints.exported import read_safetensors
from zoo.checkpoints.published import is_published, load_published
from zoo.checkpoints.run_folder import RunFolder
from zoo.errors import ZooError, get_logger, unknown
from zoo.files import PathLike, input_path, local_path, storable

log = get_logger(__name__)


def _run_and_step(spec: str) -> tuple[Path, str | None]:
    is_model_and_file = "://" not in spec and is_published(spec)  # `resnet18:/a.pth` is no address.
    whole = Path(spec) if is_model_and_file else local_path(spec)
    run, at, which = spec.rpartition("@")
    if at and os.sep not in which and not whole.exists() and not is_published(spec):
        return local_path(run), which
    if whole.parent.name == "checkpoints" and whole.name.isdecimal():
        return whole.parent.parent, whole.name
    return whole, None


def canonical(spec: PathLike) -> str:
    """The same weights, named so that the working directory does not matter."""
    path, which = _run_and_step(os.fspath(spec))
    if not path.exists() and is_published(os.fspath(spec)):
        return os.fspath(spec)
    return storable(f"{path.resolve()}@{which}" if which else str(path.resolve()))


def open_weights(spec: PathLike) -> Weights:
    spec = os.fspath(spec)
    path, which = _run_and_step(spec)
    if path.is_file() and which is None:
        return read_safetensors(input_path(path))
    if path.is_dir():
        return _from_folder(path, which)
    if is_published(spec):
        return load_published(spec)
    neighbours = [str(each.parent) for each in sorted(path.parent.glob("*/config.toml"))]
    if path.is_symlink():
        raise ZooError(f"{path} is a link to {path.readlink()}, which is not there.")
    raise unknown("run folder, file or published weights", spec, [*neighbours, *PUBLISHED])


def _from_folder(path: Path, which: str | None) -> Weights:
    """A step of a run, or one step's folder that has been copied out of its run."""
    from zoo.checkpoints import storage  # Published weights start faster without orbax.

    if which is None and storage.is_checkpoint(path):
        return storage.load_snapshot(path, with_optimizer=False).weights
    try:
        snapshot = storage.load_snapshot(RunFolder(path).choose(which), with_optimizer=False)
    except storage.DamagedCheckpoint as error:
        raise ZooError(
            f"{error}\nAsk for another step with {path}@STEP, or run the training command "
            "again to go on from the step before."
        ) from None
    step, steps = snapshot.weights.description.step or 0, snapshot.progress.get("steps", 0)
    if which is None and step < steps:
        log.warning("%s is unfinished: this is step %d of %d.", path, step, steps)
    return _with_current_paths(snapshot.weights, RunFolder(path))


def _with_current_paths(weights: Weights, run: RunFolder) -> Weights:
    """If the data moved and the run was resumed there, only config.toml knows the new place."""
    if not (recipe := weights.description.recipe) or Path(recipe["dataset"]).exists():
        return weights
    with contextlib.suppress(ZooError):
        if (current := run.read_recipe()) and Path(current.dataset).is_absolute():
            data = recipe["data"] | {"validation": current.data.validation}
            moved = {"recipe": recipe | {"dataset": current.dataset, "data": data}}
            return weights._replace(description=weights.description.model_copy(update=moved))
    return weights
