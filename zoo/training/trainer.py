"""Assembles a recipe's step, state and data on the devices, and advances them."""

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
from flax.traverse_util import flatten_dict

from zoo import layers
from zoo.config import MOST_STEPS, AugmentConfig, Recipe
from zoo.data.dataset import Examples
from zoo.data.order import Order
from zoo.errors import ZooError
from zoo.memory import require_memory
from zoo.models.calling import Caller, Variables
from zoo.models.registry import uses_own_layers
from zoo.sharding import Placement, to_host
from zoo.training.feed import Feed
from zoo.training.freezing import Freezing
from zoo.training.objectives import Objective
from zoo.training.optimizers import make_optimizer, make_schedule
from zoo.training.step import Batch, Constants, State, Step, joined

History = dict[str, np.ndarray]


def batch_size_for(recipe: Recipe, examples: int) -> int:
    """The recipe's batch size, but no more than the set holds."""
    if recipe.batch_size % recipe.batch_parts:
        raise ZooError(
            f"batch_parts = {recipe.batch_parts} does not divide batch_size = {recipe.batch_size}."
        )
    return min(recipe.batch_size, math.ceil(examples / recipe.batch_parts) * recipe.batch_parts)


def freezing_for(recipe: Recipe, variables: Variables) -> Freezing:
    freezing = Freezing.of(
        recipe.freeze, flatten_dict(variables["params"]), recipe.freeze_statistics
    )
    if not freezing.trained:
        raise ZooError(f"freeze = {recipe.freeze} matches every layer, leaving nothing to train.")
    live = [
        not freezing.covers(path[:-1]) for path in flatten_dict(variables.get("batch_stats", {}))
    ]
    if recipe.batch_parts > 1 and any(live) and not recipe.freeze_statistics:
        raise ZooError(
            "BatchNorm needs the whole batch at once, so batch_parts would change the gradient. "
            "Use stored statistics with --set=freeze_statistics=true, or a smaller batch."
        )
    return freezing


class Trainer:
    """`step` counts the steps done. The trainer knows no model by name, only an objective."""

    def __init__(
        self,
        recipe: Recipe,
        caller: Caller,
        variables: Variables,
        objective: Objective,
        examples: Examples,
        targets: Any,
        placement: Placement,
    ) -> None:
        if len(caller.preprocessing.shape) != 3 and recipe.augment != AugmentConfig():
            raise ZooError("The augment settings are for images, and this data is rows of numbers.")
        for key in ("shift", "cutout"):
            if getattr(recipe.augment, key) > max(caller.preprocessing.shape[:2]):
                raise ZooError(
                    f"augment.{key} = {getattr(recipe.augment, key)} is in pixels, and the model "
                    f"takes {caller.preprocessing.describe()}. Give a smaller one."
                )
        self.placement, self.step = placement, 0
        self.examples, self.batch_size = len(examples), batch_size_for(recipe, len(examples))
        self.steps = recipe.steps or math.ceil(
            (recipe.epochs or 1) * self.examples / self.batch_size
        )
        if not recipe.steps:
            self.steps = max(self.steps, recipe.fewest_steps or 1)
        if self.steps > MOST_STEPS:
            raise ZooError(
                f"The run would take {self.steps:,} steps, and the most is {MOST_STEPS:,}. Give "
                "fewer --steps or --epochs."
            )
        schedule = make_schedule(recipe.optimizer, self.steps)
        paths = flatten_dict(variables["params"])
        # XLA's own CPU convolutions, which a user's module has, are far slower inside a loop.
        on_cpu = placement.devices[0].platform == "cpu"
        stock = on_cpu and not uses_own_layers(recipe.model, caller.module)
        order = Order(self.examples, self.batch_size, recipe.seed)
        self.feed = Feed(examples, caller.reading, order, placement, one_step_a_call=stock)
        self.pure = Step(
            caller,
            objective,
            make_optimizer(recipe.optimizer, recipe.rule, schedule, paths),
            schedule,
            freezing_for(recipe, variables),
            recipe.augment,
            placement,
            recipe.batch_parts,
            self.feed.fitted,
        )
        self._shard = recipe.shard_parameters
        data = Constants(np.uint32(recipe.seed), {}, targets, self.feed.whole_set())
        self.constants = placement.put(data)
        self.restore(0, variables, None)
        shardings = jax.tree.map(lambda leaf: leaf.sharding, self.state)
        self._heap = layers.Heap()
        self.program = layers.jit(
            self.pure.many, donate_argnums=0, out_shardings=(shardings, placement.copied)
        )

    def restore(self, step: int, variables: Variables, optimizer: list[np.ndarray] | None) -> None:
        """Takes a checkpoint's state. Without the optimizer's, that starts from zero."""
        params, frozen, collections = self.pure.split(variables)
        shapes, structure = jax.tree.flatten(jax.eval_shape(self.pure.optimizer.init, params))
        if optimizer is None:
            # Every optimizer here starts at zero, which needs no compilation.
            optimizer = [np.zeros(each.shape, each.dtype) for each in shapes]
        state = State(params, collections, jax.tree.unflatten(structure, optimizer))
        # Steps overwrite the state in place, so it must share no memory with the caller's.
        self.state = self.placement.put(jax.tree.map(np.array, state), self._shard)
        self.constants = self.constants._replace(frozen=self.placement.put(frozen, self._shard))
        self.step = step

    def require_room(self) -> None:
        """Compiles the step, and refuses it if the compiler's own plan cannot fit on the host.

        An accelerator raises an error of its own, where a host kills the process.
        """
        if self.placement.devices[0].platform != "cpu" or self.step == self.steps:
            return
        with self.feed.chunks(self.step, self.step + 1) as take:
            arguments = self.state, self.constants, take(self.step, 1), np.int32(1)
        plan = self.program.lower(*arguments).compile().memory_analysis()
        size = plan.temp_size_in_bytes * len(self.placement.devices) // jax.process_count()
        remedy = "Use a smaller --batch_size or data.image_size, or --set=batch_parts=4."
        require_memory(size, f"A training step on {self.batch_size:,} examples", remedy)

    @property
    def variables(self) -> Variables:
        """The current weights, on the devices. The next step makes them invalid."""
        return joined(self.state, self.constants.frozen)

    def on_host(self, lasting: bool = False) -> tuple[Variables, list[np.ndarray]]:
        """The weights and the optimizer's leaves. Only `lasting` ones may outlive the next step."""
        state = to_host(self.state)
        state = jax.tree.map(np.array, state) if lasting else state
        return joined(state, to_host(self.constants.frozen)), jax.tree.leaves(state.optimizer)

    @contextlib.contextmanager
    def running(self) -> Iterator[Callable[[int], History]]:
        """Yields `advance(count)`, which waits for that many steps and returns their metrics."""
        with self.feed.chunks(self.step, self.steps) as take:
            yield lambda count: self._advance(take, count)

    def _advance(self, take: Callable[[int, int], Batch], count: int) -> History:
        calls: list[tuple[History, int]] = []
        stop = self.step + count
        while self.step < stop:
            size = min(self.feed.capacity, stop - self.step)
            chunk = take(self.step, size)
            self.state, history = self.program(self.state, self.constants, chunk, np.int32(size))
            if calls:  # One call ahead keeps the device busy, and no more chunks pile up.
                jax.block_until_ready(calls[-1])
            calls.append((history, size))
            self.step += size
        jax.block_until_ready(self.state)
        self._heap.tidy()
        return {
            name: np.concatenate([np.asarray(history[name])[:size] for history, size in calls])
            for name in calls[0][0]
        }
