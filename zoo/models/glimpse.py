"""A small fovea that moves over the image for a few fixations.

The retina and the joining of what and where are Mnih et al.'s (2014). Their eye is steered by a
policy that is trained by reinforcement. This one goes to the peaks of a priority map, with
inhibition of return (Koch and Ullman, 1985), so the class loss alone trains it.
"""

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn

from zoo.layers import (
    NO_TAPS,
    Conv,
    Dense,
    Taps,
    Width,
    by_fan_in,
    checks_taps,
    flatten,
    keep,
    relu,
    require_images,
    tapped,
)
from zoo.layers.sampling import sample

_COARSENESS = 2  # Pixels to a cell of the periphery, along each side.


def reduced(images: jax.Array, factor: int) -> jax.Array:
    """Blurred, and smaller by `factor`."""
    batch, height, width, channels = images.shape
    shape = batch, -(-height // factor), -(-width // factor), channels
    return keep(jax.image.resize(images, shape, "linear"))


def _cell_centres(cells: int, pixels: int) -> np.ndarray:
    return (np.arange(cells, dtype=np.float32) + 0.5) * pixels / cells - 0.5


def scan_path(
    priority: jax.Array, shape: tuple[int, ...], count: int, radius: float
) -> tuple[jax.Array, jax.Array]:
    """Visits the peaks of maps [batch, rows, columns] that cover images of `shape`, highest first.

    Returns the places [batch, count, 2], as row and column in pixels, and their priorities. The eye
    lands on the softmax's centre within `radius` of a peak, which gives the place a gradient.
    """
    centres = np.meshgrid(*map(_cell_centres, priority.shape[1:], shape), indexing="ij")
    rows, columns = (jnp.asarray(each.ravel()) for each in centres)
    priority = flatten(priority).astype(jnp.float32)
    unvisited, peaks = jax.lax.stop_gradient(priority), []
    for _ in range(count):
        peak = unvisited.argmax(1, keepdims=True)
        near = (rows - rows[peak]) ** 2 + (columns - columns[peak]) ** 2 <= radius**2
        peaks.append(near & (unvisited > -jnp.inf) | (jnp.arange(len(rows)) == peak))
        unvisited = keep(jnp.where(near, -jnp.inf, unvisited))
    local = keep(jnp.where(jnp.stack(peaks, 1), priority[:, None], -jnp.inf))
    shares = keep(jax.nn.softmax(local))
    places = jnp.stack([(shares * each).sum(2) for each in (rows, columns)], -1)
    return places, (shares * priority[:, None]).sum(2)


def retina(images: jax.Array, places: jax.Array, fovea: int, rings: int) -> jax.Array:
    """[batch, places, fovea, fovea, rings * channels]: each ring is twice as wide and as coarse."""
    steps, patches = jnp.arange(fovea) - (fovea - 1) / 2, []
    for ring in range(rings):
        level = reduced(images, 2**ring)
        centres = (places + 0.5) * np.divide(level.shape[1:3], images.shape[1:3]) - 0.5
        rows, columns = centres[..., 0, None, None], centres[..., 1, None, None]
        patches.append(keep(sample(level, rows + steps[:, None], columns + steps)))
    return jnp.concatenate(patches, -1)


def _salience(key: jax.Array, shape: tuple[int, ...]) -> jax.Array:
    """Positive first weights, so that the untrained eye goes to wherever there is something."""
    return jnp.abs(by_fan_in(0.1)(key, shape))


class Glimpse(nn.Module):
    """A coarse periphery chooses where to look. Only what the retina sees there is classified."""

    num_classes: Width = 10
    fixations: Width = 4
    fovea: Width = 12  # Its side, in pixels.
    rings: Width = 2
    periphery: Width = 8
    hidden: tuple[Width, Width] = (256, 128)

    @nn.compact
    @checks_taps
    def __call__(self, images: jax.Array, *, train: bool = False, tap: Taps = NO_TAPS) -> jax.Array:
        require_images(images, "glimpse")
        x = Conv(self.periphery, 5, padding=2, name="periphery")(reduced(images, _COARSENESS), tap)
        x = Conv(1, 3, padding=1, unit=None, kernel_init=_salience, name="priority")(x, tap)
        shape = images.shape[1:3]
        places, priorities = scan_path(x[..., 0], shape, self.fixations, self.fovea / 2)
        places = tapped(tap, "fixations", places)

        seen = retina(images.astype(x.dtype), places, self.fovea, self.rings)
        seen = tapped(tap, "retina", seen.reshape(*seen.shape[:2], -1))
        what = Dense(self.hidden[0], relu, name="what")(seen, tap)
        where = (2 * (places + 0.5) / np.array(shape) - 1).astype(x.dtype)
        x = Dense(self.hidden[1], relu, name="glimpses")(jnp.concatenate([what, where], -1), tap)

        # A glimpse counts by its priority, which is how the map learns which peaks matter.
        weights = jax.nn.softmax(priorities)[..., None].astype(x.dtype)
        x = tapped(tap, "memory", (weights * x).sum(1))
        return Dense(self.num_classes, name="logits")(x, tap)
