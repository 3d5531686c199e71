"""Turns images of any mode and size into what a viewer shows, at a model's input size."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image

from zoo.data.images import digits
from zoo.data.preprocessing import Preprocessing
from zoo.errors import ZooError

DEEP = "F"  # The mode of grey with more than 256 levels. White is 255 in it too.
WHITE_OF_16_BITS = 65535

_BITS_PER_SAMPLE, _PHOTOMETRIC, _ORIENTATION = 258, 262, 274  # TIFF's and EXIF's tags.
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_FILTERS = {"bilinear": Image.Resampling.BILINEAR, "bicubic": Image.Resampling.BICUBIC}
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # Pillow's weights for grey.
_LONGEST_STRIP = 64  # Beyond this many crops' area, only the crop is resized.


def white_of(array: np.ndarray) -> float | None:
    """The value of white in an array of images: 1, 255, or None if it is not clearly either."""
    if array.size == 0:
        return 255.0
    if array.dtype == np.uint8:
        return 1.0 if array[:1].max() <= 1 and array.max() == 1 else 255.0
    low, high = float(array.min()), float(array.max())
    if low >= -1e-3 and high <= 1 + 1e-3:
        return 1.0
    # A peak of 2 or 3 is more likely a noisy unit range, or standard scores, than a black image.
    return 255.0 if low >= 0 and 8 <= high <= 255 else None


def require_pixel_model(preprocessing: Preprocessing) -> None:
    if not preprocessing.takes_pixels:
        raise ZooError(f"The examples are images, but the model takes {preprocessing.describe()}.")


def orientation(image: Image.Image) -> int:
    """The EXIF orientation, or 1 if there is none that can be read."""
    try:
        value = image.getexif().get(_ORIENTATION, 1)
        return int(value[0] if isinstance(value, tuple | bytes) else value)
    except Exception:  # What Pillow raises for a junk block depends on its bytes.
        return 1


def upright(image: Image.Image) -> Image.Image:
    """`ImageOps.exif_transpose` would also write the EXIF block back, which fails on a bad one."""
    image.load()
    turn = _UPRIGHT.get(orientation(image))
    return image if turn is None else image.transpose(turn)


def has_open_scale(image: Image.Image) -> bool:
    """Whether nothing in its format says which value is white: floats and 32-bit integers."""
    bits = getattr(image, "tag_v2", {}).get(_BITS_PER_SAMPLE, (32,))
    return image.mode == "F" or (image.mode == "I" and image.format != "PPM" and bits == (32,))


def white_for(peak: float, whole_numbers: bool) -> float:
    """The white of a set of images with an open scale, from their largest value."""
    if whole_numbers and peak > 1:
        return 255.0 if peak <= 255 else WHITE_OF_16_BITS
    if (white := white_of(np.array([peak]))) is None:
        raise ZooError(
            f"Floating-point images with values up to {peak:g} have no clear white. Scale them to "
            "run from 0 to 1, or from 0 to 255."
        )
    return white


def displayed(image: Image.Image, white: float | None = None) -> Image.Image:
    """The image upright, in grey, deep grey or RGB, and on white wherever it is transparent.

    `white` is for an image with an open scale. By default it follows from the image alone.
    """
    tags = getattr(image, "tag_v2", {})
    image = upright(image)
    if image.mode[0] in "IF":
        return _deep_grey(image, tags, white)
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    if isinstance(key := image.info.get("transparency"), tuple) and max(key) > 255:
        image = image.copy()  # Pillow cuts 16-bit colours to 8 bits, but not the transparent one.
        image.info["transparency"] = tuple(level >> 8 for level in key)
    if image.has_transparency_data:
        clear = image.convert("LA" if image.mode == "La" else "RGBA")
        image = Image.new(mode, image.size, "white")
        image.paste(clear.convert(mode), mask=clear.getchannel("A"))
    return image if image.mode == mode else image.convert(mode)


def _deep_grey(image: Image.Image, tags: Mapping[int, Any], white: float | None) -> Image.Image:
    """The format sets the scale, never a file's own range, so files keep their relative contrast.

    Pillow clips deep grey at 255, and leaves a TIFF's depth and polarity to its caller.
    """
    values = np.asarray(image)
    depth = 4095 if tags.get(_BITS_PER_SAMPLE) == (12,) else WHITE_OF_16_BITS
    white = white or (white_of(values) if image.mode == "F" else depth)
    if white is None or values.min() < -1e-3 or values.max() > WHITE_OF_16_BITS:
        raise ValueError(f"values from {values.min():g} to {values.max():g} have no clear white")
    grey = values.astype(np.float32) / np.float32(white / 255)
    if image.mode != "F" and tags.get(_PHOTOMETRIC) == 0:
        grey = 255 - grey
    if "transparency" in image.info:
        grey[values == image.info["transparency"]] = 255
    return Image.fromarray(grey)


def resized_size(size: tuple[int, int], preprocessing: Preprocessing) -> tuple[int, int]:
    """The (width, height) from which the centre is cropped, rounded as torchvision does."""
    width, height = size
    high, wide = (
        math.floor(side / preprocessing.crop_fraction) for side in preprocessing.shape[:2]
    )
    if not preprocessing.crop:
        return wide, high
    if width * high <= height * wide:
        return wide, max(high, int(wide * height / width))
    return max(wide, int(high * width / height)), high


def _resize_and_crop(image: Image.Image, preprocessing: Preprocessing) -> Image.Image:
    height, width = preprocessing.shape[:2]
    size = resized_size(image.size, preprocessing)
    if image.size == size == (width, height):
        return image
    left, top = round((size[0] - width) / 2), round((size[1] - height) / 2)
    right, bottom = left + width, top + height
    resample = _FILTERS[preprocessing.interpolation]
    if size[0] * size[1] <= _LONGEST_STRIP * width * height:
        return image.resize(size, resample).crop((left, top, right, bottom))
    (x, y), (wide, high) = image.size, size
    box = (left * x / wide, top * y / high, right * x / wide, bottom * y / high)
    return image.resize((width, height), resample, box)


def fit(image: Image.Image, preprocessing: Preprocessing) -> np.ndarray:
    """What `displayed` gives, resized and cropped in the centre to `preprocessing.shape`."""
    if preprocessing.digit:
        image = digits.prepared(image)
    if preprocessing.shape[2] == 1 and image.mode == "RGB":
        image = image.convert("L")
    fitted = np.asarray(_resize_and_crop(image, preprocessing))
    if image.mode == DEEP:
        fitted = fitted.clip(0, 255)  # A bicubic filter overshoots at edges.
    return fitted if fitted.ndim == 3 else np.broadcast_to(fitted[..., None], preprocessing.shape)


def fit_array(image: np.ndarray, preprocessing: Preprocessing) -> np.ndarray:
    """`fit` for a uint8 or float32 array [height, width, 1 or 3]."""
    if image.dtype == np.uint8:
        return fit(Image.fromarray(image[..., 0] if image.shape[2] == 1 else image), preprocessing)
    if preprocessing.shape[2] < image.shape[2] or (preprocessing.digit and image.shape[2] == 3):
        image = (image @ _LUMA)[..., None]
    if preprocessing.digit:
        return fit(Image.fromarray(image[..., 0]), preprocessing).astype(np.float32)
    planes = [Image.fromarray(plane) for plane in np.moveaxis(image, 2, 0)]
    fitted = np.stack([np.asarray(_resize_and_crop(plane, preprocessing)) for plane in planes], -1)
    return np.broadcast_to(fitted, preprocessing.shape)
