"""One training step, and many of them in one call. No logging, clock or file."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax.traverse_util import flatten_dict, unflatten_dict

from zoo.config import AugmentConfig
from zoo.data.augment import augment
from zoo.models.calling import Caller, Variables
from zoo.sharding import Placement
from zoo.training.freezing import Freezing
from zoo.training.objectives import Metrics, Objective
from zoo.training.optimizers import Params
from zoo.training.parts import in_parts

Labelled = tuple[jax.Array, jax.Array | None]  # Inputs, and their classes if they have any.


class State(NamedTuple):
    """What a step changes."""

    params: Params
    collections: Variables  # BatchNorm's statistics and the like.
    optimizer: Any


class Constants(NamedTuple):
    """What no step changes. As arguments, they stay out of the compiled program."""

    seed: Any
    frozen: Params
    targets: Any
    inputs: Any  # Every example, if the set lives on the device; otherwise None.


class Batch(NamedTuple):
    """One step's examples. A chunk of steps has a further leading axis."""

    step: Any
    rows: Any
    mirrored: Any
    inputs: Any  # None if the set lives on the device.


def joined(state: State, frozen: Params) -> Variables:
    return {"params": unflatten_dict(state.params | frozen), **state.collections}


@dataclasses.dataclass(frozen=True, eq=False)
class Step:
    caller: Caller
    objective: Objective
    optimizer: optax.GradientTransformation
    schedule: optax.Schedule
    freezing: Freezing
    augmentation: AugmentConfig
    placement: Placement
    parts: int = 1
    fitted: Callable[[jax.Array], jax.Array] = lambda inputs: inputs

    def split(self, variables: Variables) -> tuple[Params, Params, Variables]:
        """The trained parameters, the frozen ones, and the other collections."""
        params = flatten_dict(variables["params"])
        frozen = {path: params.pop(path) for path in self.freezing.frozen}
        return params, frozen, {name: each for name, each in variables.items() if name != "params"}

    def one(self, state: State, constants: Constants, batch: Batch) -> tuple[State, Metrics]:
        # Keyed by step, so a resumed run draws what an unbroken one would have drawn.
        key = jax.random.fold_in(jax.random.key(constants.seed), batch.step)
        augment_key, model_key, loss_key = jax.random.split(key, 3)
        inputs = constants.inputs[batch.rows] if batch.inputs is None else batch.inputs
        if len(self.placement.devices) > 1:
            inputs = jax.lax.with_sharding_constraint(inputs, self.placement.split())
        preprocessing = self.caller.preprocessing
        grey = jnp.array(preprocessing.mean) * preprocessing.scale
        inputs = augment(self.fitted(inputs), augment_key, batch.mirrored, self.augmentation, grey)

        def loss_of(params: Params) -> tuple[jax.Array, tuple[Metrics, Variables]]:
            variables = joined(state._replace(params=params), constants.frozen)
            labels = self.objective.labels(constants.targets, batch.rows)
            outputs, sown, collections = self._forward(variables, (inputs, labels), model_key)
            loss, metrics = self.objective.loss(
                variables, outputs, constants.targets, batch.rows, loss_key
            )
            metrics |= {f"{name}_loss": each for name, each in sown.items()}
            return sum(sown.values(), loss), (metrics, state.collections | collections)

        (loss, (metrics, collections)), grads = jax.value_and_grad(loss_of, has_aux=True)(
            state.params
        )
        updates, optimizer = self.optimizer.update(grads, state.optimizer, state.params)
        params = self.objective.constrain(optax.apply_updates(state.params, updates))
        metrics = {"loss": loss, **metrics, "learning_rate": self.schedule(batch.step)}
        return State(params, collections, optimizer), metrics

    def many(
        self, state: State, constants: Constants, chunk: Batch, count: jax.Array
    ) -> tuple[State, Metrics]:
        """The first `count` steps of a chunk. One program serves every count, so where a run is
        cut into calls cannot change its result."""
        # Jitted, so that finding the metrics' names does not trace the step a second time.
        one = jax.jit(self.one)

        def batch_at(index: Any) -> Batch:
            return jax.tree.map(lambda each: each[index], chunk)

        if len(chunk.step) == 1:
            state, metrics = self.one(state, constants, batch_at(0))
            return state, jax.tree.map(lambda each: each[None], metrics)

        def body(index: jax.Array, carry: tuple[State, Metrics]) -> tuple[State, Metrics]:
            state, metrics = one(carry[0], constants, batch_at(index))
            return state, {name: carry[1][name].at[index].set(metrics[name]) for name in metrics}

        names = one.eval_shape(state, constants, batch_at(0))[1]
        history = {name: jnp.zeros(len(chunk.step)) for name in names}
        return jax.lax.fori_loop(0, count, body, (state, history))

    def _forward(
        self, variables: Variables, batch: Labelled, key: jax.Array
    ) -> tuple[jax.Array, Metrics, Variables]:
        """The outputs, the losses that the module sows, and its updated collections."""

        def encode(part: Labelled, key: jax.Array) -> tuple[jax.Array, Metrics, Variables]:
            with self.freezing.inference_mode():
                return self.caller.train_images(variables, part[0], key, part[1])

        def encode_part(part: Labelled, index: jax.Array) -> tuple[jax.Array, Metrics]:
            outputs, sown, _ = encode(part, jax.random.fold_in(key, index))
            return outputs, jax.tree.map(jnp.atleast_1d, sown)

        if self.parts == 1:
            return encode(batch, key)
        outputs, sown = in_parts(encode_part, batch, self.parts)
        return outputs, jax.tree.map(jnp.mean, sown), {}
