"""Layers with parameters. Each takes and returns values batch first and channels last."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from flax import linen as nn

from zoo.errors import ZooError
from zoo.layers.convolution import convolve, convolve_and_rectify
from zoo.layers.noise import by_fan_in
from zoo.layers.normalization import BatchNorm
from zoo.layers.pooling import Pool, pool
from zoo.layers.precision import add_bias
from zoo.layers.products import matmul
from zoo.layers.taps import NO_TAPS, Taps, tapped
from zoo.layers.units import Unit, activate, relu
from zoo.layers.windows import Window


def _initializer(unit: Unit | None) -> Callable[..., jax.Array]:
    """He's variance before a nonlinearity, and LeCun's otherwise."""
    return by_fan_in(2.0 if unit else 1.0)


def _floating(x: jax.Array) -> jax.Array:
    """Parameters take the input's dtype, and an integer one would truncate them."""
    return x if jnp.issubdtype(x.dtype, jnp.floating) else x.astype(jnp.float32)


class Conv(nn.Module):
    """A square convolution, then a bias or BatchNorm, a nonlinearity and pooling.

    Its activations are `NAME.pre`, `NAME` and the pool's name. A pool that has the layer's own
    name moves `NAME` to after the pooling. With `norm`, the only bias is the norm's.
    """

    features: int
    kernel: int = 3
    stride: int = 1
    padding: int = 0
    use_bias: bool = True
    norm: bool = False
    unit: Unit | None = relu
    pool: Pool | None = None
    kernel_init: nn.initializers.Initializer | None = None
    initial_scale: float = 1.0  # Of the norm.

    @nn.compact
    def __call__(self, x: jax.Array, tap: Taps = NO_TAPS, *, train: bool = False) -> jax.Array:
        x = _floating(x)
        shape = (self.kernel, self.kernel, x.shape[-1], self.features)
        kernel = self.param("kernel", self.kernel_init or _initializer(self.unit), shape)
        kernel = kernel.astype(x.dtype)
        bias = None
        if self.use_bias and not self.norm:
            bias = self.param("bias", nn.initializers.zeros, (self.features,)).astype(x.dtype)
        window, spec = Window(self.kernel, self.stride, self.padding), self.pool

        watched = self.name in tap or f"{self.name}.pre" in tap
        if spec and spec.kind == "max" and not self.norm and not watched:
            if self.unit is relu and bias is not None:
                return tapped(tap, spec.name, convolve_and_rectify(x, kernel, bias, window, spec))
            if self.unit is None and bias is None:
                return tapped(tap, spec.name, convolve(x, kernel, window, spec))

        x = convolve(x, kernel, window)
        if self.norm:
            x = BatchNorm(initial_scale=self.initial_scale, name="norm")(x, train=train)
        elif bias is not None:
            x = add_bias(x, bias)
        x = tapped(tap, f"{self.name}.pre", x)
        x = self.unit(x) if self.unit else x
        if not spec or spec.name != self.name:
            x = tapped(tap, self.name, x)
        return pool(x, spec, tap) if spec else x


class Dense(nn.Module):
    """A product over the last axis, a bias and a nonlinearity; taps `NAME.pre` and `NAME`."""

    features: int
    unit: Unit | None = None
    use_bias: bool = True
    kernel_init: nn.initializers.Initializer | None = None

    @nn.compact
    def __call__(self, x: jax.Array, tap: Taps = NO_TAPS) -> jax.Array:
        x = _floating(x)
        shape = (x.shape[-1], self.features)
        kernel = self.param("kernel", self.kernel_init or _initializer(self.unit), shape)
        x = matmul(x, kernel.astype(x.dtype))
        if self.use_bias:
            bias = self.param("bias", nn.initializers.zeros, (self.features,))
            x = add_bias(x, bias.astype(x.dtype))
        return activate(x, self.unit, tap, self.name)


def flatten(x: jax.Array) -> jax.Array:
    """One row an example, with the channels varying fastest."""
    return jnp.reshape(x, (x.shape[0], math.prod(x.shape[1:])))


def require_images(x: jax.Array, model: str, smallest: int = 1) -> None:
    """Refuses input that is not a batch of images at least `smallest` pixels a side."""
    if x.ndim != 4:
        raise ZooError(
            f"{model} takes images, as [batch, height, width, channels], but the input has shape "
            f"{x.shape}. For rows of numbers use mlp or perceptron."
        )
    if min(x.shape[1:3]) < smallest:
        raise ZooError(
            f"{model} needs images of at least {smallest}x{smallest} pixels, but these are "
            f"{x.shape[1]}x{x.shape[2]}. Enlarge them or choose a smaller model."
        )
