"""Finds a recipe's run folder, and refuses one that holds another run."""

import contextlib
import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from flax.traverse_util import flatten_dict

from zoo import recipes
from zoo.checkpoints import lineage, storage
from zoo.checkpoints.description import Description, Weights
from zoo.checkpoints.run_folder import RUNS, RunFolder
from zoo.config import Recipe
from zoo.data.sources import ARRAYS, Spec
from zoo.errors import ZooError, listed
from zoo.files import PathLike, refuse_inside_run


def named_folder(workdir: PathLike) -> RunFolder:
    run = RunFolder(workdir)
    refuse_inside_run(run.path.resolve() / "run")
    return run


def _folder(recipe: Recipe, *details: object) -> RunFolder:
    identity = "".join([recipe.model_dump_json(), *map(str, details)])
    name = re.sub(r"[^\w.-]", "_", f"{recipe.model}-{Path(recipe.dataset).stem}").encode()[:200]
    digest = hashlib.sha256(identity.encode()).hexdigest()[:8]
    return RunFolder(RUNS / f"{name.decode(errors='ignore')}-{digest}")


def default_folder(recipe: Recipe, source: Weights | None, fingerprint: str = "") -> RunFolder:
    """The folder under runs/ that only this recipe, source and arrays' `fingerprint` map to."""
    run = _folder(recipe, fingerprint)
    if source is None or began_from(run, source) is not False:
        return run
    return _folder(recipe, fingerprint, storage.checksum(source.variables))


def format_1_folder(recipe: Recipe, spec: Spec, source: Weights | None) -> RunFolder | None:
    """The run of format 1 that this recipe and data began under runs/, if there is one."""
    if recipe.dataset != ARRAYS:
        candidates = [_folder(recipe)]
    else:
        prefix = _folder(recipe).path.name.rpartition("-")[0]
        candidates = [RunFolder(path) for path in RUNS.glob(f"{prefix}-*")]
    for run in candidates:
        description = description_in(run)
        if description is None or description.format_version > 1:
            continue
        if recipe.dataset == ARRAYS:
            if _folder(recipe, description.data_fingerprint).path != run.path:
                continue
            reader = lineage.reader_of(description, None)
            if reader.divide(reader.read(spec)).fingerprint != description.data_fingerprint:
                continue
        if source is None or began_from(run, source) is not False:
            return run
    return None


def description_in(run: RunFolder) -> Description | None:
    """That of the newest step which has a whole one."""
    for step in reversed(run.steps()):
        with contextlib.suppress(storage.DamagedCheckpoint):
            return storage.read_description(run.checkpoint(step))
    return None


def began_from(run: RunFolder, source: Weights) -> bool | None:
    """Whether a run began from these weights, or None if there is no telling."""
    if (description := description_in(run)) is None:
        return None
    if description.source_checksum is not None:
        return description.source_checksum == storage.checksum(source.variables)
    with contextlib.suppress(storage.DamagedCheckpoint):
        if 0 in run.steps():  # Format 1 has no checksum, but step 0 has the weights themselves.
            first = storage.load_snapshot(run.checkpoint(0), with_optimizer=False).weights
            equal = list(_equal_kernels(first, source))
            return any(equal) if equal else None
    return None


def _equal_kernels(first: Weights, source: Weights) -> Iterator[bool]:
    own, other = (flatten_dict(each.variables["params"]) for each in (first, source))
    same_head = first.description.classes == source.description.classes
    for path in own.keys() & other.keys():
        if own[path].ndim > 1 and (same_head or path[0] != "logits"):
            yield np.array_equal(own[path], other[path])


def refuse_other_run(
    run: RunFolder, recipe: Recipe, same_data: bool | None, same_source: bool | None
) -> None:
    """The last two compare contents with the run's checkpoint, and are None if that is unknown."""
    used = run.read_recipe()
    if used is None:
        return
    old, new = (dict(recipes.flattened(each.model_dump())) for each in (used, recipe))
    # Data and weights may move, and a run may go on with its weights laid out for other devices.
    free = {"shard_parameters", *(("dataset", "data.validation") if same_data is not None else ())}
    free |= {"init_from"} if same_source else set()
    changes = [
        f"{key} = {old.get(key)!r}, not {new.get(key)!r}"
        for key in sorted((old.keys() | new.keys()) - free)
        if old.get(key) != new.get(key)
    ]
    remedy = f"Choose another --workdir, with --init_from={run.path} to go on from its weights."
    if changes:
        raise ZooError(f"{run.path} holds a different recipe: {listed(changes, 6)}. {remedy}")
    if same_data is False:
        where = "" if used.dataset == recipe.dataset else f" on {used.dataset}"
        raise ZooError(
            f"The data in {recipe.dataset} has changed since {run.path} began{where}. {remedy}"
        )
    if same_source is False:
        raise ZooError(
            f"The weights in {recipe.init_from} have changed since {run.path} began from them. "
            "Choose another --workdir or, to go on with this run, name the step that it began from "
            "(RUN@STEP)."
        )
