"""A batch too large for memory, with the gradient of the whole."""

from collections.abc import Callable

import jax
import jax.numpy as jnp


def in_parts(
    encode: Callable[[jax.Array, jax.Array], jax.Array], batch: jax.Array, parts: int
) -> jax.Array:
    """Applies `encode(part, index)` to one part at a time and keeps only the outputs.

    The backward pass computes each part again, so a loss can see all the outputs together.
    """
    if parts == 1:
        return encode(batch, jnp.int32(0))
    # Taking every n-th row leaves each part spread over all the devices.
    split = batch.reshape(-1, parts, *batch.shape[1:]).swapaxes(0, 1)
    encode = jax.checkpoint(encode, prevent_cse=False)
    outputs = jax.lax.map(lambda pair: encode(*pair), (split, jnp.arange(parts)))
    return outputs.swapaxes(0, 1).reshape(len(batch), *outputs.shape[2:])
