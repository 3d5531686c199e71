"""Control over XLA's fusion of elementwise steps on CPU."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

_PART = 2**23  # Numbers in the temporaries of one part of a batch: about the size of a last cache.


@jax.custom_jvp
def stored(x: Any) -> Any:
    """`x`, computed once into memory rather than again inside each step that reads it.

    Left alone, XLA fuses chains of gathers and transposes into loops that repeat work and do not
    vectorise. Before jax 0.12 it drops barriers ahead of fusion, so the barrier here sits in a
    loop that never runs. It costs no copy.
    """
    return lax.while_loop(lambda _: lax.optimization_barrier(False), lax.optimization_barrier, x)


@stored.defjvp
def _stored_jvp(primals: Any, tangents: Any) -> Any:
    return stored(*primals), tangents[0]


@jax.jit
def keep(x: jax.Array) -> jax.Array:
    """Marks a value with several readers, which XLA on CPU would otherwise compute for each."""
    return lax.platform_dependent(x, cpu=stored, default=lambda x: x)


def in_parts(fun: Callable[[jax.Array], jax.Array], x: jax.Array, numbers: int) -> jax.Array:
    """`fun(x)`, a few examples at a time if their temporaries, of `numbers` each, are large."""
    parts = -(-len(x) // max(1, _PART // numbers))
    if parts <= 2 or jax.device_count() > 1:  # A loop would gather a sharded batch.
        return fun(x)
    size = -(-len(x) // parts)
    one = jax.eval_shape(fun, jax.ShapeDtypeStruct((size, *x.shape[1:]), x.dtype))

    def step(index: jax.Array, y: jax.Array) -> jax.Array:
        # Slices are clamped to the batch, so a short last part overlaps the one before.
        part = fun(lax.dynamic_slice_in_dim(x, index * size, size))
        return lax.dynamic_update_slice_in_dim(y, part.astype(y.dtype), index * size, 0)

    return lax.fori_loop(0, parts, step, jnp.zeros((len(x), *one.shape[1:]), x.dtype))
