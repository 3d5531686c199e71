"""Silences, replaces or patches units while a network runs."""

import dataclasses
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from zoo.errors import ZooError
from zoo.evaluation.harness import Harness
from zoo.evaluation.runner import Runner
from zoo.interpret.units import Units, unit_numbers
from zoo.layers import NO_TAPS, Taps
from zoo.models.calling import Caller, Variables


def replace_units(
    units: Units | jax.Array | None = None, value: ArrayLike = 0.0
) -> Callable[[jax.Array], jax.Array]:
    """A tap that gives `units`, or all, the values that they have in `value`.

    `value` broadcasts to the whole layer: a number, one a unit, or another image's activations.
    Both arguments may be traced. A traced unit that is out of range makes the layer NaN.
    """

    def replace(x: jax.Array) -> jax.Array:
        count, new = x.shape[-1], jnp.asarray(value, x.dtype)
        try:
            new = jnp.broadcast_to(new, x.shape)
        except ValueError:
            raise ZooError(
                f"A value of shape {new.shape} does not fit a layer of {x.shape}. Give a number, "
                f"one for each of its {count} units, or the whole layer's activations."
            ) from None
        if units is None:
            return new
        traced = any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(units))
        chosen = jnp.ravel(
            jnp.asarray(units if traced else unit_numbers(units, count, "the layer"))
        )
        replaced = jnp.where(jnp.isin(jnp.arange(count), chosen), new, x)
        return jnp.where(((chosen >= 0) & (chosen < count)).all(), replaced, jnp.nan)

    return replace


@dataclasses.dataclass(frozen=True, eq=False)
class _Replacing(Caller):
    """Finds the units and their value among the variables, so one program serves any of them."""

    layer: str = ""

    def images(self, variables: Variables, inputs: jax.Array, tap: Taps = NO_TAPS) -> jax.Array:
        replace = replace_units(**variables["replaced"])
        return super().images(variables, inputs, {**tap, self.layer: replace})


def with_replacement(harness: Harness, layer: str) -> Callable[[list[int], np.ndarray], Harness]:
    """Makes harnesses in which some units of `layer` have a given value."""
    usual = harness.runner.caller
    caller = _Replacing(usual.module, usual.preprocessing, usual.precision, layer=layer)
    runner = Runner(caller, harness.runner.placement)

    def replaced(units: list[int], value: np.ndarray) -> Harness:
        variables = harness.variables | {"replaced": {"units": np.array(units), "value": value}}
        return dataclasses.replace(harness, runner=runner, variables=variables)

    return replaced
