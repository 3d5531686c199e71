"""Chooses what a network is scored on: which data, which split, and no example that it learnt."""

import contextlib
import dataclasses
import functools
from typing import NamedTuple

import numpy as np

from zoo import recipes
from zoo.checkpoints import lineage
from zoo.checkpoints.description import Weights
from zoo.config import DataConfig, ProbeConfig
from zoo.data.dataset import SPLITS, Dataset, Examples
from zoo.data.leaks import require_shared_classes, without_leaks
from zoo.data.record import Record, copies_among
from zoo.data.sources import ARRAYS, Reader, Spec, is_named, name_of
from zoo.data.unused import refuse_unused_data_dir, unused_data_settings
from zoo.errors import ZooError, get_logger, unknown
from zoo.evaluation.probe import draw_shots
from zoo.files import PathLike, local_path

log = get_logger(__name__)

_DIVIDING = ("holdout", "holdout_seed", "validation")


class Scored(NamedTuple):
    examples: Examples
    split: str
    left_out: int  # Examples of the split that the network was trained on.


@dataclasses.dataclass(eq=False)
class NetworkData:
    """A dataset as one network sees it. Its own data has the splits that it had in training.

    `asked` holds the user's `data.*` settings. `probing` says that the `train` split is needed too.
    """

    weights: Weights
    spec: Spec | None
    asked: recipes.Table
    data_dir: PathLike | None = None
    split: str | None = None
    probing: bool = False

    def __post_init__(self) -> None:
        recipe = self.weights.description.recipe or {}
        if self.spec is None and recipe.get("dataset", ARRAYS) in ("", ARRAYS):
            raise ZooError("These weights name no data of their own. Give some with --dataset.")
        self.source: Spec = recipe["dataset"] if self.spec is None else self.spec
        name = name_of(self.source)
        if self.spec is None and not (is_named(name) or local_path(name).exists()):
            raise ZooError(f"The run's data is no longer at {self.source}. Give it with --dataset.")
        if self.split not in (None, "all", *SPLITS) and not name.startswith("tfds:"):
            raise unknown("split", str(self.split), [*SPLITS, "all"])
        if self.probing and self.split not in (None, "val", "test"):
            raise ZooError("A probe learns from the train split, so it must score val or test.")
        self._as_trained = lineage.reader_of(self.weights.description, self.data_dir)
        self.dataset, self.is_own = self._open(recipe)
        self._refuse_unused(recipe)

    @functools.cached_property
    def record(self) -> Record:
        return lineage.record_of(self.weights, self.source, self.data_dir)

    def _reader(self, settings: recipes.Table) -> Reader:
        config = recipes.validated(DataConfig, recipes.merged(settings, self.asked))
        # A large set's other splits are not read. Drawing `val` would need them.
        whole = self.probing or config.holdout or config.validation
        only = None if whole else self.split or "held_out"
        return dataclasses.replace(self._as_trained, config=config, format_1=False, only=only)

    def _open(self, recipe: recipes.Table) -> tuple[Dataset, bool]:
        own, fingerprint = recipe.get("data", {}), self.weights.description.data_fingerprint
        same_name = name_of(self.source) == recipe.get("dataset") != ARRAYS
        if self._as_trained.format_1 and fingerprint and (same_name or not is_named(self.source)):
            with contextlib.suppress(ZooError):
                data = self._as_trained.divide(self._as_trained.read(self.source))
                if data.fingerprint == fingerprint:
                    same_name = True
                    if not self.asked:
                        return data, True
        if same_name:
            reader = self._reader(own)
            return reader.divide(reader.read(self.source), self.record), True
        layout = {key: value for key, value in own.items() if "column" in key or "folder" in key}
        needs_val = self.probing or self.split == "val"
        reader = self._reader(layout | {"holdout": None if needs_val else 0.0})
        data = reader.read(self.source)
        if self.split == "all":
            return reader.divide(data), False
        if fingerprint and not (self.split in (None, "test") and "test" in data.splits):
            # Its own data is also known by its contents, after a move or as arrays.
            with contextlib.suppress(ZooError):
                if (same := self._reader(own).divide(data, self.record)).fingerprint == fingerprint:
                    return same, True
        return reader.divide(data, self.record), False

    def _refuse_unused(self, recipe: recipes.Table) -> None:
        usual = self._as_trained.config if self.is_own else DataConfig()
        config = recipes.validated(DataConfig, recipes.merged(usual.model_dump(), self.asked))
        reasons = unused_data_settings(self.dataset)
        if not (self.probing or self.held_out_split in ("val", "train")):
            reasons |= dict.fromkeys(_DIVIDING, f"the split in use is {self.held_out_split}")
        if self.is_own and len(self.record.trained):
            fixed = "a run's own examples keep the side that they had in training"
            reasons |= dict.fromkeys(("holdout", "holdout_seed"), fixed)
        reasons |= dict.fromkeys(
            ("image_size", "channels"),
            "the network has its own input, whose size only evaluate can change",
        )
        recipes.refuse_unused(config, usual, reasons, "data.")
        refuse_unused_data_dir(self.data_dir, self.source, config.validation, recipe.get("dataset"))

    @property
    def held_out_split(self) -> str:
        """The split that was asked for, else `test`, else `val`, else all of the data."""
        splits = self.dataset.splits
        return self.split or next((name for name in ("test", "val") if name in splits), "all")

    def scored(self, limit: int | None, by_class: bool = True) -> Scored:
        """The examples to score. Only `--split=train` or `all` keeps those that were trained on."""
        data, split = self.dataset, self.held_out_split
        if data.doubt:
            raise ZooError(data.doubt)
        examples = data.select(split)
        chosen, left_out = self._limited(examples, limit), 0
        if self.split is None and split == "all" and (self.is_own or self.probing):
            raise self._nothing_left(split)
        # With a limit, the other files are not even decoded unless some must take a place.
        if self.split not in ("train", "all") and self.record.seen(data, split, chosen).any():
            seen = self.record.seen(data, split, examples)
            if seen.all():
                raise self._nothing_left(split)
            chosen, left_out = self._limited(examples.where(~seen), limit), int(seen.sum())
            message = "%d of the %d examples are left out, as the network was trained on them%s"
            log.warning(message, left_out, len(examples), self._groups_note())
        if by_class and chosen.labels is not None and chosen.class_count < 2:
            if limit == 1:
                raise ZooError("A score needs two classes, so --limit must be at least 2.")
            rest = f", apart from {left_out:,} that were trained on," if left_out else ""
            raise ZooError(
                f"The examples to score{rest} are all of the class "
                f"{(data.classes or ())[chosen.labels[0]]!r}, and a score needs two. Give data "
                "with a folder or a label for each class, or label images with `zoo predict`."
            )
        return Scored(chosen, "unseen" if left_out and split == "all" else split, left_out)

    def _limited(self, examples: Examples, limit: int | None) -> Examples:
        """A publisher has shuffled its set, so there the first ones are a fair sample."""
        first = examples.first(limit)
        is_fair = self.dataset.fixed and first.class_count == examples.class_count
        return first if is_fair else examples.spread(limit)

    def _nothing_left(self, split: str) -> ZooError:
        name = self.dataset.name
        if self.probing and split == "all" and not len(self.record.trained):
            return ZooError(f"{name} has no held-out part. Set data.holdout above 0.")
        note = self._groups_note()
        part = name if split == "all" else f"the {split} split of {name}"
        asking = "" if self.probing else ", or ask for them with --split=train or --split=all"
        return ZooError(
            f"The network was trained on all of {part}, so no example is left to score. Give data "
            f"that it has not seen{asking}."
            + (f" That counts training on an example itself{note}" if len(note) > 1 else "")
        )

    def _groups_note(self) -> str:
        if not (columns := " or ".join(self.dataset.group_columns)):
            return "."
        return f' or on another with the same {columns}. --set=data.group_column="" ignores groups.'

    def shots(self, config: ProbeConfig, scored: Scored) -> Examples:
        """A few `train` examples of each class for a probe, and no copy of one that is scored."""
        data, split = self.dataset, self.held_out_split
        is_learnt = set(data.classes or ()) <= set(self.weights.description.classes or ())
        if not is_learnt and (found := data.other_task()):
            raise ZooError(f"A probe needs classes, and the labels of {data.name} {found[1]}.")
        require_shared_classes(data, split)

        def draw(examples: Examples) -> Examples:
            return examples.take(draw_shots(np.asarray(examples.labels), config.shots, config.seed))

        shots = draw(
            train := (without_leaks(data) if data.subject_columns else data).select("train")
        )
        if split not in data.published_splits and copies_among(shots, scored.examples.keys).any():
            shots = draw(train.where(~copies_among(train, scored.examples.keys)))
            if shots.class_count < train.class_count:
                raise ZooError(
                    f"Some classes of {data.name} have only copies of {split} examples in train, "
                    "so a probe has nothing to learn them from. Remove the copies from one side."
                )
        return shots
