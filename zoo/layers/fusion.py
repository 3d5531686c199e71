"""Control over XLA's fusion of elementwise steps on CPU."""

from typing import Any

import jax
from jax import lax


@jax.custom_jvp
def stored(x: jax.Array) -> jax.Array:
    """`x`, computed once into memory rather than again inside each step that reads it.

    Left alone, XLA fuses chains of gathers and transposes into loops that repeat work and do not
    vectorise. Before jax 0.12 it drops barriers ahead of fusion, so the barrier here sits in a
    loop that never runs. It costs no copy.
    """
    return lax.while_loop(lambda _: lax.optimization_barrier(False), lax.optimization_barrier, x)


@stored.defjvp
def _stored_jvp(primals: Any, tangents: Any) -> tuple[jax.Array, jax.Array]:
    return stored(*primals), tangents[0]
