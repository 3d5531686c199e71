"""A batch too large for memory, with the gradient of the whole."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp


def in_parts(encode: Callable[[Any, jax.Array], Any], batch: Any, parts: int) -> Any:
    """Applies `encode(part, index)` to one part at a time and keeps only the outputs.

    Both sides are arrays, or trees of them, batch first. The backward pass computes each part
    again, so a loss can see all the outputs together.
    """
    if parts == 1:
        return encode(batch, jnp.int32(0))
    # Taking every n-th row leaves each part spread over all the devices.
    split = jax.tree.map(lambda x: x.reshape(-1, parts, *x.shape[1:]).swapaxes(0, 1), batch)
    encode = jax.checkpoint(encode, prevent_cse=False)
    outputs = jax.lax.map(lambda pair: encode(*pair), (split, jnp.arange(parts)))
    return jax.tree.map(lambda x: x.swapaxes(0, 1).reshape(-1, *x.shape[2:]), outputs)
