"""How numbers become an image to optimise, and the distortions that keep it from being noise.

Both follow lucid (Olah, Mordvintsev and Schubert, 2017).
"""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np

from zoo.layers import keep

STARTING_DEVIATION = 0.01
GREY = 0.5

# A square root of the covariance of red, green and blue in ImageNet's photos.
_COLOURS = np.array([[0.26, 0.09, 0.02], [0.27, 0.0, -0.05], [0.27, -0.09, 0.03]], np.float32)
_COLOURS /= np.linalg.norm(_COLOURS, axis=0).max()


@dataclasses.dataclass(frozen=True)
class Canvas:
    """Parameters in which equal steps change an image as natural images differ."""

    shape: tuple[int, ...]  # Height, width and channels.
    fourier: bool = True
    decorrelate: bool = True

    def start(self, count: int, rng: np.random.Generator) -> np.ndarray:
        height, width, channels = self.shape
        plane = (2, height, width // 2 + 1) if self.fourier else (height, width)
        return STARTING_DEVIATION * rng.standard_normal((count, channels, *plane), np.float32)

    def paint(self, parameters: jax.Array) -> jax.Array:
        """Images [count, height, width, channels], from 0 to 1."""
        height, width, channels = self.shape
        planes = parameters
        if self.fourier:
            frequency = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width))
            gain = np.sqrt(height * width) / 4 / frequency.clip(1 / max(height, width))
            scaled = parameters * gain.astype(np.float32)
            spectrum = jax.lax.complex(scaled[:, :, 0], scaled[:, :, 1])
            planes = jnp.fft.irfft2(spectrum, (height, width))
        colours = list(jnp.unstack(planes, axis=1))
        if self.decorrelate and channels == 3:
            # Term by term, since a product over so short an axis is slow on a CPU.
            colours = [a * colours[0] + b * colours[1] + c * colours[2] for a, b, c in _COLOURS]
        return jax.nn.sigmoid(jnp.stack(colours, axis=-1))


def draw_warp(
    rng: np.random.Generator, side: int, jitter: float, zoom: float, rotate: float
) -> np.ndarray:
    """A random affine map, [2, 3], about the centre. `jitter` is a share of `side`."""
    angle, scale = np.deg2rad(rotate) * rng.uniform(-1, 1), 1 + zoom * rng.uniform(-1, 1)
    down, right = jitter * side * rng.triangular(-1, 0, 1, 2)
    cos, sin = np.cos(angle) / scale, np.sin(angle) / scale
    return np.array([[cos, -sin, down], [sin, cos, right]], np.float32)


def warped(images: jax.Array, warp: jax.Array) -> jax.Array:
    """Resamples all images by one affine map, bilinearly, with grey beyond their edges."""
    count, height, width, channels = images.shape
    y, x = jnp.indices((height, width), jnp.float32).reshape(2, -1)
    y, x = y - (height - 1) / 2, x - (width - 1) / 2
    rows = warp[0, 0] * y + warp[0, 1] * x + warp[0, 2] + (height - 1) / 2
    columns = warp[1, 0] * y + warp[1, 1] * x + warp[1, 2] + (width - 1) / 2
    rows, row_shares = _neighbours(rows, height)
    columns, column_shares = _neighbours(columns, width)
    places = keep((rows[:, None] * width + columns).reshape(4, -1))
    shares = keep((row_shares[:, None] * column_shares).reshape(4, -1, 1, 1))
    # With the images last, each place is one long row to copy, and to add to in the gradient.
    pixels = keep((images - GREY).reshape(count, -1, channels).swapaxes(0, 1))
    mixed = sum(pixels.at[places[i]].get(mode="promise_in_bounds") * shares[i] for i in range(4))
    return keep(mixed).swapaxes(0, 1).reshape(images.shape) + GREY


def _neighbours(at: jax.Array, size: int) -> tuple[jax.Array, jax.Array]:
    """The two whole coordinates around each of `at`, and their weights, which are 0 outside."""
    both = jnp.floor(at) + jnp.arange(2)[:, None]
    shares = jnp.where((both >= 0) & (both < size), 1 - jnp.abs(at - both), 0)
    return both.clip(0, size - 1).astype(jnp.int32), shares
