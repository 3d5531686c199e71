"""Nonlinearities, and the two taps that surround one."""

from collections.abc import Callable

import jax
import jax.numpy as jnp

from zoo.errors import unknown
from zoo.layers.taps import Taps, tapped

Unit = Callable[[jax.Array], jax.Array]

relu: Unit = jax.nn.relu


def gelu(x: jax.Array) -> jax.Array:
    """The exact GELU, by `erf`, which is twice as quick on CPU as the `erfc` of `jax.nn.gelu`."""
    wide = x.astype(jnp.float32)
    return (wide * 0.5 * (1 + jax.lax.erf(wide * 0.5**0.5))).astype(x.dtype)


_UNITS: dict[str, Unit] = {
    "relu": relu,
    "leaky_relu": jax.nn.leaky_relu,
    "elu": jax.nn.elu,
    "gelu": gelu,
    "silu": jax.nn.silu,
    "softplus": jax.nn.softplus,
    "sigmoid": jax.nn.sigmoid,
    "tanh": jax.nn.tanh,
    "linear": jax.nn.identity,
}


def unit_named(name: str) -> Unit:
    if name not in _UNITS:
        raise unknown("unit", name, _UNITS)
    return _UNITS[name]


def activate(x: jax.Array, unit: Unit | None, tap: Taps, name: str | None) -> jax.Array:
    """Applies `unit` between the taps `NAME.pre` and `NAME`."""
    x = tapped(tap, f"{name}.pre", x)
    return tapped(tap, name, unit(x) if unit else x)
