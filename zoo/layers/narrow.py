"""Convolution, bias, 2x2 max pooling and ReLU in one step, for layers with few channels."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from zoo.layers.direct import Direct
from zoo.layers.fusion import stored
from zoo.layers.pooling import HALVE
from zoo.layers.products import product
from zoo.layers.windows import Window, fold, unfold


def swap(x: jax.Array) -> jax.Array:
    """Exchanges batch and channels. Between two narrow layers, XLA cancels the pair."""
    return x.transpose(3, 1, 2, 0)


@dataclasses.dataclass(frozen=True)
class Narrow:
    """Works with the batch last, since the channels are too few to fill a vector.

    The four outputs under a pooling window read one patch, a pixel wider than the kernel. So
    patches are taken at stride 2, and the kernel is stacked at four offsets within the patch.
    """

    window: Window

    def stock(self, x: jax.Array, kernel: jax.Array, bias: jax.Array) -> jax.Array:
        return jax.nn.relu(HALVE.stock(Direct(self.window).stock(x, kernel)) + bias)

    def infer(self, x: jax.Array, kernel: jax.Array, bias: jax.Array) -> jax.Array:
        return self.forward(x, kernel, bias)[0]

    def forward(self, x: jax.Array, kernel: jax.Array, bias: jax.Array) -> tuple[jax.Array, Any]:
        pixels = self._pixels(x)
        patches = stored(unfold(stored(swap(x).astype(jnp.float32)), pixels))
        patches = patches.reshape(-1, pixels[0, 0].size * len(x))
        weights = self._stacked(kernel.astype(jnp.float32))
        phases = product(weights, patches).reshape(4, len(bias), -1)
        a, b, c, d = phases
        upper, lower = jnp.maximum(a, b), jnp.maximum(c, d)
        y = stored(jnp.maximum(jnp.maximum(upper, lower) + bias[:, None], 0))
        winner = jnp.where(upper >= lower, jnp.where(a >= b, 0.0, 1), jnp.where(c >= d, 2.0, 3))
        y = y.reshape(-1, *pixels.shape[2:], len(x))
        return swap(y), (patches, weights, y, stored(winner))

    def backward(self, inputs: Any, saved: Any, grad: jax.Array) -> tuple[jax.Array, ...]:
        (x, kernel, _), (patches, weights, y, winner) = inputs, saved
        grad = stored(jnp.where(y > 0, swap(grad).astype(jnp.float32), 0)).reshape(winner.shape)
        won = winner == jnp.arange(4.0).reshape(4, 1, 1)
        phases = stored(jnp.where(won, grad, 0)).reshape(len(weights), -1)
        cells = product(stored(weights.T), phases).reshape(x.shape[3], -1, len(x))
        x_grad = swap(fold(cells, self._pixels(x), x.shape[1:3]))
        unstack = jax.linear_transpose(self._stacked, kernel.astype(jnp.float32))
        return x_grad, *unstack(product(phases, patches, (1, 1))), grad.sum(1)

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
