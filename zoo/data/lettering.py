"""Words as pictures: drawn on plain paper in many styles, or written on photos."""

import dataclasses
import functools
import importlib.util
import math
import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from zoo.errors import ZooError

# Matplotlib ships these, so the pictures are the same on every machine.
FONTS = (
    "DejaVuSans",
    "DejaVuSans-Bold",
    "DejaVuSerif",
    "DejaVuSerif-BoldItalic",
    "DejaVuSansMono-Bold",
    "STIXGeneralBol",
)
_DARK = ("black", "navy", "darkred", "darkgreen", "indigo", "saddlebrown")
_LIGHT = ("white", "ivory", "lightgray", "lightblue", "khaki", "mistyrose")
_LETTERS_A_LINE = 12
_MEASURED_AT = 64  # Pixels; the font size from which the right one is worked out.


@dataclasses.dataclass(frozen=True)
class Style:
    """Colours are CSS names or #rrggbb. Sizes and places are shares of the picture."""

    font: str = FONTS[0]
    ink: str = "black"
    paper: str | None = "white"  # On a photo this is a label behind the text; None is no label.
    width: float = 0.8  # The text is as large as fits both the width and the height.
    height: float = 0.4
    centre: tuple[float, float] = (0.5, 0.5)  # Across and down.
    degrees: float = 0.0
    capitals: bool = False


PLAIN = Style()


def varied_styles(count: int, seed: int = 0) -> list[Style]:
    """Legible styles that differ in font, colours, size, place, tilt and letter case."""
    rng = np.random.default_rng(seed)
    styles = []
    for number in range(count):
        ink, paper = rng.permutation([rng.choice(_DARK), rng.choice(_LIGHT)]).tolist()
        styles.append(
            Style(
                font=FONTS[number % len(FONTS)],
                ink=ink,
                paper=paper,
                width=rng.uniform(0.6, 0.82),
                centre=(rng.uniform(0.46, 0.54), rng.uniform(0.35, 0.65)),
                degrees=rng.uniform(-6, 6),
                capitals=bool(rng.integers(2)),
            )
        )
    return styles


def require_drawable(words: Sequence[str], styles: Sequence[Style]) -> None:
    """A letter that a font lacks would be drawn as an empty box, without a word of warning."""
    from matplotlib.ft2font import FT2Font

    fonts = [FT2Font(_font_file(name)) for name in {style.font for style in styles}]
    for word in words:
        for letter in "".join(word.split()):
            if not all(font.get_char_index(ord(letter)) for font in fonts):
                raise ZooError(
                    f"Cannot draw {letter!r} of {word!r}. Spell the word in Latin, Greek or "
                    "Cyrillic letters."
                )


def drawn(text: str, shape: Sequence[int], style: Style = PLAIN) -> np.ndarray:
    """The text on plain paper, as uint8 of `shape`: [height, width, 1 or 3]."""
    height, width, channels = shape
    page = Image.new("L" if channels == 1 else "RGB", (width, height), style.paper or "white")
    return written_on(np.atleast_3d(np.asarray(page)), text, dataclasses.replace(style, paper=None))


def written_on(photo: np.ndarray, text: str, style: Style = PLAIN) -> np.ndarray:
    """A copy of a uint8 picture [height, width, 1 or 3], with the text on it."""
    height, width, channels = photo.shape
    label = _label(text, style, width, height)
    corner = (
        style.centre[0] * width - label.width / 2,
        style.centre[1] * height - label.height / 2,
    )
    page = Image.fromarray(photo[..., 0] if channels == 1 else photo).copy()
    page.paste(label.convert(page.mode), (round(corner[0]), round(corner[1])), label)
    return np.atleast_3d(np.asarray(page))


def _label(text: str, style: Style, width: int, height: int) -> Image.Image:
    """The text alone, in RGBA, at its size for a picture of that width and height."""
    words = text.upper() if style.capitals else text
    lines = textwrap.fill(words, _LETTERS_A_LINE, break_long_words=False, break_on_hyphens=False)
    *_, wide, high = _extent(lines, _font(style.font, _MEASURED_AT))
    zoom = min(style.width * width / wide, style.height * height / high)
    font = _font(style.font, max(int(_MEASURED_AT * zoom), 1))
    left, top, wide, high = _extent(lines, font)
    margin = math.ceil(font.size / 5)
    label = Image.new("RGBA", (wide + 2 * margin, high + 2 * margin), style.paper or 0)
    corner = (margin - left, margin - top)
    ImageDraw.Draw(label).text(corner, lines, style.ink, font, spacing=0, align="center")
    return label.rotate(style.degrees, Image.Resampling.BICUBIC, expand=True)


def _extent(lines: str, font: ImageFont.FreeTypeFont) -> tuple[float, float, int, int]:
    """Where the ink starts, and its width and height."""
    pen = ImageDraw.Draw(Image.new("L", (1, 1)))
    left, top, right, bottom = pen.textbbox((0, 0), lines, font, spacing=0, align="center")
    return left, top, max(math.ceil(right - left), 1), max(math.ceil(bottom - top), 1)


@functools.lru_cache(256)
def _font(name: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(_font_file(name), size)


def _font_file(name: str) -> str:
    if Path(name).is_absolute():
        return name
    package = importlib.util.find_spec("matplotlib")  # Found, not imported, which is slow.
    assert package and package.origin
    return str(Path(package.origin).parent / f"mpl-data/fonts/ttf/{name}.ttf")
