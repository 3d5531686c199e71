"""AlexNet (Krizhevsky, Sutskever and Hinton, 2012), scaled for 32x32 images."""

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
    checks_taps,
    flatten,
    relu,
    require_images,
)


class AlexNetSmall(nn.Module):
    """torchvision's AlexNet with 3x3 kernels, 2x2 pooling and narrower dense layers."""

    num_classes: Width = 10
    widths: tuple[Width, Width, Width, Width, Width] = (64, 192, 384, 256, 256)
    hidden: tuple[Width, ...] = (512, 512)
    dropout: Rate = 0.0

    @nn.compact
    @checks_taps
    def __call__(self, images: jax.Array, *, train: bool = False, tap: Taps = NO_TAPS) -> jax.Array:
        require_images(images, "alexnet_small", smallest=8)
        x = images
        for number, width in enumerate(self.widths, 1):
            pool = Pool(f"pool{number}") if number in (1, 2, 5) else None
            x = Conv(width, padding=1, pool=pool, name=f"conv{number}")(x, tap)
        x = flatten(x)
        for number, width in enumerate(self.hidden, 1):
            x = Dropout(self.dropout)(x, train=train)
            x = Dense(width, relu, name=f"fc{number}")(x, tap)
        return Dense(self.num_classes, name="logits")(x, tap)
