"""Puts weights and data together as a trainer, and as a way to score it."""

import dataclasses

import jax

from zoo.api.trunk import past_frozen_trunk
from zoo.checkpoints.description import Weights
from zoo.config import Recipe
from zoo.data.captions import Captions
from zoo.data.dataset import Dataset
from zoo.evaluation import detection
from zoo.evaluation.classes import match_classes
from zoo.evaluation.classification import has_unequal_classes
from zoo.evaluation.harness import Harness, Scores, choose_task
from zoo.evaluation.runner import Runner
from zoo.models import registry
from zoo.models.calling import Caller
from zoo.models.modes import require_training_mode
from zoo.sharding import Placement
from zoo.training.contrastive import CaptionTargets, Contrastive
from zoo.training.objectives import Classification, Objective
from zoo.training.trainer import Trainer, batch_size_for


class Assembly:
    """A trainer with its held-out data. A frozen trunk's features stand in for the images."""

    def __init__(
        self, recipe: Recipe, dataset: Dataset, weights: Weights, placement: Placement | None = None
    ) -> None:
        self.recipe, self.dataset, self.description = recipe, dataset, weights.description
        train = dataset.select("train")
        placement = placement or Placement.for_batch(batch_size_for(recipe, len(train)))
        module = registry.create_model(recipe.model, **self.description.architecture)
        whole = Caller(module, self.description.preprocessing, recipe.precision)
        if not registry.uses_own_layers(recipe.model, module):
            require_training_mode(whole, weights.variables)
        caller, self._splits = past_frozen_trunk(recipe, dataset, weights, Runner(whole, placement))
        self._tokenizer = self.description.make_tokenizer()
        objective: Objective
        targets: object
        if self._tokenizer is None:
            loss = recipe.loss
            objective = Classification(recipe.rule, loss.label_smoothing, loss.classification)
            known, aliases = self.description.classes or (), self.description.class_aliases
            targets = match_classes(dataset.classes or (), known, aliases)[train.labels]
        else:
            objective = Contrastive(caller, recipe.batch_parts)
            captions = Captions.of(
                train, self.description.prompt_names(dataset.classes), recipe.text.templates
            )
            targets = CaptionTargets.of(captions, self._tokenizer)
        self.trainer = Trainer(
            recipe, caller, weights.variables, objective, self._splits["train"], targets, placement
        )
        # Scores are in float32 whatever the training's precision, as `zoo evaluate` gives them.
        self._runner = Runner(dataclasses.replace(caller, precision="float32"), placement)
        self._shapes = jax.tree.map(
            lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=x.sharding),
            self.trainer.variables,
        )
        self._latest: dict[str, tuple[int, Scores]] = {}

    def score(self, split: str) -> Scores:
        """The current weights' scores on a split."""
        if split not in self._latest or self._latest[split][0] != self.trainer.step:
            examples = self._splits[split]
            harness = Harness(
                self._runner, self.description, self.trainer.variables, self._tokenizer
            )
            task = choose_task(None, self._runner.caller.dual, examples)
            classes, templates = self.dataset.classes or (), self.recipe.text.templates
            self._latest[split] = (
                self.trainer.step,
                harness.score(task, examples, classes, templates),
            )
        return self._latest[split][1]

    def compile_scoring(self) -> None:
        """Safe in another thread while the trainer runs."""
        for name in self._splits.keys() - {"train"}:
            self._runner.compile_outputs(self._shapes, self._splits[name])

    def monitor(self) -> dict[str, float]:
        """The logged scores: on `val` or, without one, on `test`, which chooses nothing."""
        split = next((name for name in ("val", "test") if name in self._splits), None)
        if split is None:
            return {}
        scores = self.score(split)
        shown = {
            name: value
            for name, value in scores.metrics.items()
            if name in ("loss", "accuracy") or "recall" in name
        } | detection.flat(scores.metrics.get("by_set_size", {}))
        shown["score"] = scores.headline
        # Plain accuracy would choose a step that ignores a rare class. Format 1 began with it.
        if has_unequal_classes(scores.metrics) and self.description.format_version > 1:
            shown["score"] = shown["balanced_accuracy"] = scores.metrics["balanced_accuracy"]
        return {f"{split}_{name}": value for name, value in shown.items()}
