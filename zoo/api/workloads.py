"""The real training step or inference call of a model, set up to be timed."""

import contextlib
import dataclasses
import math
import time
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.extend.backend import get_backend
from jaxlib import _jax

from zoo import layers, recipes
from zoo.api import resolving, starting
from zoo.api.assembling import Assembly
from zoo.api.compilation import nothing_remembered
from zoo.api.unused import refuse_unused_settings
from zoo.checkpoints.description import Weights
from zoo.config import Recipe
from zoo.data.dataset import Dataset, Examples
from zoo.data.loading import load_all
from zoo.data.sources import ARRAYS, is_named, open_dataset
from zoo.errors import ZooError, unknown
from zoo.evaluation.harness import choose_task
from zoo.memory import require_memory
from zoo.models import registry
from zoo.models.calling import Caller
from zoo.sharding import Placement

SYNTHETIC_BYTES = 2**26  # Larger than a processor's caches, as real sets are.
ENDLESS = 10**9


class Unfit(Exception):
    """One setting of a sweep cannot be run, for a reason that its row will give."""


class Workload:
    """A compiled program on its arguments. `run(steps)` returns when the results are there."""

    compiled: Any
    compile_seconds: float
    run: Callable[[int], Any]
    _one_step: tuple[Callable[..., Any], tuple[Any, ...]]

    def _compile(self, program: Any, *arguments: Any) -> None:
        started = time.perf_counter()
        with nothing_remembered():
            self.compiled = program.lower(*arguments).compile()
        self.compile_seconds = time.perf_counter() - started

    def flops(self) -> float:
        """One step's operations by the stock primitives, so that every device counts alike."""
        function, arguments = self._one_step
        shapes = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype), arguments)
        lowered = jax.jit(function).trace(*shapes).lower(lowering_platforms=("tpu",))
        # As `Lowered.cost_analysis` does, which refuses to when the default device is a GPU.
        module = lowered.compiler_ir("hlo").as_hlo_module()  # type: ignore[union-attr]
        return float(_jax.hlo_module_cost_analysis(get_backend("cpu"), module)["flops"])

    def peak_bytes(self) -> int:
        """The most that the program holds on one device, its arguments included."""
        memory = self.compiled.memory_analysis()
        held = memory.argument_size_in_bytes + memory.output_size_in_bytes
        return held - memory.alias_size_in_bytes + memory.temp_size_in_bytes

    def close(self) -> None:
        pass


class Training(Workload):
    def __init__(
        self, recipe: Recipe, data: Dataset, weights: Weights, placement: Placement
    ) -> None:
        trainer = Assembly(recipe, data, weights, placement).trainer
        with trainer.feed.chunks(0, 1) as take:
            chunk = take(0, 1)
        self._compile(trainer.program, trainer.state, trainer.constants, chunk, np.int32(1))
        trainer.program = self.compiled
        batch = jax.tree.map(lambda each: each[0], chunk)
        self._one_step = trainer.pure.one, (trainer.state, trainer.constants, batch)
        self._stack = contextlib.ExitStack()
        self.run = self._stack.enter_context(trainer.running())

    def close(self) -> None:
        self._stack.close()


class Inference(Workload):
    def __init__(
        self, recipe: Recipe, data: Dataset, weights: Weights, placement: Placement
    ) -> None:
        description, examples = weights.description, data.select("train")
        module = registry.create_model(recipe.model, **description.architecture)
        caller = Caller(module, description.preprocessing, recipe.precision)
        rows = np.arange(recipe.batch_size) % len(examples)
        inputs = placement.put_share(load_all(examples.take(rows), description.preprocessing))
        arguments = placement.put(weights.variables), inputs
        self._compile(layers.jit(caller.images), *arguments)
        self._one_step = caller.images, arguments

        def run(steps: int) -> None:
            for _ in range(steps):
                jax.block_until_ready(self.compiled(*arguments))

        self.run = run


MODES = {"train": Training, "infer": Inference}


def workload(
    model: str,
    mode: str = "train",
    *,
    batch_size: int = 128,
    precision: str = "float32",
    devices: int = 1,
    image_size: int | None = None,
    architecture: dict[str, Any] | None = None,
    dataset: str | None = None,
    data_dir: str | None = None,
    set: recipes.Settings = (),
) -> Workload:
    """Uses the model's usual recipe, augmentation included, on `dataset` or on random images."""
    if mode not in MODES:
        raise unknown("mode", mode, MODES)
    entry = registry.lookup(model)
    usual = (28, 28, 1) if entry.grey else (224, 224, 3) if entry.image_size == 224 else (32, 32, 3)
    settings = {
        "model": model,
        "dataset": dataset or {28: "mnist", 32: "cifar10", 224: ARRAYS}[usual[0]],
        "steps": ENDLESS,
        "batch_size": batch_size,
        "precision": precision,
        "architecture": architecture,
        "data.image_size": image_size if dataset else None,
    }
    changes = recipes.from_settings(set)
    _refuse_untimed(changes, mode)
    if not is_named(dataset):
        recipes.refuse_flags("no named dataset is timed", data_dir=data_dir)
    asked = recipes.merged(recipes.from_settings(settings), changes)
    recipe, source, built_in = resolving.resolve(asked)
    if dataset:
        data = _real(recipe, mode, open_dataset(dataset, recipe.data, data_dir, verify=True))
    else:
        side = image_size or recipe.data.image_size or usual[0]
        data = _synthetic(recipe, mode, (side, side, recipe.data.channels or usual[2]))
    if source:
        weights = starting.adapted_weights(recipe, data, source, mode == "train")
    else:
        weights = starting.fresh_weights(recipe, data, mode == "train")
    refuse_unused_settings(recipe, built_in, data, weights)
    return MODES[mode](recipe, data, weights, Placement(tuple(jax.local_devices()[:devices])))


def _refuse_untimed(changes: recipes.Table, mode: str) -> None:
    flags = ("model", "dataset", "batch_size", "precision")
    reasons = {key: f"--{key} gives that, for each row" for key in flags}
    untimed = ("epochs", "steps", "fewest_steps", "evaluations", "checkpoints", "task")
    reasons |= dict.fromkeys(untimed, "only single steps are timed")
    if mode == "infer":
        training = ("optimizer", "augment", "rule", "batch_parts", "shard_parameters")
        reasons |= dict.fromkeys(
            (*training, "loss", "freeze", "freeze_statistics"), "nothing is trained"
        )
    for key in changes.keys() & reasons.keys():
        raise ZooError(f"Setting {key} would have no effect, as {reasons[key]}.")


def _real(recipe: Recipe, mode: str, data: Dataset) -> Dataset:
    examples = data.select("train")
    if mode == "infer":  # It needs no labels, and repeats examples to fill a batch.
        return data if data.classes else dataclasses.replace(data, classes=("a", "b"))
    choose_task(None, registry.lookup(recipe.model).dual, examples)
    if len(examples) < recipe.batch_size:
        raise Unfit(f"the data has only {len(examples):,} training examples")
    return data


def _synthetic(recipe: Recipe, mode: str, shape: tuple[int, ...]) -> Dataset:
    """Random images, with random labels or with captions of eight words."""
    rng = np.random.default_rng(0)
    count = max(
        recipe.batch_size,
        min(SYNTHETIC_BYTES // math.prod(shape), 60_000) if mode == "train" else 0,
    )
    remedy = "Use a smaller --batch_size or --image_size."
    require_memory(4 * count * math.prod(shape), f"Making {count:,} random images", remedy)
    images = np.frombuffer(rng.bytes(count * math.prod(shape)), np.uint8).reshape(count, *shape)
    if registry.lookup(recipe.model).dual:
        words = rng.choice([a + b for a in "bcdfghklmnprstvz" for b in "aeiou"], (count, 8))
        captions = [(" ".join(row),) for row in words.tolist()]
        return Dataset("random", None, {"train": Examples.from_array(images, None, captions)})
    classes = registry.full_options(recipe.model, recipe.architecture).get("num_classes", 10)
    examples = Examples.from_array(images, rng.integers(classes, size=count))
    return Dataset("random", tuple(map(str, range(classes))), {"train": examples})
