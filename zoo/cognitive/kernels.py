"""Convolution and pooling of one grey picture, by the same code as the zoo's networks."""

import functools
from typing import Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from zoo import layers
from zoo.cognitive.drawings import drawn
from zoo.errors import ZooError
from zoo.layers.convolution import convolve
from zoo.layers.windows import Window

_VERTICAL = np.array([[-1, 0, 1]] * 3, np.float32)
KERNELS = {
    "vertical": _VERTICAL,
    "horizontal": _VERTICAL.T,
    "edge": np.array([[-1, -1, -1], [-1, 8, -1], [-1, -1, -1]], np.float32),
}
FACE = drawn(
    """WWWWWWWWW/
       WWWWWWWWW/
       WWBWWWBWW/
       WWWWWWWWW/
       WWWWBWWWW/
       WWWWWWWWW/
       WWBBBBBWW/
       WWWWWWWWW/
       WWWWWWWWW"""
)


def output_size(width: int, kernel: int, padding: int = 0, stride: int = 1) -> int:
    """floor((width - kernel + 2 padding) / stride) + 1."""
    if kernel > width + 2 * padding:
        raise ZooError(
            f"A window of {kernel} does not fit in a side of {width} with padding {padding}. "
            "Make the window smaller, or what it slides over larger."
        )
    return Window(kernel, stride, padding).counts((width,))[0]


@functools.partial(jax.jit, static_argnames=("padding", "stride"))
def feature_map(
    picture: ArrayLike, kernel: ArrayLike, padding: int = 0, stride: int = 1
) -> jax.Array:
    """Slides a square kernel, unflipped, over [rows, columns] with a border of zeros."""
    picture, kernel = jnp.asarray(picture, jnp.float32), jnp.asarray(kernel, jnp.float32)
    if kernel.ndim != 2 or kernel.shape[0] != kernel.shape[1]:
        raise ZooError(f"A kernel must be square, but this one has the shape {kernel.shape}.")
    output_size(min(picture.shape), len(kernel), padding, stride)
    window = Window(len(kernel), stride, padding)
    with jax.default_matmul_precision("highest"):
        return convolve(picture[None, ..., None], kernel[..., None, None], window)[0, ..., 0]


@functools.partial(jax.jit, static_argnames=("window", "kind"))
def pool(features: ArrayLike, window: int = 2, kind: Literal["mean", "max"] = "mean") -> jax.Array:
    """One number for each square of [rows, columns]. Leftover rows and columns are dropped."""
    features = jnp.asarray(features, jnp.float32)
    if kind not in ("mean", "max"):
        raise ZooError(f"Pooling takes the 'mean' or the 'max', not {kind!r}.")
    output_size(min(features.shape), window)
    return layers.pool(features[None, ..., None], layers.Pool(window=window, kind=kind))[0, ..., 0]
