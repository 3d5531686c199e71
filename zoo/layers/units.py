"""Nonlinearities, and the two taps that surround one."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from zoo.errors import unknown
from zoo.layers.noise import random_bits
from zoo.layers.taps import Taps, tapped

Unit = Callable[[jax.Array], jax.Array]

relu: Unit = jax.nn.relu


def gelu(x: jax.Array) -> jax.Array:
    """The exact GELU, by `erf`, which is twice as quick on CPU as the `erfc` of `jax.nn.gelu`."""
    wide = x.astype(jnp.float32)
    return (wide * 0.5 * (1 + jax.lax.erf(wide * 0.5**0.5))).astype(x.dtype)


def sigmoid(net: ArrayLike, gain: ArrayLike = 1.0) -> jax.Array:
    """The logistic function of `gain * net`."""
    return jax.nn.sigmoid(jnp.multiply(gain, net) * 1.0)


@jax.custom_jvp
def _step(net: jax.Array) -> jax.Array:
    return (net >= 0).astype(net.dtype)


@_step.defjvp
def _step_jvp(primals: Any, tangents: Any) -> tuple[jax.Array, jax.Array]:
    return _step(*primals), jax.jvp(jax.nn.sigmoid, primals, tangents)[1]


def threshold(net: ArrayLike, theta: ArrayLike = 0.0) -> jax.Array:
    """1 where `net >= theta`, else 0. A step has no slope to learn by, so it takes a sigmoid's."""
    return _step(jnp.subtract(net, theta) * 1.0)


def piecewise_linear(net: ArrayLike, low: float = -1.0, high: float = 1.0) -> jax.Array:
    """Rises in a straight line from 0 at `low` to 1 at `high`."""
    return jnp.clip(jnp.subtract(net, low) / (high - low), 0, 1)


def gaussian(net: ArrayLike, mean: ArrayLike = 0.0, sigma: ArrayLike = 1.0) -> jax.Array:
    """A bell with a peak of 1 at `mean`."""
    return jnp.exp(-0.5 * jnp.square(jnp.subtract(net, mean) / sigma))


def fire_by_chance(chance: jax.Array, key: jax.Array) -> jax.Array:
    """1 with that probability, else 0. The gradient is the probability's own."""
    draws = (random_bits(key, chance.shape) >> 8).astype(jnp.float32) / 2**24
    return (draws < chance).astype(chance.dtype) + (chance - jax.lax.stop_gradient(chance))


def stochastic(net: ArrayLike, key: jax.Array, temperature: ArrayLike = 1.0) -> jax.Array:
    """1 with probability `sigmoid(net / temperature)`, else 0."""
    return fire_by_chance(sigmoid(net, 1 / temperature), key)


UNITS: dict[str, Unit] = {
    "relu": relu,
    "leaky_relu": jax.nn.leaky_relu,
    "elu": jax.nn.elu,
    "gelu": gelu,
    "silu": jax.nn.silu,
    "softplus": jax.nn.softplus,
    "sigmoid": jax.nn.sigmoid,
    "tanh": jax.nn.tanh,
    "linear": jax.nn.identity,
    "threshold": threshold,
    "piecewise_linear": piecewise_linear,
    "gaussian": gaussian,
}


def unit_named(name: str, gain: float = 1.0) -> Unit:
    """A unit whose net input is first multiplied by `gain`."""
    if name not in UNITS:
        raise unknown("unit", name, UNITS)
    return UNITS[name] if gain == 1 else lambda net: UNITS[name](gain * net)


def activate(x: jax.Array, unit: Unit | None, tap: Taps, name: str | None) -> jax.Array:
    """Applies `unit` between the taps `NAME.pre` and `NAME`."""
    x = tapped(tap, f"{name}.pre", x)
    return tapped(tap, name, unit(x) if unit else x)
