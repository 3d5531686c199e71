"""CLIP's ResNet (Radford et al., 2021).

It departs from ResNet-50 by a stem of three convolutions, mean pooling in place of strides, and
attention in place of the final average.
"""

import jax
from flax import linen as nn

from zoo.layers import (
    NO_TAPS,
    Dense,
    Pool,
    Taps,
    Width,
    checks_taps,
    pool,
    relu,
    require_images,
    tapped,
)
from zoo.models.resnet import LastConv, NormConv, Stage
from zoo.models.transformer import Attention, table, with_positions


class Stem(nn.Module):
    """Three 3x3 convolutions and a mean pool, which together quarter each side."""

    width: int

    @nn.compact
    def __call__(self, x: jax.Array, tap: Taps = NO_TAPS, *, train: bool = False) -> jax.Array:
        x = NormConv(self.width // 2, 3, 2, padding=1, name="conv1")(x, train=train)
        x = NormConv(self.width // 2, 3, padding=1, name="conv2")(x, train=train)
        x = NormConv(self.width, 3, padding=1, unit=None, name="conv3")(x, train=train)
        return pool(relu(tapped(tap, f"{self.name}.pre", x)), Pool(self.name, kind="mean"), tap)


class Bottleneck(nn.Module):
    """1x1, 3x3 and a 1x1 to four times the width, plus the shortcut, before the ReLU."""

    width: int
    stride: int

    @nn.compact
    def __call__(self, x: jax.Array, *, train: bool = False) -> jax.Array:
        shrink = Pool(window=self.stride, kind="mean") if self.stride > 1 else None
        y = NormConv(self.width, 1, name="conv1")(x, train=train)
        y = NormConv(self.width, 3, padding=1, pool=shrink, name="conv2")(y, train=train)
        y = LastConv(4 * self.width, 1, name="conv3")(y, train=train)
        if x.shape != y.shape:
            x = pool(x, shrink) if shrink else x
            x = NormConv(4 * self.width, 1, unit=None, name="shortcut")(x, train=train)
        return y + x


class AttentionPool(nn.Module):
    """The map's mean attends to itself and to each place of the map."""

    grid: int
    heads: int

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        width = x.shape[-1]
        positions = self.param("positions", table(width**-0.5), (1 + self.grid**2, width))
        tokens = with_positions(x.mean((1, 2)), x, positions)
        return Attention(self.heads, name="attention")(tokens, query=tokens[:, 0])


class ClipResNet(nn.Module):
    """RN50 by default. `logits` is the attention's output layer."""

    num_classes: Width = 1000
    depths: tuple[Width, Width, Width, Width] = (3, 4, 6, 3)
    width: Width = 64
    heads: Width = 32
    grid: Width = 7  # Places a side that have learnt positions; other sizes interpolate them.

    @nn.compact
    @checks_taps
    def __call__(self, images: jax.Array, *, train: bool = False, tap: Taps = NO_TAPS) -> jax.Array:
        require_images(images, "CLIP's ResNet", smallest=31)
        x = Stem(self.width, name="stem")(images, tap, train=train)
        for index, depth in enumerate(self.depths):
            width, stride = self.width * 2**index, 2 if index else 1
            stage = Stage(Bottleneck, depth, width, stride, name=f"layer{index + 1}")
            x = stage(x, tap, train=train)
        x = tapped(tap, "pool", AttentionPool(self.grid, self.heads, name="pool")(x))
        return Dense(self.num_classes, name="logits")(x, tap)
