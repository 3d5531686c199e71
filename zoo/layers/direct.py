"""Convolution by its definition, with gradients as matrix products over patches."""

import dataclasses
import math
from typing import Any

import jax
import jax.numpy as jnp

from zoo.layers.fusion import in_parts, stored
from zoo.layers.products import product
from zoo.layers.windows import Window, fold, unfold

SHORTEST_ROW = 16  # Copying fewer neighbouring numbers than this wastes the vector units.


@dataclasses.dataclass(frozen=True)
class Direct:
    """Serves any shape. XLA's forward convolution is quick; its gradients are not."""

    window: Window

    def stock(self, x: jax.Array, kernel: jax.Array) -> jax.Array:
        strides, padding = (self.window.stride,) * 2, ((self.window.padding,) * 2,) * 2
        layouts = ("NHWC", "HWIO", "NHWC")
        return jax.lax.conv_general_dilated(x, kernel, strides, padding, dimension_numbers=layouts)

    def infer(self, x: jax.Array, kernel: jax.Array) -> jax.Array:
        if x.shape[3] < SHORTEST_ROW:
            return self.stock(x.astype(jnp.float32), kernel.astype(jnp.float32))
        counts, weights = self.window.counts(x.shape[1:3]), kernel.reshape(-1, kernel.shape[3])

        def convolve(x: jax.Array) -> jax.Array:
            return product(self._patches(x), weights).reshape(len(x), *counts, -1)

        if self.window.size == 1:
            return convolve(x)
        return in_parts(convolve, x, math.prod(counts) * len(weights))

    def forward(self, x: jax.Array, kernel: jax.Array) -> tuple[jax.Array, Any]:
        return self.infer(x, kernel), None

    def backward(self, inputs: Any, saved: Any, grad: jax.Array) -> tuple[jax.Array, ...]:
        (x, kernel), grad = inputs, stored(grad)
        grad_rows = grad.reshape(-1, grad.shape[3])
        x_grad = product(grad_rows, kernel.reshape(-1, kernel.shape[3]), (1, 1))
        if self.window != Window(1):
            x_grad = fold(x_grad.reshape(len(x), -1, x.shape[3]), self._pixels(x), x.shape[1:3])
        if x.shape[3] >= min(SHORTEST_ROW, len(x)):
            kernel_grad = product(self._patches(x), grad_rows, (0, 0))
        else:
            patches = unfold(stored(x.transpose(3, 1, 2, 0)), self._pixels(x).transpose(2, 3, 0, 1))
            patches = patches.transpose(1, 2, 0, 3, 4, 5)
            grad_rows = stored(grad.transpose(1, 2, 0, 3)).reshape(grad_rows.shape)
            patches = stored(patches).reshape(-1, len(grad_rows))
            kernel_grad = product(patches, grad_rows)
        return x_grad.reshape(x.shape), kernel_grad.reshape(kernel.shape)

    def _pixels(self, x: jax.Array) -> Any:
        size = x.shape[1:3]
        return self.window.pixels(size, self.window.counts(size)).transpose(2, 3, 0, 1)

    def _patches(self, x: jax.Array) -> jax.Array:
        """A row for each output pixel."""
        patches = x if self.window == Window(1) else stored(unfold(stored(x), self._pixels(x)))
        return patches.reshape(-1, self.window.size**2 * x.shape[3])
