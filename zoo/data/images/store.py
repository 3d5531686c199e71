"""Decodes image files, and keeps lists of images as a store."""

import errno
import functools
import hashlib
import io
import math
import os
import threading
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image

from zoo.data.images import digits, pixels
from zoo.data.images.survey import Facts, Stamp, Survey
from zoo.data.keys import image_keys
from zoo.data.parallel import for_rows
from zoo.data.preprocessing import Preprocessing
from zoo.errors import ZooError, get_logger, listed
from zoo.files import protect

MAX_PIXELS = 250_000_000

# Pillow knows more formats, but hands some of them to other programs.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "JPEG2000", "AVIF")
_DRAFT_MARGIN = 2  # Keeps a reduced JPEG within about one level of the full one, once resized.
_KEYED_WHOLE = 2**21  # Pixels. A larger JPEG gets its key from an eighth of its size.
_PASSING_ERRORS = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ESTALE, errno.ETIMEDOUT)
_KEPT_BYTES = 128 * 2**20  # Of a small set's pixels, between checking and loading.

# Pillow's own limit would refuse the 200 megapixels of a phone's camera.
if Image.MAX_IMAGE_PIXELS:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)

Item = str | bytes | Image.Image  # A path, a file's contents or an open image.

_log = get_logger(__name__)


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
    """Images of any sizes, decoded when they are read.

    Those with an open scale share one white, or with `own_whites` each has its own, as in format 1.
    """

    def __init__(
        self, items: Sequence[Item], names: Sequence[str] | None = None, own_whites: bool = False
    ):
        self.items, self.names, self._own_whites = items, names, own_whites
        self._kept: dict[int, Image.Image] = {}
        self._deep = False  # Known once the files are checked.
        self._checking = threading.RLock()
        self.may_skip = True  # Whether the caller has a way to skip unreadable files.
        if names:
            protect(lambda: [item for item in items if isinstance(item, str)], images=True)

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
                skipping = ", or skip it with --skip_unreadable" if self.may_skip else ""
                raise UnreadableImage(
                    f"Cannot read the image {self._name(row)} ({_cause(error)}). Repair or remove "
                    f"it{skipping}."
                ) from error
            result = result.astype(np.result_type(result, fitted), copy=False)
            result[index] = fitted
        return result

    def _fitted(self, row: int, preprocessing: Preprocessing) -> np.ndarray:
        if row in self._kept:
            return pixels.fit(self._kept[row], preprocessing)
        item = self.items[row]
        if isinstance(item, Image.Image):
            return self._fit(item, preprocessing)
        with open_image(item) as image:
            if preprocessing.draft:
                # A square, because the file may be stored on its side.
                side = math.ceil(max(preprocessing.shape[:2]) / preprocessing.crop_fraction)
                side = digits.WORKING_SIDE if preprocessing.digit else _DRAFT_MARGIN * side
                image.draft(None, (side, side))
            return self._fit(image, preprocessing)

    def _fit(self, image: Image.Image, preprocessing: Preprocessing) -> np.ndarray:
        white = None
        if pixels.has_open_scale(image) and not (image.mode == "I" and preprocessing.is_dark):
            with self._checking:  # The first such image has the whole set looked at.
                white = self.white and max(self.white, preprocessing.white or 0)
        return pixels.fit(pixels.displayed(image, white), preprocessing)

    @functools.cached_property
    def white(self) -> float | None:
        """The one white of the images that have an open scale, if there are any."""
        scales = [fact.peak for fact in self._facts(np.arange(len(self))) if fact.peak]
        if self._own_whites or not scales:
            return None
        peak, whole_numbers = max(scales)
        return pixels.white_for(peak, whole_numbers)

    def shapes(self, rows: np.ndarray) -> set[tuple[int, ...]]:
        facts = self._facts(rows)
        if not any(fact.shape for fact in facts):
            refuse_unreadable(self.screen(rows)[1], skip=False, any_left=False, how="")
        return {fact.shape for fact in facts if fact.shape}

    def identities(self, rows: np.ndarray) -> Sequence[object]:
        return [fact.digest for fact in self._facts(rows)]

    def keys(self, rows: np.ndarray) -> np.ndarray:
        return np.array([fact.key for fact in self._facts(rows)], np.uint64)

    def numbers(self, rows: np.ndarray) -> None:
        return None

    def digest(self, rows: np.ndarray) -> bytes:
        return hashlib.sha256(" ".join(x.digest for x in self._facts(rows)).encode()).digest()

    def screen(self, rows: np.ndarray) -> tuple[np.ndarray, dict[str, str]]:
        """The places in `rows` of the readable images, and what is wrong with the others."""
        problems = [fact.problem for fact in self._facts(rows)]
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
    def _survey(self) -> tuple[Survey, list[Stamp], list[Any]]:
        stamps = [self.stamp(row) for row in range(len(self))]
        survey = Survey(stamps)
        return survey, stamps, [survey.recall(stamp) for stamp in stamps]

    def _facts(self, rows: np.ndarray) -> list[Facts]:
        """Checks those of `rows` that neither this store nor an earlier job has checked."""
        with self._checking:
            survey, stamps, facts = self._survey

            def examine(rows: np.ndarray) -> None:
                for row in rows.tolist():
                    facts[row] = self._examine(row)
                    survey.remember(stamps[row], facts[row])

            if new := sorted({row for row in rows.tolist() if facts[row] is None}):
                try:
                    for_rows(examine, np.array(new), "Checking")
                finally:
                    survey.save()
            found = [facts[row] for row in rows.tolist()]
            self._deep = self._deep or any(fact.deep for fact in found)
            return found

    def _examine(self, row: int) -> Facts:
        item = self.items[row]
        try:
            if isinstance(item, Image.Image):
                return self._described(item, item.size, None)[0]
            with open_image(item) as image:
                size, is_jpeg = image.size, image.format in ("JPEG", "MPO")
                if is_jpeg and math.prod(size) > _KEYED_WHOLE:
                    image.draft(None, (1, 1))  # The file is still parsed to its end.
                facts, shown = self._described(image, size, _content_digest(item))
                # A JPEG may be read at a reduced size later, which gives other pixels.
                if not (is_jpeg or facts.peak) and 4 * math.prod(size) * len(self) <= _KEPT_BYTES:
                    self._kept[row] = shown.copy()
            return facts
        except Exception as error:  # Pillow's decoders raise errors of many kinds.
            if isinstance(error, MemoryError) or getattr(error, "errno", None) in _PASSING_ERRORS:
                raise  # The file may be sound, and must not be skipped for this.
            return Facts(f"unreadable {row}", row, None, problem=_cause(error))

    def _described(
        self, image: Image.Image, size: tuple[int, int], digest: str | None
    ) -> tuple[Facts, Image.Image]:
        """`size` is the image's own, from before any draft."""
        drafted, is_open = image.size != size, pixels.has_open_scale(image)
        shown = pixels.displayed(image, 255.0 if is_open and not self._own_whites else None)
        deep = shown.mode == pixels.DEEP
        values = np.asarray(pixels.upright(image) if deep else shown)
        peak = (float(values.max()), image.mode == "I") if is_open else None
        if peak and not peak[0] <= (pixels.WHITE_OF_16_BITS if peak[1] else 255):
            raise ValueError(f"values up to {peak[0]:g} have no clear white")
        if not drafted:
            size = shown.size
        elif pixels.orientation(image) in (5, 6, 7, 8):
            size = size[::-1]
        shape = (size[1], size[0], len(shown.mode))
        digest = digest or _content_digest(shown.tobytes())
        return Facts(digest, int(image_keys(values[None])[0]), shape, deep, peak), shown


def _content_digest(item: str | bytes) -> str:
    if isinstance(item, bytes):
        return hashlib.sha256(item).hexdigest()[:32]
    with open(item, "rb", buffering=0) as file:  # noqa: PTH123
        return hashlib.sha256(file.read()).hexdigest()[:32]
