"""A shallow convolutional network, which is the dual encoder's default tower."""

import jax
from flax import linen as nn

from zoo.layers import NO_TAPS, Conv, Dense, Pool, Taps, Width, checks_taps, flatten, require_images


class ConvNet(nn.Module):
    """A 3x3 convolution and a 2x2 max pool for each width, then a linear head."""

    num_classes: Width = 10
    widths: tuple[Width, ...] = (32, 64, 128)

    @nn.compact
    @checks_taps
    def __call__(self, images: jax.Array, *, train: bool = False, tap: Taps = NO_TAPS) -> jax.Array:
        require_images(images, "convnet", smallest=2 ** len(self.widths))
        x = images
        for number, width in enumerate(self.widths, 1):
            x = Conv(width, padding=1, pool=Pool(f"pool{number}"), name=f"conv{number}")(x, tap)
        return Dense(self.num_classes, name="logits")(flatten(x), tap)
