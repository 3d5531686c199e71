"""The network of the 94% CIFAR-10 speed record (Jordan, 2024).

It departs from the record in two ways: the whitening bias trains throughout, and the last pool
takes the maximum of the whole map, so that any image of 25 pixels or more fits.
"""

import functools

import jax
import jax.numpy as jnp
from flax import linen as nn

from zoo.layers import (
    NO_TAPS,
    BatchNorm,
    Conv,
    Dense,
    Pool,
    Taps,
    Width,
    activate,
    by_fan_in,
    checks_taps,
    gelu,
    require_images,
    tapped,
    uniform,
)


def whitening_filters(images: jax.Array) -> jax.Array:
    """The 2x2 patches' principal components at unit variance, and their negatives."""
    _, height, width, channels = images.shape
    corners = [images[:, i : height - 1 + i, j : width - 1 + j] for i in (0, 1) for j in (0, 1)]
    patches = jnp.concatenate(corners, axis=-1).reshape(-1, 4 * channels).astype(jnp.float32)
    moments = jnp.matmul(patches.T, patches, precision="highest") / len(patches)
    variances, components = jnp.linalg.eigh(moments)
    filters = (components / jnp.sqrt(variances.clip(0) + 5e-4)).reshape(2, 2, channels, -1)
    return jnp.concatenate([filters, -filters], axis=-1)


def identity_first(key: jax.Array, shape: tuple[int, ...]) -> jax.Array:
    """Random filters, of which the first pass their input through unchanged."""
    shared = min(shape[2:])
    kernel = by_fan_in(1 / 3)(key, shape)
    return kernel.at[..., :shared].set(0).at[1, 1, :, :shared].set(jnp.eye(shape[2], shared))


class Whitening(nn.Module):
    """Its kernel comes from the images that `init` is given; the recipe freezes it."""

    @nn.compact
    def __call__(self, images: jax.Array, tap: Taps) -> jax.Array:
        channels = images.shape[-1]

        def from_images(*_: object) -> jax.Array:
            known = self.is_initializing()  # Flax also asks for the shape on every later call.
            return whitening_filters(images) if known else jnp.zeros((2, 2, channels, 8 * channels))

        x = Conv(8 * channels, 2, unit=None, kernel_init=from_images, name="conv")(images)
        return activate(x, gelu, tap, self.name)


class Group(nn.Module):
    width: int

    @nn.compact
    def __call__(self, x: jax.Array, tap: Taps, *, train: bool) -> jax.Array:
        def conv(name: str, pool: Pool | None) -> Conv:
            options = {"use_bias": False, "unit": None, "kernel_init": identity_first}
            return Conv(self.width, 3, padding=1, pool=pool, name=name, **options)  # type: ignore

        def norm(name: str) -> BatchNorm:
            return BatchNorm(epsilon=1e-12, decay=0.6, use_scale=False, name=name)

        x = gelu(norm("norm1")(conv("conv1", Pool("pool"))(x), train=train))
        x = norm("norm2")(conv("conv2", None)(x), train=train)
        return activate(x, gelu, tap, self.name)


class Airbench(nn.Module):
    """With `views`, inference averages six views of each image, unless a layer is tapped."""

    num_classes: Width = 10
    widths: tuple[Width, Width, Width] = (64, 256, 256)
    views: bool = False

    @nn.compact
    @checks_taps
    def __call__(self, images: jax.Array, *, train: bool = False, tap: Taps = NO_TAPS) -> jax.Array:
        require_images(images, "airbench", smallest=25)
        averaged = self.views and not (train or tap or self.is_initializing())
        x = Whitening(name="whiten")(_six_views(images) if averaged else images, tap)
        for number, width in enumerate(self.widths, 1):
            x = Group(width, name=f"group{number}")(x, tap, train=train)
        x = tapped(tap, "pool", x.max(axis=(1, 2))) / x.shape[-1]
        head = Dense(
            self.num_classes, None, False, functools.partial(uniform, deviation=1.0), name="logits"
        )
        logits = head(x, tap)
        if not averaged:
            return logits
        weights = jnp.array([2, 1, 1, 2, 1, 1], logits.dtype)[:, None] / 8
        return (weights * logits.reshape(-1, 6, self.num_classes)).sum(axis=1)


def _six_views(images: jax.Array) -> jax.Array:
    """Each image, its two one-pixel diagonal shifts, and the mirrors of the three."""
    padded = jnp.pad(images, ((0, 0), (1, 1), (1, 1), (0, 0)), "reflect")
    shifts = jnp.stack([images, padded[:, :-2, :-2], padded[:, 2:, 2:]], axis=1)
    return jnp.concatenate([shifts, shifts[:, :, :, ::-1]], axis=1).reshape(-1, *images.shape[1:])
