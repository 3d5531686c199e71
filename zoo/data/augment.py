"""Random changes to a batch of images, on the device, before normalisation."""

import jax
import jax.numpy as jnp
from jax.scipy.ndimage import map_coordinates

from zoo.config import AugmentConfig
from zoo.layers import keep


def augment(
    images: jax.Array, key: jax.Array, mirrored: jax.Array, config: AugmentConfig, fill: jax.Array
) -> jax.Array:
    """Changes [batch, height, width, channels]. Edges reflect, and cut-out squares take `fill`."""
    if config == AugmentConfig():
        return images
    draws = jax.random.uniform(key, (6, len(images)))
    shifts = jnp.floor(draws[:2] * (2 * config.shift + 1)).astype(jnp.int32) - config.shift
    if config.flip:
        images = jnp.where(mirrored[:, None, None, None], images[:, :, ::-1], images)
    if config.rotate or config.zoom:
        angles = jnp.deg2rad(config.rotate) * (2 * draws[2] - 1)
        scales = 1 + config.zoom * (2 * draws[3] - 1)
        images = jax.vmap(_warped)(images.astype(jnp.float32), shifts.T, angles, scales)
    elif config.shift:
        images = _shifted(images, shifts, config.shift)
    if config.cutout:
        images = _cut_out(images, draws[4:], config.cutout, fill)
    return images


def _shifted(images: jax.Array, shifts: jax.Array, reach: int) -> jax.Array:
    batch, height, width, channels = images.shape
    padded = jnp.pad(keep(images), ((0, 0), (reach, reach), (reach, reach), (0, 0)), "reflect")

    # With columns and channels as one axis, the copy moves whole rows.
    def window(image: jax.Array, down: jax.Array, right: jax.Array) -> jax.Array:
        return jax.lax.dynamic_slice(image, (down, right * channels), (height, width * channels))

    rows = keep(padded.reshape(batch, height + 2 * reach, -1))
    return keep(jax.vmap(window)(rows, *(shifts + reach))).reshape(images.shape)


def _warped(image: jax.Array, shift: jax.Array, angle: jax.Array, scale: jax.Array) -> jax.Array:
    centre = (jnp.float32(image.shape[:2]) - 1) / 2
    y, x = jnp.indices(image.shape[:2]) - centre[:, None, None]
    cos, sin = jnp.cos(angle) / scale, jnp.sin(angle) / scale
    source = [cos * y - sin * x + centre[0] + shift[0], sin * y + cos * x + centre[1] + shift[1]]
    return jax.vmap(lambda plane: map_coordinates(plane, source, 1, "mirror"), 2, 2)(image)


def _cut_out(images: jax.Array, places: jax.Array, size: int, fill: jax.Array) -> jax.Array:
    def band(place: jax.Array, length: int) -> jax.Array:
        offset = jnp.arange(length) - jnp.floor(place * (length - size + 1))[:, None]
        return (offset >= 0) & (offset < size)

    rows, columns = band(places[0], images.shape[1]), band(places[1], images.shape[2])
    return jnp.where((rows[:, :, None] & columns[:, None, :])[..., None], fill, images)
