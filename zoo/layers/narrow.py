"""Convolution, bias, 2x2 max pooling and ReLU in one step, for layers with few channels.

The channels are too few to fill a vector, so the work is done on [channels, height, width, batch].
"""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from zoo.layers.direct import Direct
from zoo.layers.fusion import stored
from zoo.layers.pooling import HALVE, largest
from zoo.layers.products import product
from zoo.layers.windows import Window, fold, unfold
from zoo.layers.winograd import PooledWinograd


@dataclasses.dataclass(frozen=True)
class Stacked:
    """Convolution and pooling as one product.

    The four outputs under a pooling window read one patch, a pixel wider than the kernel. So
    patches are taken at stride 2, and the kernel is stacked at four offsets within the patch.
    """

    window: Window

    def forward(self, x: jax.Array, kernel: jax.Array) -> tuple[jax.Array, Any]:
        pixels, weights = self._pixels(x), self._stack(kernel)
        patches = stored(unfold(stored(x), pixels)).reshape(weights.shape[1], -1)
        top, winner = largest(list(product(weights, patches).reshape(4, -1)))
        return top.reshape(-1, *pixels.shape[2:], x.shape[3]), (patches, weights, stored(winner))

    def backward(self, inputs: Any, saved: Any, grad: jax.Array) -> tuple[jax.Array, ...]:
        (x, kernel), (patches, weights, winner) = inputs, saved
        won = winner == jnp.arange(4, dtype=winner.dtype)[:, None]
        grad = stored(jnp.where(won, grad.ravel(), 0)).reshape(len(weights), -1)
        cells = product(stored(weights.T), grad).reshape(len(x), -1, x.shape[3])
        unstack = jax.linear_transpose(self._stack, kernel)
        return fold(cells, self._pixels(x), x.shape[1:3]), *unstack(product(grad, patches, (1, 1)))

    def _pixels(self, x: jax.Array) -> np.ndarray:
        size = x.shape[1:3]
        counts = tuple(each // 2 for each in self.window.counts(size))
        return Window(self.window.size + 1, 2, self.window.padding).pixels(size, counts)

    @staticmethod
    def _stack(kernel: jax.Array) -> jax.Array:
        """[offset and feature, channel and place in the patch]."""
        size, _, channels, features = kernel.shape
        places = Window(size).pixels((size + 1,) * 2, (2, 2)).reshape(size**2, 4, 1)
        shifts = jnp.float32(places == np.arange((size + 1) ** 2))
        shifted = jnp.einsum("kcf,kop->ofcp", kernel.reshape(-1, channels, features), shifts)
        return shifted.reshape(4 * features, -1)


@dataclasses.dataclass(frozen=True)
class BatchLastWinograd(PooledWinograd):
    """Only the products change: the tiles' third axis is now the channels."""

    def _multiply(self, data: jax.Array, weights: jax.Array) -> jax.Array:
        columns = data.reshape(*weights.shape[:2], -1)
        tiles = product(stored(weights.mT), columns)
        return tiles.reshape(*data.shape[:2], -1, *data.shape[3:])

    def _multiply_back(self, data: jax.Array, weights: jax.Array, grad: jax.Array) -> Any:
        columns, grad = (each.reshape(len(weights), each.shape[2], -1) for each in (data, grad))
        return product(weights, grad).reshape(data.shape), product(columns, grad, (1, 1))


def _swap(x: jax.Array) -> jax.Array:
    """Exchanges batch and channels. Between two narrow layers, XLA cancels the pair."""
    return x.transpose(3, 1, 2, 0).astype(jnp.float32)


@dataclasses.dataclass(frozen=True)
class Narrow:
    inner: Stacked | BatchLastWinograd

    def stock(self, x: jax.Array, kernel: jax.Array, bias: jax.Array) -> jax.Array:
        return jax.nn.relu(HALVE.stock(Direct(self.inner.window).stock(x, kernel)) + bias)

    def infer(self, x: jax.Array, kernel: jax.Array, bias: jax.Array) -> jax.Array:
        return self.forward(x, kernel, bias)[0]

    def forward(self, x: jax.Array, kernel: jax.Array, bias: jax.Array) -> tuple[jax.Array, Any]:
        top, saved = self.inner.forward(_swap(x), jnp.float32(kernel))
        y = stored(jnp.maximum(top + bias[:, None, None, None], 0))
        return _swap(y), (y, saved)

    def backward(self, inputs: Any, saved: Any, grad: jax.Array) -> tuple[jax.Array, ...]:
        (x, kernel, _), (y, saved) = inputs, saved
        grad = stored(jnp.where(y > 0, _swap(grad), 0))
        x_grad, kernel_grad = self.inner.backward((_swap(x), jnp.float32(kernel)), saved, grad)
        return _swap(x_grad), kernel_grad, grad.reshape(len(grad), -1).sum(1)
