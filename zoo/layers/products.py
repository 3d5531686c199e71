"""Matrix products, which every tuned method comes down to."""

import functools
from pathlib import Path

import jax
import jax.numpy as jnp


@functools.cache
def has_native_bfloat16() -> bool:
    """Whether this CPU multiplies bfloat16 itself. Emulation is slower than float32."""
    features = Path("/proc/cpuinfo")
    return features.exists() and "bf16" in features.read_text()


def product(left: jax.Array, right: jax.Array, axes: tuple[int, int] = (1, 0)) -> jax.Array:
    """The float32 product of two matrices, or two stacks of them, summed over `axes` of each."""
    if not (left.dtype == right.dtype == jnp.bfloat16 and has_native_bfloat16()):
        left, right = left.astype(jnp.float32), right.astype(jnp.float32)
    stack = tuple(range(left.ndim - 2))
    summed = (axes[0] + len(stack),), (axes[1] + len(stack),)
    return jax.lax.dot_general(
        left, right, (summed, (stack, stack)), preferred_element_type=jnp.float32
    )


def matmul(x: jax.Array, kernel: jax.Array) -> jax.Array:
    """`x @ kernel`, in float32 on a CPU that would have to emulate bfloat16."""
    if x.dtype != jnp.bfloat16 or has_native_bfloat16():
        return x @ kernel
    return _widened_on_cpu(x, kernel)


@jax.jit
def _widened_on_cpu(x: jax.Array, kernel: jax.Array) -> jax.Array:
    def widened(x: jax.Array, kernel: jax.Array) -> jax.Array:
        return (x.astype(jnp.float32) @ kernel.astype(jnp.float32)).astype(x.dtype)

    return jax.lax.platform_dependent(x, kernel, cpu=widened, default=jnp.matmul)
