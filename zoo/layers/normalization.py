"""Batch normalisation."""

import jax
import jax.numpy as jnp
from flax import linen as nn


class BatchNorm(nn.Module):
    """Normalises each channel (the last axis), with PyTorch's constants by default.

    The running `mean` and `var` are float32, in the collection "batch_stats".
    """

    epsilon: float = 1e-5
    decay: float = 0.9
    use_scale: bool = True
    initial_scale: float = 1.0

    @nn.compact
    def __call__(self, x: jax.Array, *, train: bool = False) -> jax.Array:
        shape = x.shape[-1:]
        running_mean = self.variable("batch_stats", "mean", jnp.zeros, shape, jnp.float32)
        running_var = self.variable("batch_stats", "var", jnp.ones, shape, jnp.float32)
        mean, var = running_mean.value, running_var.value
        wide = x.astype(jnp.float32)
        if train:
            axes = tuple(range(x.ndim - 1))
            mean = wide.mean(axes)
            var = jnp.maximum(jnp.square(wide).mean(axes) - jnp.square(mean), 0)
            if not self.is_initializing():
                running_mean.value += (1 - self.decay) * (mean - running_mean.value)
                running_var.value += (1 - self.decay) * (var - running_var.value)
        gain = jax.lax.rsqrt(var + self.epsilon)
        if self.use_scale:
            gain *= self.param("scale", nn.initializers.constant(self.initial_scale), shape)
        bias = self.param("bias", nn.initializers.zeros, shape)
        # As one product and one sum, the gradient needs only two reductions and one pass.
        return (wide * gain + (bias - mean * gain)).astype(x.dtype)
