"""The multilayer perceptron (Rumelhart, Hinton and Williams, 1986)."""

import jax
from flax import linen as nn

from zoo.layers import (
    NO_TAPS,
    Dense,
    Dropout,
    Gain,
    Rate,
    Taps,
    Width,
    checks_taps,
    flatten,
    hidden_layer,
)


class MLP(nn.Module):
    """Dense hidden layers `fc1`, `fc2`, ... on inputs of any shape, with ReLU units by default."""

    num_classes: Width = 10
    hidden: tuple[Width, ...] = (512, 256)
    unit: str = "relu"
    dropout: Rate = 0.0
    gain: Gain = 1.0

    @nn.compact
    @checks_taps
    def __call__(self, images: jax.Array, *, train: bool = False, tap: Taps = NO_TAPS) -> jax.Array:
        x = flatten(images)
        for number, width in enumerate(self.hidden, 1):
            x = hidden_layer(x, width, self.unit, self.gain, f"fc{number}", tap, train=train)
            x = Dropout(self.dropout)(x, train=train)
        return Dense(self.num_classes, name="logits")(x, tap)
