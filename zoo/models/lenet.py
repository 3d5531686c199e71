"""LeNet-5 (LeCun et al., 1998)."""

from functools import partial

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
    by_fan_in,
    checks_taps,
    flatten,
    relu,
    require_images,
)


class LeNet(nn.Module):
    """The usual modern form: ReLU, max pooling, a fully connected C3 and a linear head."""

    num_classes: Width = 10
    widths: tuple[Width, Width] = (6, 16)
    hidden: tuple[Width, ...] = (120, 84)
    dropout: Rate = 0.0

    @nn.compact
    @checks_taps
    def __call__(self, images: jax.Array, *, train: bool = False, tap: Taps = NO_TAPS) -> jax.Array:
        require_images(images, "lenet", smallest=12)
        # PyTorch's default. So shallow a net generalises better from it than from He's variance.
        small = by_fan_in(1 / 3)
        conv, dense = partial(Conv, kernel_init=small), partial(Dense, kernel_init=small)
        x = conv(self.widths[0], 5, padding=2, pool=Pool("pool1"), name="conv1")(images, tap)
        x = conv(self.widths[1], 5, pool=Pool("pool2"), name="conv2")(x, tap)
        x = flatten(x)
        for number, width in enumerate(self.hidden, 1):
            x = Dropout(self.dropout)(x, train=train)
            x = dense(width, relu, name=f"fc{number}")(x, tap)
        return dense(self.num_classes, name="logits")(x, tap)
