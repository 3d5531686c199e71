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
    if min(levels.shape) < 5 or (mark := _find_mark(levels)) is None:
        return image
    return _centred(_thickened(mark))


def _edge(levels: np.ndarray) -> np.ndarray:
    edge = np.ones(levels.shape, bool)
    edge[1:-1, 1:-1] = False
    return edge


def _find_mark(levels: np.ndarray) -> np.ndarray | None:
    """The digit's strokes from 0 to 1, cut out."""
    from scipy import ndimage

    # The paper is what remains when everything narrower than a third of the picture is taken away.
    signed = levels if _has_light_ink(levels) else -levels
    ink = signed - ndimage.grey_opening(signed, max(levels.shape) // 3)
    mask = _strokes(ink, clear_of_edge=False)
    if mask is not None and not _fills_the_picture(mask):
        inner = _strokes(unruled := _without_lines(ink), clear_of_edge=True)
        if inner is not None and _length(inner) < 0.8 * max(ink.shape):
            ink, mask = unruled, inner
    if mask is None:
        return None
    [box] = ndimage.find_objects(mask.astype(np.uint8))
    strokes = np.where(ndimage.binary_dilation(mask), ink, 0)[box]
    return (strokes / np.percentile(ink[mask], 70)).clip(0, 1).astype(np.float32)


def _middle(image: np.ndarray) -> np.ndarray:
    height, width = image.shape
    return image[height // 8 : -height // 8, width // 8 : -width // 8]


def _fills_the_picture(mask: np.ndarray) -> bool:
    """A closely cropped digit, whose own bars would pass for ruled lines."""
    return bool(_middle(mask).mean() > 0.15 and mask.any(axis=1).mean() > 0.85)


def _has_light_ink(levels: np.ndarray) -> bool:
    """Paper is most of the picture's middle, and ink departs from it further than shadows do."""
    middle = _middle(levels)
    low, paper, high = np.percentile(middle, [0.1, 50, 99.9])
    if high - low < _LEAST_CONTRAST:  # The digit is near a corner.
        low, paper, high = np.percentile(levels, [0, 50, 100])
    if np.mean(np.abs(middle - paper) > (high - low) / 2) > 0.15:  # A bold digit, closely cropped.
        paper = np.percentile(levels[[0, 0, -1, -1], [0, -1, 0, -1]], 70)
    return bool(high - paper > paper - low)


def _without_lines(ink: np.ndarray) -> np.ndarray:
    """Ruled lines run right across the picture. A stroke that crosses one is joined up again."""
    from scipy import ndimage

    for _ in range(2):
        height, width = ink.shape
        reach = max(height // 100, 1)  # A line may be a little askew.
        lines = np.percentile(ndimage.maximum_filter1d(ink, 2 * reach + 1, axis=0), 15, axis=1)
        is_line = (lines > _LEAST_CONTRAST)[:, None]
        rest = np.where(is_line, 0, ink)
        joined = ndimage.grey_closing(rest, (max(height // 20, 4 * reach + 3), 1))
        across = ndimage.maximum_filter1d(joined, max(width // 50, 1), axis=1)
        kept = np.maximum(ink - lines[:, None], np.minimum(ink, across))
        ink = np.where(is_line, kept, ink).T
    return ink


def _strokes(ink: np.ndarray, clear_of_edge: bool) -> np.ndarray | None:
    """Where the digit is, without specks, a box or an underline, or what runs off the picture."""
    from scipy import ndimage

    strongest = np.partition(ink.ravel(), -5)[-5]
    if strongest < _LEAST_CONTRAST or np.median(ink) > 0.3 * strongest:
        return None
    blots, _ = ndimage.label(ink > 0.35 * strongest, np.ones((3, 3)))
    areas = np.bincount(blots.ravel())
    areas[0] = 0
    if areas[areas >= 0.06 * areas.max()].sum() < 0.3 * areas.sum():  # A texture, and no mark.
        return None
    if clear_of_edge:
        largest = areas.max()
        areas[blots[_edge(blots)]] = 0
        if areas.max() < max(0.02 * largest, 8):
            return None
    boxes = ndimage.find_objects(blots)
    large = np.flatnonzero(areas >= max(0.06 * areas.max(), 1))
    digit = [x for x in large if not _is_furniture(blots[boxes[x - 1]] == x)]
    return np.isin(blots, digit or large)


def _is_furniture(blot: np.ndarray) -> bool:
    """A form's box, which reaches its own four corners, or a line to write on."""
    height, width = blot.shape
    rim = max(min(height, width) // 25, 1)
    corners = [
        part[:rim, :rim].any() for part in (blot, blot[::-1], blot[:, ::-1], blot[::-1, ::-1])
    ]
    is_box = all(corners) and not blot[2 * rim : -2 * rim, 2 * rim : -2 * rim].any()
    return width > 12 * height or (is_box and min(height, width) > 20)


def _length(mask: np.ndarray) -> int:
    return max(int(np.ptp(places)) + 1 for places in mask.nonzero())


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
