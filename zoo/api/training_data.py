"""The data of a run: opened, checked, kept apart from its scores, and summarised."""

import dataclasses
from typing import NamedTuple

from zoo.checkpoints import lineage
from zoo.checkpoints.description import Weights
from zoo.config import Recipe
from zoo.data.dataset import Dataset
from zoo.data.leaks import require_shared_classes, without_seen
from zoo.data.preprocessing import Preprocessing
from zoo.data.record import Record
from zoo.data.sources import Reader, Spec
from zoo.errors import ZooError, listed
from zoo.evaluation.classification import require_room_for_confusion
from zoo.evaluation.harness import choose_task
from zoo.files import PathLike
from zoo.models import registry

_LISTED_CLASSES = 30


class TrainingData(NamedTuple):
    dataset: Dataset  # What is trained on and scored.
    fingerprint: str  # Of the data as it lies, before anything is left out.
    record: Record  # What the run and its ancestors will have trained on.
    left_out: int  # Of the training split.
    unscored: int  # Held-out examples that only an ancestor trained on.
    is_divided_already: bool  # `val` was to be drawn, but an ancestor has decided every example.


def open_training_data(
    recipe: Recipe, spec: Spec, data_dir: PathLike | None, weights: Weights | None, resumed: bool
) -> TrainingData:
    """`weights` are those that the run starts from or, if it is `resumed`, its own."""
    description = weights.description if weights else None
    reader = Reader(recipe.data, data_dir, verify=True)
    if description:
        format_1 = resumed and description.format_version == 1
        columns = description.preprocessing.columns or ()
        reader = dataclasses.replace(reader, columns=columns, format_1=format_1)
    given = reader.read(spec)
    record = lineage.record_of(weights, spec, data_dir) if weights else Record()
    whole = reader.divide(given, record)
    if not resumed:
        _require_trainable(recipe, whole, record)
    dataset = lineage.training_part(whole, description if resumed else None)
    held_out = {name: dataset.splits[name] for name in dataset.splits.keys() & {"val", "test"}}
    unscored = sum(int(record.seen(dataset, *pair).sum()) for pair in held_out.items())
    is_divided_already = "holdout_seed" in whole.settings_used and record.covers(
        given.select("train")
    )
    record = record.after(dataset)
    return TrainingData(
        _with_scorable_splits(whole, dataset, record),
        whole.fingerprint,
        record,
        len(whole.select("train")) - len(dataset.select("train")),
        unscored,
        is_divided_already,
    )


def _require_trainable(recipe: Recipe, dataset: Dataset, record: Record) -> None:
    if dataset.doubt:
        raise ZooError(dataset.doubt)
    dual, examples = registry.lookup(recipe.model).dual, dataset.select("train")
    if choose_task(None, dual, examples) != "retrieval":
        _require_classes(recipe, dataset, dual)
    is_first_draw = "holdout_seed" in dataset.settings_used and not len(record.trained)
    classes = dataset.splits["val"].class_count if "val" in dataset.splits else 0
    if is_first_draw and dataset.group_columns and classes < min(examples.class_count, 2):
        raise ZooError(
            f"No validation split can be drawn from {dataset.name} while rows that share "
            f"{' or '.join(dataset.group_columns)} stay together. Name a finer column with "
            '--set=data.group_column=NAME, or none with --set=data.group_column="".'
        )


def _require_classes(recipe: Recipe, dataset: Dataset, dual: bool) -> None:
    counts = dataset.class_counts("train")
    if not recipe.task and (found := dataset.other_task()):
        task, reason = found
        raise ZooError(
            f"The labels of {dataset.name} {reason}. That calls for --task={task}, which is not "
            "supported yet. If each label is one class, say so with --task=classify."
        )
    if len(counts) < 2:
        raise ZooError(
            f"{dataset.name} has only the class {listed(counts)} to learn; training needs two."
        )
    require_room_for_confusion(len(dataset.classes or ()))
    for split in dataset.splits.keys() - {"train", "val" if dataset.drawn else ""}:
        if not dual:  # A dual encoder may be scored on classes that it has never seen.
            require_shared_classes(dataset, split)
        if len(own := dataset.class_counts(split)) == 1:
            raise ZooError(
                f"The {split} split of {dataset.name} has only the class {listed(own)}, and a "
                "score needs two. Add the others, or move it out of the dataset."
            )


def _with_scorable_splits(whole: Dataset, dataset: Dataset, record: Record) -> Dataset:
    dataset = without_seen(dataset, record)
    for split in ("val", "test"):
        examples = dataset.splits.get(split)
        if examples and examples.captions is None and examples.class_count < 2:
            dataset = dataset.with_splits(**{split: examples.take([])})
            dataset = dataset.noting(f"{split} is left with one class, so it is not scored.")
    if "holdout_seed" in whole.settings_used and "val" not in whole.splits:
        return dataset.noting(
            "Nothing can be held out: an earlier run trained on every example or on its group, or "
            "each class has only one example that is not a copy."
        )
    learnt = dataset.class_counts("train")
    if unlearnt := [name for name in dataset.class_counts("all") if name not in learnt]:
        return dataset.noting(f"Scored, but with no training example: {listed(unlearnt)}.")
    return dataset


def summary(dataset: Dataset, preprocessing: Preprocessing) -> str:
    """What was understood of the data, for the user to check before step 1."""
    splits = [f"{name} {len(examples):,}" for name, examples in dataset.splits.items()]
    rows = {"splits": ", ".join(splits)}
    if dataset.drawn:
        groups = " and ".join(dataset.group_columns)
        rows["splits"] += f" (val is drawn from train{f', by {groups}' if groups else ''})"
    if dataset.classes:
        counts = [dataset.class_counts(split) for split in dataset.splits]
        each = [
            f"{name[:60]} ({'/'.join(f'{own.get(name, 0):,}' for own in counts)})"
            for name in dataset.classes
        ]
        order = "/".join(dataset.splits)
        rows["classes"] = (
            f"{len(each):,}, with examples in {order}: {listed(each, _LISTED_CLASSES)}"
        )
    if preprocessing.columns:
        rows["columns"] = listed(preprocessing.columns, 60)
    rows["input"] = preprocessing.describe()
    lines = [f"  {title:<8} {text}" for title, text in rows.items()]
    return "\n".join([*lines, *(f"  {'note':<8} {note}" for note in dataset.notes[:20])])
