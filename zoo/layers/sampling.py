"""Reads images between their pixels, with gradients to the images and to the places read."""

import jax
import jax.numpy as jnp
from jax.scipy.ndimage import map_coordinates


def sample(images: jax.Array, rows: jax.Array, columns: jax.Array) -> jax.Array:
    """Bilinear values at places [batch, ...], in pixels, as [batch, ..., channels].

    All beyond an image is zero.
    """

    def read(plane: jax.Array, rows: jax.Array, columns: jax.Array) -> jax.Array:
        return map_coordinates(plane, [rows, columns], order=1, mode="constant")

    each_channel = jax.vmap(read, (2, None, None), -1)
    return jax.vmap(each_channel)(images, *jnp.broadcast_arrays(rows, columns))


def warp(images: jax.Array, theta: jax.Array, shape: tuple[int, ...]) -> jax.Array:
    """Images of `shape`, whose pixel (x, y) comes from `theta @ (x, y, 1)` in the input.

    `theta` is [batch, 2, 3]. Coordinates run from -1 to 1 between the corner pixels' centres.
    """
    y, x = jnp.linspace(-1, 1, shape[0])[:, None], jnp.linspace(-1, 1, shape[1])
    # In float32 and without a product, which a GPU or bfloat16 would round by a part of a pixel.
    terms = theta.astype(jnp.float32)[..., None, None]
    across, down = (
        terms[:, row, 0] * x + terms[:, row, 1] * y + terms[:, row, 2] for row in (0, 1)
    )
    height, width = images.shape[1:3]
    return sample(images, (down + 1) * (height - 1) / 2, (across + 1) * (width - 1) / 2)
