"""A hidden layer of any type of unit, by the type's name."""

from typing import Annotated

import jax
from annotated_types import Gt
from flax import linen as nn

from zoo.errors import unknown
from zoo.layers.blocks import Dense
from zoo.layers.taps import Taps
from zoo.layers.units import UNITS, fire_by_chance, unit_named
from zoo.layers.weighted_units import Cubic, RadialBasis, products, singles_and_pairs

Gain = Annotated[float, Gt(0)]

UNIT_TYPES = (*UNITS, "stochastic", "radial_basis", "sigma_pi", "cubic")


class _Firing(nn.Module):
    """Draws from the same stream as `Dropout`."""

    def __call__(self, chance: jax.Array) -> jax.Array:
        return fire_by_chance(chance, self.make_rng("dropout"))


def hidden_layer(
    x: jax.Array, width: int, unit: str, gain: float, name: str, tap: Taps, *, train: bool = False
) -> jax.Array:
    """Adds the layer `name` to the compact module that calls this, and applies it to rows `x`."""
    if unit not in UNIT_TYPES:
        raise unknown("unit", unit, UNIT_TYPES)
    if unit == "radial_basis":
        return RadialBasis(width, gain, name=name)(x, tap)
    if unit == "cubic":
        return Cubic(width, gain, name=name)(x, tap)
    if unit == "sigma_pi":
        x = products(x * 1.0, singles_and_pairs(x.shape[-1]))
    x = Dense(width, unit_named(unit if unit in UNITS else "sigmoid", gain), name=name)(x, tap)
    # Outside training a stochastic unit gives its mean, so that predictions repeat.
    return _Firing()(x) if unit == "stochastic" and train else x
