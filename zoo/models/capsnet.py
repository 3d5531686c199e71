"""Capsules with dynamic routing (Sabour, Frosst and Hinton, 2017)."""

import math
from typing import Annotated

import jax
import jax.numpy as jnp
from annotated_types import Ge
from flax import linen as nn

from zoo.layers import (
    NO_TAPS,
    Conv,
    Dense,
    Taps,
    Width,
    activate,
    checks_taps,
    flatten,
    keep,
    relu,
    require_images,
    tapped,
    uniform,
)

_EPSILON = 1e-9
_KERNEL = 9
_SIDE = 28  # Of the paper's images.


def length(vectors: jax.Array) -> jax.Array:
    """Along the last axis, which is kept. In float32, and with a gradient at zero."""
    return jnp.sqrt(jnp.square(vectors.astype(jnp.float32)).sum(-1, keepdims=True) + _EPSILON)


def squash(vectors: jax.Array) -> jax.Array:
    """Keeps each direction, and turns a length n into n² / (1 + n²)."""
    norm = length(vectors)
    return (vectors * (norm / (1 + norm**2))).astype(vectors.dtype)


def route(votes: jax.Array, passes: int) -> jax.Array:
    """Sums votes [batch, outputs, inputs, size] over the inputs, each of which sends more of
    itself on every pass to the outputs that agree with it. The sums are not yet squashed."""
    batch, outputs, inputs, size = votes.shape
    # Written as products over one stack of matrices, this is five times as quick on a CPU.
    votes = keep(votes.reshape(batch * outputs, inputs, size))
    total = jnp.full((batch * outputs, 1, inputs), 1 / outputs, votes.dtype) @ votes
    so_far = jnp.zeros_like(total)
    for _ in range(passes - 1):
        so_far += squash(total)  # Agreements add up over the passes, and so can the outputs.
        agreement = jnp.einsum("nod,nid->noi", so_far, votes).reshape(batch, outputs, inputs)
        total = keep(jax.nn.softmax(agreement, axis=1)).reshape(-1, 1, inputs) @ votes
    return total.reshape(batch, outputs, size)


class Capsules(nn.Module):
    """Maps [batch, inputs, size] to [batch, count, size], with a matrix for each pair."""

    count: int
    size: int
    passes: int

    @nn.compact
    def __call__(self, x: jax.Array, tap: Taps) -> jax.Array:
        batch, inputs, width = x.shape
        # The first sums are then a quarter as long as an input, where squashing is steep.
        deviation = self.count / math.sqrt(inputs * self.size) / 4
        kernel = self.param("kernel", uniform, (inputs, width, self.count * self.size), deviation)
        votes = x.swapaxes(0, 1) @ kernel.astype(x.dtype)
        votes = votes.reshape(inputs, batch, self.count, self.size).transpose(1, 2, 0, 3)
        return activate(route(votes, self.passes), squash, tap, self.name)


class Decoder(nn.Module):
    """Draws an image, from 0 to 1, out of one class's capsule."""

    hidden: tuple[int, ...]
    shape: tuple[int, ...]

    @nn.compact
    def __call__(self, capsules: jax.Array, classes: jax.Array) -> jax.Array:
        chosen = jax.nn.one_hot(classes, capsules.shape[1], dtype=capsules.dtype)
        x = flatten(capsules * chosen[..., None])
        for number, width in enumerate(self.hidden, 1):
            x = Dense(width, relu, name=f"fc{number}")(x)
        x = Dense(math.prod(self.shape), jax.nn.sigmoid, name="pixels")(x)
        return x.reshape(-1, *self.shape)


def _from_0_to_1(images: jax.Array) -> jax.Array:
    """Each image over its own range, since a module is not told how its input was normalised."""
    x = flatten(images).astype(jnp.float32)
    x -= x.min(1, keepdims=True)
    return x / (x.max(1, keepdims=True) + _EPSILON)


class CapsNet(nn.Module):
    """The paper's network by default. A logit is the log odds of its capsule's length.

    Given `labels`, it sows the error of reconstructing each image from its class's capsule.
    """

    num_classes: Width = 10
    width: Width = 256
    stride: Width | None = None  # Of the first layer; by default, the image's side over 28.
    primary: tuple[Width, Width] = (32, 8)  # Capsules at each place, and their size.
    size: Width = 16
    routing: Width = 3
    decoder: tuple[Width, ...] = (512, 1024)
    reconstruction: Annotated[float, Ge(0)] = 0.0005  # Its weight. With 0 there is no decoder.

    @nn.compact
    @checks_taps
    def __call__(
        self,
        images: jax.Array,
        *,
        train: bool = False,
        tap: Taps = NO_TAPS,
        labels: jax.Array | None = None,
    ) -> jax.Array:
        require_images(images, "capsnet")
        side, (kinds, size) = min(images.shape[1:3]), self.primary
        stride = self.stride or max(round(side / _SIDE), 1)
        padding = max(math.ceil((_KERNEL + stride * (_KERNEL - 1) - side) / 2), 0)
        x = Conv(self.width, _KERNEL, stride, padding, name="conv1")(images, tap)
        x = Conv(kinds * size, _KERNEL, 2, unit=None, name="primary")(x)
        x = x.reshape(x.shape[0], x.shape[1] * x.shape[2] * kinds, size)
        x = activate(x, squash, tap, "primary")
        x = Capsules(self.num_classes, self.size, self.routing, name="capsules")(x, tap)
        lengths = length(x)[..., 0]

        wanted = labels is not None or "decoder" in tap or self.is_initializing()
        if self.reconstruction and wanted:
            classes = lengths.argmax(1) if labels is None else labels
            drawn = Decoder(self.decoder, images.shape[1:], name="decoder")(x, classes)
            drawn = tapped(tap, "decoder", drawn)
            if labels is not None:
                error = jnp.square(flatten(drawn) - _from_0_to_1(images)).sum(1)
                self.sow("losses", "reconstruction", self.reconstruction * error)

        odds = lengths / jnp.maximum(1 - lengths, 1e-6)
        return activate(jnp.log(odds).astype(x.dtype), None, tap, "logits")
