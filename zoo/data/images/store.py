"""Decodes image files, and keeps lists of images as a store."""

import functools
import hashlib
import io
import logging
import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image

from zoo.data.images import pixels
from zoo.data.images.survey import Facts, Survey
from zoo.data.parallel import for_rows
from zoo.data.preprocessing import Preprocessing
from zoo.errors import ZooError, listed

MAX_PIXELS = 250_000_000

# Pillow knows more formats, but hands some of them to other programs.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "JPEG2000", "AVIF")
_DRAFT_MARGIN = 2  # Keeps a reduced JPEG within about one level of the full one, once resized.
_KEPT_BYTES = 128 * 2**20  # Of a small set's pixels, between checking and loading.

# Pillow's own limit would refuse the 200 megapixels of a phone's camera.
if Image.MAX_IMAGE_PIXELS:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)

Item = str | bytes | Image.Image  # A path, a file's contents or an open image.

_log = logging.getLogger(__name__)


class UnreadableImage(ZooError):
    """One file has failed, and others may be about to."""


@functools.cache
def _formats() -> tuple[str, ...]:
    """HEIC is an extra, because its decoder's wheels are under the GPL."""
    try:
        import pillow_heif
    except ImportError:
        return _FORMATS
    pillow_heif.register_heif_opener()
    return (*_FORMATS, "HEIF")


def open_image(item: str | bytes) -> Image.Image:
    """Reads the header only. The format follows from the contents, never from the name."""
    source = item if isinstance(item, str) else io.BytesIO(item)
    image = Image.open(source, formats=_formats())
    if image.width * image.height > MAX_PIXELS:
        image.close()
        raise Image.DecompressionBombError
    return image


def _cause(error: Exception) -> str:
    if isinstance(error, Image.DecompressionBombError):
        return f"more than the limit of {MAX_PIXELS:,} pixels"
    if isinstance(error, Image.UnidentifiedImageError):
        advice = "" if "HEIF" in _formats() else "; convert HEIC, or pip install pillow-heif"
        return f"empty, or in no known format{advice}"
    return getattr(error, "strerror", None) or str(error) or type(error).__name__


def refuse_unreadable(problems: Mapping[str, str], skip: bool, any_left: bool, how: str) -> None:
    """Raises if there are problems, unless they may be skipped; then it lists every one."""
    lines = [f"{name} ({cause})" for name, cause in problems.items()]
    if lines and not (skip and any_left):
        remedy = f"Repair or remove them, or skip them with {how}." if any_left else "None is left."
        raise ZooError(f"Cannot read {len(lines)} of the images: {listed(lines, 20)}. {remedy}")
    if lines:
        _log.warning(
            "Skipped %d of the images as unreadable:\n  %s", len(lines), "\n  ".join(lines)
        )


class ImageStore:
    """Images of any sizes, decoded when they are read."""

    def __init__(self, items: Sequence[Item], names: Sequence[str] | None = None):
        self.items, self.names = items, names
        self._kept: dict[int, Image.Image] = {}
        self._deep = False  # Known once the files are checked.

    def __len__(self) -> int:
        return len(self.items)

    def _name(self, row: int) -> str:
        return self.names[row] if self.names else f"number {row}"

    def is_fitted(self, preprocessing: Preprocessing) -> bool:
        return False

    def read(self, rows: np.ndarray, preprocessing: Preprocessing) -> np.ndarray:
        pixels.require_pixel_model(preprocessing)
        result = np.empty((len(rows), *preprocessing.shape), np.float32 if self._deep else np.uint8)
        for index, row in enumerate(rows.tolist()):
            try:
                fitted = self._fitted(row, preprocessing)
            except Exception as error:  # Pillow's decoders raise errors of many kinds.
                raise UnreadableImage(
                    f"Cannot read the image {self._name(row)} ({_cause(error)}). "
                    "Repair or remove it, or skip it with --skip_unreadable."
                ) from error
            result = result.astype(np.result_type(result, fitted), copy=False)
            result[index] = fitted
        return result

    def _fitted(self, row: int, preprocessing: Preprocessing) -> np.ndarray:
        if row in self._kept:
            return pixels.fit(self._kept[row], preprocessing)
        item = self.items[row]
        if isinstance(item, Image.Image):
            return pixels.fit(pixels.displayed(item), preprocessing)
        with open_image(item) as image:
            if preprocessing.draft:
                # A square, because the file may be stored on its side.
                side = math.ceil(max(preprocessing.shape[:2]) / preprocessing.crop_fraction)
                image.draft(None, (_DRAFT_MARGIN * side, _DRAFT_MARGIN * side))
            return pixels.fit(pixels.displayed(image), preprocessing)

    def shapes(self, rows: np.ndarray) -> set[tuple[int, ...]]:
        facts = [self._facts[row] for row in rows]
        if not any(fact.shape for fact in facts):
            refuse_unreadable(self.screen(rows)[1], skip=False, any_left=False, how="")
        return {fact.shape for fact in facts if fact.shape}

    def identities(self, rows: np.ndarray) -> Sequence[object]:
        return [self._facts[row].digest for row in rows]

    def digest(self, rows: np.ndarray) -> bytes:
        return hashlib.sha256(" ".join(self._facts[row].digest for row in rows).encode()).digest()

    def screen(self, rows: np.ndarray) -> tuple[np.ndarray, dict[str, str]]:
        """The places in `rows` of the readable images, and what is wrong with the others."""
        problems = [self._facts[row].problem for row in rows]
        found = {self._name(row): why for row, why in zip(rows, problems, strict=True) if why}
        return np.flatnonzero([not why for why in problems]), found

    def stamp(self, row: int) -> tuple[str, str] | None:
        """Where an image is, and a text that changes when it does; None if there is no telling."""
        path = self.items[row]
        try:
            status = os.stat(path) if isinstance(path, str) else None  # noqa: PTH116
        except OSError:
            return None
        return status and (str(path), f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")

    @functools.cached_property
    def _facts(self) -> list[Facts]:
        stamps = [self.stamp(row) for row in range(len(self))]
        survey = Survey(stamps)
        facts: list[Any] = [survey.recall(stamp) for stamp in stamps]

        def examine(rows: np.ndarray) -> None:
            for row in rows.tolist():
                facts[row] = self._examine(row)
                survey.remember(stamps[row], facts[row])

        new = np.flatnonzero([fact is None for fact in facts])
        try:
            for_rows(examine, new, "Checking")
        finally:
            survey.save()
        self._deep = any(fact.deep for fact in facts)
        return facts

    def _examine(self, row: int) -> Facts:
        try:
            item = self.items[row]
            if isinstance(item, Image.Image):
                shown = pixels.displayed(item)
                shape = (shown.height, shown.width, len(shown.mode))
                return Facts(_content_digest(shown.tobytes()), shape, shown.mode == pixels.DEEP)
            with open_image(item) as image:
                width, height = image.size
                # At an eighth of its size, a JPEG is still parsed to its end. A HEIC file's draft
                # is only its thumbnail.
                if image.format != "HEIF":
                    image.draft(None, (1, 1))
                drafted = image.size
                shown = pixels.displayed(image)
                if drafted == (width, height):
                    width, height = shown.size
                    if 4 * width * height * len(self) <= _KEPT_BYTES:
                        self._kept[row] = shown.copy()
                elif image.getexif().get(pixels.ORIENTATION, 1) in (5, 6, 7, 8):
                    width, height = height, width
            shape = (height, width, len(shown.mode))
            return Facts(_content_digest(item), shape, shown.mode == pixels.DEEP)
        except Exception as error:  # Pillow's decoders raise errors of many kinds.
            return Facts(f"unreadable {row}", None, problem=_cause(error))


def _content_digest(item: str | bytes) -> str:
    if isinstance(item, bytes):
        return hashlib.sha256(item).hexdigest()[:32]
    with open(item, "rb", buffering=0) as file:  # noqa: PTH123
        return hashlib.sha256(file.read()).hexdigest()[:32]
