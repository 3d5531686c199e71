"""Dropout."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn

from zoo.layers.noise import random_bits


class Dropout(nn.Module):
    """Silences a share `rate` of the units in training, drawn from the "dropout" stream."""

    rate: float

    def __call__(self, x: jax.Array, *, train: bool = False) -> jax.Array:
        if not train or self.rate == 0:
            return x
        kept = random_bits(self.make_rng("dropout"), x.shape) >= np.uint32(self.rate * 2**32)
        return jnp.where(kept, x / (1 - self.rate), 0)
