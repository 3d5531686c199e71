"""Finds fonts for letters that the usual one lacks, such as those of Chinese labels."""

import contextlib
import functools
from typing import Any, NamedTuple

from zoo.errors import get_logger

log = get_logger(__name__)

USUAL_FONT = "DejaVuSans"


class Font(NamedTuple):
    name: str
    path: str


def legible(text: str) -> tuple[str, list[Font]]:
    """The text, and the installed fonts that it needs besides the usual one.

    A letter that no font has is written as its code, such as U+732B, which tells it from others.
    """
    if text.isascii():
        return text, []
    found = {letter: _font_with(letter) for letter in text if not _is_usual(letter)}
    return _with_codes(text, {x for x in found if not found[x]}), [*{*filter(None, found.values())}]


def in_one_font(text: str) -> tuple[str, str]:
    """The same for Pillow, which draws in one font: the text, and that font's name or file."""
    shown, fonts = legible(text)
    if not fonts:
        return shown, USUAL_FONT
    missing = {font: {x for x in text if not _has(font.path, x)} for font in fonts}
    font = min(fonts, key=lambda font: (len(missing[font]), font))
    return _with_codes(text, missing[font]), font.path


def _with_codes(text: str, letters: set[str]) -> str:
    return "".join(f"[U+{ord(x):04X}]" if x in letters else x for x in text)


def _is_usual(letter: str) -> bool:
    from matplotlib import font_manager

    return letter.isascii() or _has(font_manager.findfont("DejaVu Sans"), letter)


def _has(path: str, letter: str) -> bool:
    face = _face(path)
    return bool(face and face.get_char_index(ord(letter)))


@functools.lru_cache(16)
def _face(path: str) -> Any:
    from matplotlib.ft2font import FT2Font

    with contextlib.suppress(OSError, RuntimeError):  # A colour font of bitmaps, for one.
        face = FT2Font(path)
        return face if face.scalable else None
    return None


@functools.cache
def _font_with(letter: str) -> Font | None:
    if font := next((font for font in _installed() if _has(font.path, letter)), None):
        return font
    _say_once()
    return None


@functools.cache
def _installed() -> list[Font]:
    """Regular faces first. matplotlib's own list misses fonts that came after its first use."""
    from matplotlib import font_manager

    manager = font_manager.fontManager
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        with contextlib.suppress(OSError, RuntimeError):
            manager.addfont(path)
    entries = sorted(manager.ttflist, key=lambda x: (x.weight != 400, x.style != "normal", x.name))
    # The "last resort" font has a box for every letter.
    return [
        Font(x.name, x.fname)
        for x in entries
        if "lastresort" not in x.name.replace(" ", "").lower()
    ]


@functools.cache
def _say_once() -> None:
    log.warning(
        "No installed font has some letters of the labels, so figures show their codes. Noto Sans "
        "CJK has those of Chinese, Japanese and Korean."
    )
