"""Named activations. A tap is a function that sees, and may replace, the value under its name."""

from collections.abc import Callable, Mapping
from types import MappingProxyType

import jax

Taps = Mapping[str, Callable[[jax.Array], jax.Array]]
NO_TAPS: Taps = MappingProxyType({})


def tapped(tap: Taps, name: str | None, x: jax.Array) -> jax.Array:
    """Passes `x`, batch first and channels last, through the tap called `name` if there is one."""
    return tap[name](x) if name is not None and name in tap else x
