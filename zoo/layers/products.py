"""Matrix products, which every tuned method comes down to."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp

from zoo.layers.dispatch import run, tunable
from zoo.layers.fusion import stored

_FEW_ROWS = 64
_WORTH_TRANSPOSING = 256  # Columns. With fewer, copying an operand costs more than it saves.


def product(left: jax.Array, right: jax.Array, axes: tuple[int, int] = (1, 0)) -> jax.Array:
    """The float32 product of two matrices, or two stacks of them, summed over `axes` of each."""
    if left.dtype != right.dtype:
        left, right = left.astype(jnp.float32), right.astype(jnp.float32)
    stack = tuple(range(left.ndim - 2))
    summed = (axes[0] + len(stack),), (axes[1] + len(stack),)
    return jax.lax.dot_general(
        left, right, (summed, (stack, stack)), preferred_element_type=jnp.float32
    )


@dataclasses.dataclass(frozen=True)
class Matmul:
    """Orders each product so that XLA's fastest kernel takes it, and repacks the smaller side."""

    def stock(self, x: jax.Array, kernel: jax.Array) -> jax.Array:
        return x @ kernel

    def infer(self, x: jax.Array, kernel: jax.Array) -> jax.Array:
        return product(x.reshape(-1, len(kernel)), kernel).reshape(*x.shape[:-1], -1)

    def forward(self, x: jax.Array, kernel: jax.Array) -> tuple[jax.Array, Any]:
        return self.infer(x, kernel), None

    def backward(self, inputs: Any, saved: Any, grad: jax.Array) -> tuple[jax.Array, ...]:
        x, kernel = inputs
        rows, grad = x.reshape(-1, len(kernel)), grad.reshape(-1, kernel.shape[1])
        if min(kernel.shape) < _WORTH_TRANSPOSING:
            return product(grad, kernel, (1, 1)).reshape(x.shape), product(rows, grad, (0, 0))
        if len(rows) <= _FEW_ROWS:
            x_grad = stored(product(kernel, stored(grad.T))).T
        else:
            x_grad = product(grad, kernel, (1, 1))
        return x_grad.reshape(x.shape), product(stored(rows.T), grad)


def matmul(x: jax.Array, kernel: jax.Array) -> jax.Array:
    """`x @ kernel`, for a matrix `kernel` of the same dtype."""
    return run(Matmul(), x, kernel) if tunable(x) else x @ kernel
