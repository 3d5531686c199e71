"""Units that combine their inputs by something other than a weighted sum."""

import itertools
import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from jax.typing import ArrayLike

from zoo.errors import ZooError
from zoo.layers.noise import uniform
from zoo.layers.taps import NO_TAPS, Taps
from zoo.layers.units import activate, sigmoid

Groups = Sequence[Sequence[int]]

_CUBE_INPUTS = 4  # A cubic unit's table doubles with each input.
_PAIRS = 1024  # All the pairs of up to 45 inputs.


def _log_bump(x: ArrayLike, centres: ArrayLike, sigma: ArrayLike) -> jax.Array:
    # A product needs no [examples, inputs, units] array, but its terms cancel: hence the precision.
    x, centres = jnp.asarray(x, jnp.float32), jnp.asarray(centres, jnp.float32)
    lengths = jnp.square(x).sum(axis=-1, keepdims=centres.ndim > 1) + jnp.square(centres).sum(0)
    squared = lengths - 2 * jnp.matmul(x, centres, precision="highest")
    return -jnp.maximum(squared, 0) / (2 * jnp.square(sigma))


def radial_basis(x: ArrayLike, centres: ArrayLike, sigma: ArrayLike = 1.0) -> jax.Array:
    """A Gaussian of the distance from `x` to one centre, or to each of [inputs, units]."""
    return jnp.exp(_log_bump(x, centres, sigma))


def products(x: ArrayLike, groups: Groups) -> jax.Array:
    """The product of each group of inputs, counted from 0. An empty group gives 1."""
    x = jnp.asarray(x)
    count, order = x.shape[-1], max(map(len, groups), default=0)
    if strays := [place for group in groups for place in group if not 0 <= place < count]:
        raise ZooError(f"A group names input {strays[0]}, but the inputs are 0 to {count - 1}.")
    places = np.array([[*group, *[count] * (order - len(group))] for group in groups], np.int32)
    padded = jnp.concatenate([x, jnp.ones((*x.shape[:-1], 1), x.dtype)], axis=-1)
    ones = jnp.ones((*x.shape[:-1], len(groups)), x.dtype)
    return math.prod((padded[..., column] for column in places.T), start=ones)


def sigma_pi(x: ArrayLike, weights: ArrayLike, groups: Groups) -> jax.Array:
    """The net input of a sigma-pi unit: a weighted sum of products, one weight a group."""
    return jnp.matmul(products(x, groups), jnp.asarray(weights), precision="highest")


def singles_and_pairs(inputs: int) -> Groups:
    """Every input, then pairs, nearest first, in a number that grows only as the inputs do."""
    pairs = ((j, j + gap) for gap in range(1, inputs) for j in range(inputs - gap))
    return [*((j,) for j in range(inputs)), *itertools.islice(pairs, max(_PAIRS, inputs))]


def cubic(x: ArrayLike, table: ArrayLike) -> jax.Array:
    """Interpolates a value for each corner of the unit cube, given in the order 00, 01, 10, 11."""
    x, table = jnp.asarray(x), jnp.asarray(table) * 1.0
    if table.shape[-1] != 2 ** x.shape[-1]:
        raise ZooError(
            f"A cubic unit with {x.shape[-1]} inputs needs {2 ** x.shape[-1]} values, one for "
            f"each corner, not {table.shape[-1]}."
        )
    for place in range(x.shape[-1]):
        off, on = jnp.split(table, 2, axis=-1)
        table = off + (on - off) * x[..., place, None]
    return table[..., 0]


class RadialBasis(nn.Module):
    """Radial-basis units on [batch, inputs]. `NAME.pre` is the logarithm of their output.

    Centres start near examples of the batch given to `init`, and widths at half the distance
    between its examples. Among many inputs, a centre drawn blindly would be far from them all.
    """

    features: int
    gain: float = 1.0  # Divides the widths.

    @nn.compact
    def __call__(self, x: jax.Array, tap: Taps = NO_TAPS) -> jax.Array:
        x = x * 1.0
        inputs, sample = x.shape[1], jnp.asarray(x, jnp.float32)

        def spread() -> jax.Array:
            deviation = jnp.sqrt(sample.var(axis=0).mean())
            return jnp.where(deviation > 1e-6, deviation, 1)

        def first_centres(key: jax.Array) -> jax.Array:
            examples = sample[jnp.arange(self.features) * x.shape[0] // self.features]
            return examples.T + uniform(key, (inputs, self.features), 0.1) * spread()

        def first_widths(_: jax.Array) -> jax.Array:
            return jnp.full(self.features, jnp.log(spread() * math.sqrt(inputs / 2)))

        centres = self.param("centres", first_centres)
        sigma = jnp.exp(self.param("log_sigma", first_widths).astype(jnp.float32)) / self.gain
        return activate(_log_bump(x, centres, sigma).astype(x.dtype), jnp.exp, tap, self.name)


class Cubic(nn.Module):
    """Cubic units, each on up to four fixed inputs, which a sigmoid brings into the cube."""

    features: int
    gain: float = 1.0  # Of that sigmoid.

    @nn.compact
    def __call__(self, x: jax.Array, tap: Taps = NO_TAPS) -> jax.Array:
        x, inputs = sigmoid(x, self.gain), x.shape[-1]
        seen = min(inputs, _CUBE_INPUTS)
        # Golden-ratio steps scatter a unit's inputs, and visit every input before any again.
        step = next(s for s in itertools.count(round(0.618 * inputs)) if math.gcd(s, inputs) == 1)
        wiring = np.arange(self.features * seen).reshape(-1, seen) * step % inputs
        table = self.param("table", uniform, (self.features, 2**seen), 2.0)
        return activate(cubic(x[..., wiring], table.astype(x.dtype)), None, tap, self.name)
