"""Convolution and 2x2 max pooling as one product, for layers with few channels."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from zoo.layers.direct import Direct
from zoo.layers.pooling import MaxPool, largest
from zoo.layers.products import product
from zoo.layers.windows import Window, fold, unfold


@dataclasses.dataclass(frozen=True)
class NarrowPooled:
    """Works with the batch last, since the channels are too few to fill a vector.

    The four outputs under a pooling window read one patch, a pixel wider than the kernel. So
    patches are taken at stride 2, and the kernel is stacked at four offsets within the patch.
    Between two such layers, XLA cancels the transposes.
    """

    window: Window

    def stock(self, x: jax.Array, kernel: jax.Array) -> jax.Array:
        return MaxPool(Window(2, 2)).stock(Direct(self.window).stock(x, kernel))

    def infer(self, x: jax.Array, kernel: jax.Array) -> jax.Array:
        return self.forward(x, kernel)[0]

    def forward(self, x: jax.Array, kernel: jax.Array) -> tuple[jax.Array, Any]:
        pixels = self._pixels(x)
        patches = unfold(x.transpose(3, 1, 2, 0), pixels).reshape(-1, pixels[0, 0].size * len(x))
        weights = self._stacked(kernel)
        phases = product(weights, patches).reshape(4, -1, *pixels.shape[2:], len(x))
        top, winner = largest(list(phases))
        return top.transpose(3, 1, 2, 0), (patches, weights, winner)

    def backward(self, inputs: Any, saved: Any, grad: jax.Array) -> tuple[jax.Array, ...]:
        (x, kernel), (patches, weights, winner) = inputs, saved
        won = winner == jnp.arange(4, dtype=winner.dtype).reshape(4, 1, 1, 1, 1)
        grad = jnp.where(won, grad.transpose(3, 1, 2, 0), 0).reshape(len(weights), -1)
        cells = product(weights.T, grad).reshape(x.shape[3], -1, len(x))
        x_grad = fold(cells, self._pixels(x), x.shape[1:3]).transpose(3, 1, 2, 0)
        unstack = jax.linear_transpose(self._stacked, kernel)
        return x_grad, *unstack(product(grad, patches, (1, 1)).astype(kernel.dtype))

    def _pixels(self, x: jax.Array) -> np.ndarray:
        size = x.shape[1:3]
        counts = tuple(each // 2 for each in self.window.counts(size))
        return Window(self.window.size + 1, 2, self.window.padding).pixels(size, counts)

    @staticmethod
    def _stacked(kernel: jax.Array) -> jax.Array:
        """[offset and feature, channel and place in the patch]."""
        size, _, channels, features = kernel.shape
        places = Window(size).pixels((size + 1,) * 2, (2, 2)).reshape(size**2, 4, 1)
        shifts = jnp.asarray(places == np.arange((size + 1) ** 2), kernel.dtype)
        shifted = jnp.einsum("kcf,kop->ofcp", kernel.reshape(-1, channels, features), shifts)
        return shifted.reshape(4 * features, -1)
