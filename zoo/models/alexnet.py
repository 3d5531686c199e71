"""AlexNet (Krizhevsky, Sutskever and Hinton, 2012)."""

import jax
from flax import linen as nn

from zoo.layers import (
    NO_TAPS,
    Conv,
    Dense,
    Dropout,
    Pool,
    Rate,
    Taps,
    Width,
    adaptive_mean_pool,
    checks_taps,
    flatten,
    relu,
    require_images,
)


class AlexNet(nn.Module):
    """torchvision's layout: other widths than in 2012, no groups, no response normalisation."""

    num_classes: Width = 1000
    dropout: Rate = 0.5

    @nn.compact
    @checks_taps
    def __call__(self, images: jax.Array, *, train: bool = False, tap: Taps = NO_TAPS) -> jax.Array:
        require_images(images, "alexnet", smallest=63)
        x = Conv(64, 11, stride=4, padding=2, pool=Pool("pool1", 3, 2), name="conv1")(images, tap)
        x = Conv(192, 5, padding=2, pool=Pool("pool2", 3, 2), name="conv2")(x, tap)
        x = Conv(384, padding=1, name="conv3")(x, tap)
        x = Conv(256, padding=1, name="conv4")(x, tap)
        x = Conv(256, padding=1, pool=Pool("pool5", 3, 2), name="conv5")(x, tap)
        x = flatten(adaptive_mean_pool(x, 6))
        for name in ("fc1", "fc2"):
            x = Dropout(self.dropout)(x, train=train)
            x = Dense(4096, relu, name=name)(x, tap)
        return Dense(self.num_classes, name="logits")(x, tap)
