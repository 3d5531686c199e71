"""VGG (Simonyan and Zisserman, 2015)."""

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

BLOCKS = ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3))  # Channels, and convolutions.


class VGG16(nn.Module):
    """Configuration D in torchvision's layout, with layers `conv1_1` to `conv5_3`."""

    num_classes: Width = 1000
    dropout: Rate = 0.5

    @nn.compact
    @checks_taps
    def __call__(self, images: jax.Array, *, train: bool = False, tap: Taps = NO_TAPS) -> jax.Array:
        require_images(images, "vgg16", smallest=32)
        x = images
        for block, (width, depth) in enumerate(BLOCKS, 1):
            for number in range(1, depth + 1):
                pool = Pool(f"pool{block}") if number == depth else None
                x = Conv(width, padding=1, pool=pool, name=f"conv{block}_{number}")(x, tap)
        x = flatten(adaptive_mean_pool(x, 7))
        for name in ("fc1", "fc2"):
            x = Dense(4096, relu, name=name)(x, tap)
            x = Dropout(self.dropout)(x, train=train)
        return Dense(self.num_classes, name="logits")(x, tap)
