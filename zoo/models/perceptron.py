"""The perceptron (Rosenblatt, 1958)."""

import jax
from flax import linen as nn

from zoo.layers import (
    NO_TAPS,
    Dense,
    Taps,
    Width,
    checks_taps,
    flatten,
)


class Perceptron(nn.Module):
    """One layer of weights, which start at zero, from inputs of any shape to a score a class."""

    num_classes: Width = 10

    @nn.compact
    @checks_taps
    def __call__(self, images: jax.Array, *, train: bool = False, tap: Taps = NO_TAPS) -> jax.Array:
        layer = Dense(self.num_classes, kernel_init=nn.initializers.zeros, name="logits")
        return layer(flatten(images), tap)
