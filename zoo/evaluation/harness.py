"""The one harness. Training, `zoo evaluate` and `zoo.evaluate` all score through it."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from zoo.checkpoints.description import Description
from zoo.data.captions import Captions, tokenize
from zoo.data.dataset import Examples
from zoo.data.templates import prompts_for
from zoo.data.tokenizer import Tokenizer
from zoo.errors import ZooError, listed, unknown
from zoo.evaluation import classification, detection, retrieval
from zoo.evaluation.classes import match_classes
from zoo.evaluation.classification import Guesses
from zoo.evaluation.runner import Runner
from zoo.models.calling import Variables, layer_names

TASKS = ("classify", "zero_shot", "retrieval", "probe")


class Scores(NamedTuple):
    metrics: dict[str, Any]
    guesses: Guesses | None = None  # Each example's outcome, for tasks with labels.

    @property
    def headline(self) -> float:
        """The one number that ranks checkpoints."""
        if "accuracy" in self.metrics:
            return self.metrics["accuracy"]
        return float(np.mean([value for name, value in self.metrics.items() if "recall" in name]))


def choose_task(task: str | None, dual: bool, examples: Examples) -> str:
    """The task that suits the model and the data, or the reason why the given one does not."""
    captioned, labelled = examples.captions is not None, examples.labels is not None
    if task is not None and task not in TASKS:
        raise unknown("task", task, TASKS)
    if not (captioned or labelled):
        raise ZooError(
            "These images have no labels. Put them in a folder a class, or give a table with "
            "`image` and `label`. `zoo predict` needs no labels."
        )
    if not dual and (task in ("zero_shot", "retrieval") or not labelled):
        raise ZooError(
            "Captions, zero-shot and retrieval need a model that reads text, such as dual_encoder "
            "or clip_vit_b32.openai. A classifier needs data with a `label` column."
        )
    task = task or ("classify" if not dual else "retrieval" if captioned else "zero_shot")
    if not (captioned if task == "retrieval" else labelled):
        column = "caption" if task == "retrieval" else "label"
        raise ZooError(f"The task {task} needs a {column} for each image, and this data has none.")
    return "zero_shot" if dual and task == "classify" else task


@dataclasses.dataclass(frozen=True)
class Harness:
    runner: Runner
    description: Description
    variables: Variables
    tokenizer: Tokenizer | None = None
    batch_size: int | None = None
    keep_logits: bool = False
    # The last prompts' embeddings, which a network keeps from one call to the next.
    remembered: dict[str, Any] = dataclasses.field(default_factory=dict)

    def require_text(self) -> Tokenizer:
        if self.tokenizer is None:
            raise ZooError(
                f"{self.description.model} is a classifier: it reads no text and knows only the "
                "classes that it was trained on. Texts, class names of your own and searches need "
                "a dual encoder, such as clip_vit_b32.openai."
            )
        return self.tokenizer

    def score(
        self, task: str, examples: Examples, classes: Sequence[str], templates: Sequence[str]
    ) -> Scores:
        """Scores one of the tasks that need no fitting. `classes` names the examples' labels."""
        if task == "retrieval":
            return self._retrieval(examples)
        assert examples.labels is not None
        if task == "zero_shot":
            logits = self.zero_shot_logits(examples, classes, templates)
            return self.compare(logits, examples, examples.labels, classes)
        labels, names = self._own_labels(examples.labels, classes)
        logits = self.runner.outputs(self.variables, examples, self.batch_size)
        return self.compare(logits, examples, labels, names)

    def encode_texts(self, texts: Sequence[str]) -> np.ndarray:
        return self.runner.texts(self.variables, tokenize(self.require_text(), texts)[0])

    def zero_shot_logits(
        self, examples: Examples, classes: Sequence[str], templates: Sequence[str]
    ) -> Iterator[np.ndarray]:
        """A class's weights are the mean of its prompts' embeddings, at unit length."""
        names = self.description.prompt_names(classes)
        prompts = [prompt for own in prompts_for(names, templates) for prompt in own]
        weights = (
            self._encode_prompts(prompts).reshape(len(classes), len(templates), -1).mean(axis=1)
        )
        scale = np.exp(np.asarray(self.variables["params"]["logit_scale"]))
        weights *= scale / np.linalg.norm(weights, axis=1, keepdims=True)
        # NumPy's threaded product would fight the next batch for the cores; einsum has no threads.
        for images in self.runner.outputs(self.variables, examples, self.batch_size):
            yield np.einsum("ne,ce->nc", images, weights)

    def _encode_prompts(self, prompts: list[str]) -> np.ndarray:
        leaves = jax.tree.leaves(self.variables["params"])
        key = (prompts, self.runner, [*map(id, leaves)])
        if (last := self.remembered.get("prompts")) is None or last[0] != key:
            # The leaves are held, so that no other array can take one of their ids.
            last = self.remembered["prompts"] = (key, self.encode_texts(prompts), leaves)
        return last[1]

    @property
    def layers(self) -> list[str]:
        return layer_names(self.runner.activation_shapes(self.variables))

    def _own_labels(
        self, labels: np.ndarray, classes: Sequence[str]
    ) -> tuple[np.ndarray, list[str]]:
        """Renumbers labels as the model does. Classes that it never saw follow its own."""
        known = self.description.classes or ()
        matched = match_classes(classes, known, self.description.class_aliases)
        present = np.unique(labels)
        strangers = present[matched[present] < 0]
        if len(strangers) == len(present):
            raise ZooError(
                f"None of the data's classes ({listed(classes)}) is one of the model's "
                f"({listed(known)}). Rename them, train a new head with --init_from, or use "
                "--task=probe."
            )
        matched[strangers] = len(known) + np.arange(len(strangers))
        return matched[labels], [*known, *(classes[each] for each in strangers)]

    def compare(
        self,
        logits: Iterator[np.ndarray],
        examples: Examples,
        labels: np.ndarray,
        classes: Sequence[str],
    ) -> Scores:
        guesses = classification.compare(logits, labels, classes, self.keep_logits)
        metrics = guesses.summary()
        if examples.set_sizes is not None:
            outcomes = np.asarray(examples.labels) == 1, guesses.guesses == labels
            metrics["by_set_size"] = detection.by_set_size(examples.set_sizes, *outcomes)
        return Scores(metrics, guesses)

    def _retrieval(self, examples: Examples) -> Scores:
        captions = Captions.of(examples, None, ())
        tokens, rows, truncated = captions.distinct_tokens(self.require_text())
        pairs = np.stack([np.repeat(np.arange(len(examples)), captions.count), rows], axis=1)
        images = self.runner.embeddings(self.variables, examples, self.batch_size)
        recalls = retrieval.recalls(images, self.runner.texts(self.variables, tokens), pairs)
        counts = {"examples": len(examples), "captions": len(tokens)}
        return Scores(recalls | counts | {"truncated_captions": truncated})
