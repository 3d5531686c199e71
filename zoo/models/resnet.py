"""Residual networks (He et al., 2016) in torchvision's layout, where the 3x3 layers stride."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar

import jax
from flax import linen as nn

from zoo.layers import (
    NO_TAPS,
    Conv,
    Dense,
    Pool,
    Taps,
    Width,
    activate,
    checks_taps,
    keep,
    relu,
    require_images,
    tapped,
)

NormConv = partial(Conv, norm=True)
# A branch that starts at zero makes its block the identity (Goyal et al., 2017).
LastConv = partial(NormConv, unit=None, initial_scale=0.0)


def _shortcut(x: jax.Array, features: int, stride: int, train: bool) -> jax.Array:
    if stride == 1 and x.shape[-1] == features:
        return x
    return NormConv(features, 1, stride, unit=None, name="shortcut")(x, train=train)


class BasicBlock(nn.Module):
    """Two 3x3 convolutions plus the shortcut, before the ReLU."""

    width: int
    stride: int

    @nn.compact
    def __call__(self, x: jax.Array, *, train: bool = False) -> jax.Array:
        y = NormConv(self.width, 3, self.stride, padding=1, name="conv1")(x, train=train)
        y = LastConv(self.width, 3, padding=1, name="conv2")(y, train=train)
        return y + _shortcut(x, self.width, self.stride, train)


class Bottleneck(nn.Module):
    """1x1, 3x3 and a 1x1 to four times the width, plus the shortcut, before the ReLU."""

    width: int
    stride: int

    @nn.compact
    def __call__(self, x: jax.Array, *, train: bool = False) -> jax.Array:
        y = NormConv(self.width, 1, name="conv1")(x, train=train)
        y = NormConv(self.width, 3, self.stride, padding=1, name="conv2")(y, train=train)
        y = LastConv(4 * self.width, 1, name="conv3")(y, train=train)
        return y + _shortcut(x, 4 * self.width, self.stride, train)


class Stage(nn.Module):
    """`depth` blocks, of which the first strides, each followed by a ReLU."""

    block: Callable[..., nn.Module]
    depth: int
    width: int
    stride: int

    @nn.compact
    def __call__(self, x: jax.Array, tap: Taps = NO_TAPS, *, train: bool = False) -> jax.Array:
        x = self.block(self.width, self.stride, name="block0")(x, train=train)
        for number in range(1, self.depth):
            x = self.block(self.width, 1, name=f"block{number}")(keep(relu(x)), train=train)
        return keep(activate(x, relu, tap, self.name))


class ResNet(nn.Module):
    """A stem, four stages, a global average and a linear head."""

    block: ClassVar[type[nn.Module]]
    depths: ClassVar[tuple[int, ...]]

    num_classes: Width = 1000

    @nn.compact
    @checks_taps
    def __call__(self, images: jax.Array, *, train: bool = False, tap: Taps = NO_TAPS) -> jax.Array:
        require_images(images, "A ResNet")
        stem = NormConv(64, 7, 2, padding=3, pool=Pool("stem", 3, 2, padding=1), name="stem")
        x = stem(images, tap, train=train)
        for index, depth in enumerate(self.depths):
            width, stride = 64 * 2**index, 2 if index else 1
            stage = Stage(self.block, depth, width, stride, name=f"layer{index + 1}")
            x = stage(x, tap, train=train)
        x = tapped(tap, "pool", keep(x.mean((1, 2))))
        return Dense(self.num_classes, name="logits")(x, tap)


class ResNet18(ResNet):
    block = BasicBlock
    depths = (2, 2, 2, 2)


class ResNet50(ResNet):
    block = Bottleneck
    depths = (3, 4, 6, 3)
