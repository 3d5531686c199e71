"""Shifted, scaled, cluttered and occluded copies of light figures on black, such as digits.

Each function takes uint8 images [count, height, width], with or without channels last, and
returns as many in the same order. The same seed gives the same result.
"""

import numpy as np
from PIL import Image

from zoo.errors import ZooError


def placed(
    images: np.ndarray, offsets: np.ndarray | tuple[int, int] = (0, 0), size: int | None = None
) -> np.ndarray:
    """Each image moved (down, right) from the middle of a black canvas; what sticks out is lost.

    `offsets` is one pair, or a pair for each image. The canvas is `size` square, or the image's.
    """
    height, width = images.shape[1:3]
    shape = np.array((size, size) if size else (height, width))
    corners = np.broadcast_to(offsets, (len(images), 2)) + (shape - (height, width)) // 2
    canvas = np.zeros((len(images), *shape, *images.shape[3:]), np.uint8)
    starts = np.clip(corners, 0, shape)
    ends = np.clip(corners + np.array((height, width)), 0, shape)
    spans = np.hstack([starts, ends, starts - corners, ends - corners])
    for index in np.flatnonzero((ends > starts).all(axis=1)):
        top, left, bottom, right, first_row, first_column, end_row, end_column = spans[index]
        visible = images[index, first_row:end_row, first_column:end_column]
        canvas[index, top:bottom, left:right] = visible
    return canvas


def shifted(images: np.ndarray, reach: int, *, size: int | None = None, seed: int) -> np.ndarray:
    """Each image moved from the middle by its own draw of up to `reach` pixels on each axis."""
    offsets = np.random.default_rng(seed).integers(-reach, reach + 1, (len(images), 2))
    return placed(images, offsets, size)


def scaled(
    images: np.ndarray,
    factor: float | tuple[float, float],
    *,
    size: int | None = None,
    seed: int = 0,
) -> np.ndarray:
    """Each image enlarged about its middle by `factor`, or by a log-uniform draw from a range."""
    low, high = np.broadcast_to(factor, 2)
    if not 0 < low <= high:
        raise ZooError(f"A scale must be above 0, and a range in rising order; it is {factor}.")
    factors = np.exp(np.random.default_rng(seed).uniform(np.log(low), np.log(high), len(images)))
    canvas = placed(images, size=size)
    sides = np.array(images.shape[2:0:-1])  # Pillow gives the width first.
    planes = images.reshape(*images.shape[:3], -1)
    for index, each in enumerate(factors):
        new = tuple(np.maximum(1, np.rint(sides * each)).astype(int).tolist())
        resized = [
            np.asarray(Image.fromarray(plane).resize(new, Image.Resampling.BILINEAR))
            for plane in np.moveaxis(planes[index], -1, 0)
        ]
        canvas[index] = _centred(np.stack(resized, axis=-1), canvas.shape[1:])
    return canvas


def _centred(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    side = max(shape[:2])
    top, left = (side - shape[0]) // 2, (side - shape[1]) // 2
    square = placed(image[None], size=side)[0]
    return square[top : top + shape[0], left : left + shape[1]].reshape(shape)


def cluttered(
    images: np.ndarray, size: int = 60, *, pieces: int = 6, piece: int = 8, seed: int
) -> np.ndarray:
    """Each image anywhere on a canvas, among square fragments of the set's images.

    After Mnih et al. (2014). Fragments come from the middle half of an image, where its ink is.
    Distort each split alone, so that no test image lends a fragment to a training one.
    """
    count, height, width = images.shape[:3]
    if size < max(height, width) or not 0 < piece <= min(height, width) // 2:
        raise ZooError(
            f"To clutter {height}x{width} images, the canvas must be at least as large and a "
            f"piece at most half as large; they are {size} and {piece} pixels."
        )
    rng, sides = np.random.default_rng(seed), np.array((height, width))
    spare = size - sides
    canvas = placed(images, rng.integers(0, spare + 1, (count, 2)) - spare // 2, size)
    for _ in range(pieces):
        sources = rng.integers(sides // 4, sides - sides // 4 - piece + 1, (count, 2))
        fragments = images[_squares(rng.integers(count, size=(count,)), sources, piece)]
        where = _squares(np.arange(count), rng.integers(0, size - piece + 1, (count, 2)), piece)
        canvas[where] = np.maximum(canvas[where], fragments)
    return canvas


def _squares(rows: np.ndarray, corners: np.ndarray, side: int) -> tuple[np.ndarray, ...]:
    """The index of one square in each of `rows`."""
    down, across = (corners[:, axis, None] + np.arange(side) for axis in (0, 1))
    return rows[:, None, None], down[:, :, None], across[:, None, :]


def occluded(
    images: np.ndarray, share: float, *, tile: int = 4, value: int = 0, seed: int
) -> np.ndarray:
    """Each image with `share` of a grid of square tiles painted over with `value`.

    The tiles and the grid's offset are drawn for each image. With one seed, a larger share hides
    all that a smaller one does. Black deletes ink; a grey `value` is an occluder that can be seen.
    """
    if not 0 <= share <= 1:
        raise ZooError(f"The share to occlude must be from 0 to 1; it is {share}.")
    rng, (count, height, width) = np.random.default_rng(seed), images.shape[:3]
    grid = -(-height // tile) + 1, -(-width // tile) + 1
    ranks = rng.permuted(np.tile(np.arange(np.prod(grid)), (count, 1)), axis=1)
    hidden = (ranks < round(share * ranks.shape[1])).reshape(count, *grid)
    down, across = (
        (rng.integers(0, tile, (count, 1)) + np.arange(side)) // tile for side in (height, width)
    )
    result = images.copy()
    result[hidden[np.arange(count)[:, None, None], down[:, :, None], across[:, None, :]]] = value
    return result
