"""The Vision Transformer (Dosovitskiy et al., 2021) as CLIP has it.

It departs from the original by a norm before the first block, QuickGELU, and no bias in the
patch embedding or the head.
"""

import jax
import jax.numpy as jnp
from flax import linen as nn

from zoo.layers import (
    NO_TAPS,
    Dense,
    Taps,
    Width,
    by_fan_in,
    checks_taps,
    matmul,
    require_images,
    tapped,
)
from zoo.models.transformer import Gelu, LayerNorm, read_out, table, with_positions


class PatchStem(nn.Module):
    """A class token, then one token a patch. Rows and columns left over are dropped."""

    patch: int
    grid: int
    width: int

    @nn.compact
    def __call__(self, images: jax.Array) -> jax.Array:
        batch, height, breadth, channels = images.shape
        size, rows, columns = self.patch, height // self.patch, breadth // self.patch
        kernel = self.param("kernel", by_fan_in(1.0), (size, size, channels, self.width))
        patches = images[:, : rows * size, : columns * size]
        patches = patches.reshape(batch, rows, size, columns, size * channels).swapaxes(2, 3)
        patches = patches.reshape(batch, rows, columns, size * size * channels)
        patches = matmul(patches, kernel.reshape(-1, self.width).astype(images.dtype))

        initializer = table(self.width**-0.5)
        first = self.param("class_token", initializer, (self.width,)).astype(images.dtype)
        positions = self.param("positions", initializer, (1 + self.grid**2, self.width))
        tokens = with_positions(jnp.broadcast_to(first, (batch, self.width)), patches, positions)
        return LayerNorm(name="norm")(tokens)


class ViT(nn.Module):
    """Sized for 32x32 images by default. `stem` and the blocks are [batch, tokens, width]."""

    num_classes: Width = 10
    patch: Width = 4
    grid: Width = 8  # Patches a side that have learnt positions; other sizes interpolate them.
    width: Width = 128
    layers: Width = 4
    heads: Width = 4
    unit: Gelu = "quick_gelu"

    @nn.compact
    @checks_taps
    def __call__(self, images: jax.Array, *, train: bool = False, tap: Taps = NO_TAPS) -> jax.Array:
        require_images(images, "vit", smallest=self.patch)
        x = tapped(tap, "stem", PatchStem(self.patch, self.grid, self.width, name="stem")(images))
        first = jnp.zeros(x.shape[:1], jnp.int32)
        x = read_out(x, first, tap, self.layers, self.heads, self.unit, causal=False)
        return Dense(self.num_classes, use_bias=False, name="logits")(x, tap)
