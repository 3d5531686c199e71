"""Prepares a drawn or scanned digit as MNIST's were: light on dark, in 20x20, centred by mass."""

import numpy as np
from PIL import Image

SIDE, BOX = 28, 20
WORKING_SIDE = 800  # Enough for a small digit on a whole page.

_STROKE = 0.125  # The usual width of MNIST's strokes, as a share of the digit's longer side.
_LEAST_CONTRAST = 20  # Grey levels between ink and paper.


def on_light_paper(images: np.ndarray) -> np.ndarray:
    """Which of a batch [count, height, width, channels] have four light corners."""
    return np.flatnonzero((images[:, [0, 0, -1, -1], [0, -1, 0, -1]] > 100).all(axis=(1, 2)))


def prepared(image: Image.Image) -> Image.Image:
    """The digit at 28x28, or the image itself if it shows no mark on a plain background.

    At MNIST's own size only dark ink on light paper is changed, so that a shifted or scaled MNIST
    digit stays as an experimenter made it.
    """
    grey = image.convert("F").reduce(max(max(image.size) // WORKING_SIDE, 1))
    levels = np.asarray(grey)
    if image.size == (SIDE, SIDE):
        plain_edge = np.subtract(*np.percentile(levels[_edge(levels)], [80, 20])) < 40
        if not (plain_edge and len(on_light_paper(levels[None, ..., None]))):
            return image
    if min(levels.shape) < 5 or (mark := _mark(_ink(levels))) is None:
        return image
    return _centred(_thickened(mark))


def _edge(levels: np.ndarray) -> np.ndarray:
    edge = np.ones(levels.shape, bool)
    edge[1:-1, 1:-1] = False
    return edge


def _ink(levels: np.ndarray) -> np.ndarray:
    """How far each pixel is from the paper around it, whichever is darker and however it is lit."""
    from scipy import ndimage

    # Ink departs from the median further than uneven light does, and in one direction.
    fine = levels - ndimage.uniform_filter(levels, max(levels.shape) // 3)
    by_edge = levels.mean() - np.median(levels[_edge(levels)])
    is_plain = np.subtract(*np.percentile(levels[_edge(levels)], [75, 25])) < abs(by_edge)
    is_light = by_edge > 0 if is_plain else (fine.astype(float) ** 3).sum() > 0
    levels = levels if is_light else -levels
    return levels - ndimage.grey_opening(levels, max(levels.shape) // 3)


def _mark(ink: np.ndarray) -> np.ndarray | None:
    """The digit's own strokes from 0 to 1, cut out, without specks of dirt."""
    from scipy import ndimage

    strongest = np.partition(ink.ravel(), -5)[-5]
    if strongest < _LEAST_CONTRAST or np.median(ink) > 0.3 * strongest:
        return None
    blots, _ = ndimage.label(ink > 0.35 * strongest, np.ones((3, 3)))
    areas = np.bincount(blots.ravel())
    areas[0] = 0
    mask = (areas >= 0.06 * areas.max())[blots]
    if mask.sum() < 0.3 * areas.sum():  # A texture, and no mark.
        return None
    [box] = ndimage.find_objects(mask.astype(np.uint8))
    strokes = np.where(ndimage.binary_dilation(mask), ink, 0)[box]
    return (strokes / np.percentile(ink[mask], 70)).clip(0, 1).astype(np.float32)


def _thickened(mark: np.ndarray) -> Image.Image:
    """A pen's line would all but vanish at 20 pixels."""
    from scipy import ndimage

    large = _fitted(Image.fromarray(mark), max(*mark.shape, 6 * BOX))
    side = max(large.size)
    strokes = np.pad(np.asarray(large) > 0.4, round(side * _STROKE))
    width = 4 * (ndimage.distance_transform_edt(strokes)[strokes].mean() - 0.5)
    if (missing := _STROKE * side - width) <= 0:
        return large
    thick = ndimage.distance_transform_edt(~strokes) <= missing / 2
    [box] = ndimage.find_objects(thick.astype(np.uint8))
    return Image.fromarray(thick[box].astype(np.float32))


def _fitted(image: Image.Image, side: int) -> Image.Image:
    width, height = (max(round(side * each / max(image.size)), 1) for each in image.size)
    return image.resize((width, height), Image.Resampling.BILINEAR)


def _centred(mark: Image.Image) -> Image.Image:
    small = np.asarray(_fitted(mark, BOX)).clip(0, 1)
    centre = [np.average(axis, weights=small) for axis in np.indices(small.shape)]
    top, left = (
        min(max(round(SIDE / 2 - middle), 0), SIDE - length)
        for middle, length in zip(centre, small.shape, strict=True)
    )
    page = Image.new("L", (SIDE, SIDE))
    page.paste(Image.fromarray((small * (255 / small.max())).round().astype(np.uint8)), (left, top))
    return page
