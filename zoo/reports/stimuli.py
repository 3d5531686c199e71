"""Images that stand for units, and the files that they are saved as."""

import dataclasses
import math
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from zoo.data.glyphs import in_one_font
from zoo.data.lettering import Style, drawn
from zoo.files import PathLike, check_output, replacing
from zoo.reports.figures import tiled
from zoo.reports.tables import write_json

SUFFIXES = (".png", ".jpg", ".jpeg", ".npz", ".json")
SMALLEST_TILE = 112
CAPTION_HEIGHT = 36


@dataclasses.dataclass(frozen=True)
class Stimuli:
    """A row an image. `activations` are those of the images as they are, without distortion."""

    images: np.ndarray  # uint8 [count, height, width, channels], at the model's input size.
    labels: list[str]
    activations: np.ndarray
    layer: str | None  # Where they were read; None is the network's output.
    files: list[str] | None = None  # If any come from a dataset; those that do not have "".

    @classmethod
    def interleaved(cls, parts: Sequence["Stimuli"], targets: int) -> "Stimuli":
        """Each target's images from the first part, then from the next."""

        def joined(columns: Iterable[ArrayLike]) -> np.ndarray:
            split = [np.split(np.asarray(column), targets) for column in columns]
            return np.concatenate([piece for own in zip(*split, strict=True) for piece in own])

        files = joined(part.files or [""] * len(part.labels) for part in parts).tolist()
        return cls(
            joined(part.images for part in parts),
            joined(part.labels for part in parts).tolist(),
            joined(part.activations for part in parts),
            parts[0].layer,
            files if any(files) else None,
        )

    def sheet(self, columns: int | None = None) -> np.ndarray:
        """All the images in a grid, each above its label, and enlarged if they are small."""
        zoom = math.ceil(SMALLEST_TILE / self.images.shape[2])
        tiles = self.images.repeat(zoom, axis=1).repeat(zoom, axis=2)
        strip = (CAPTION_HEIGHT, *tiles.shape[2:])
        texts = (in_one_font(_shortened(label)) for label in self.labels)
        captions = [drawn(text, strip, _style(text, font)) for text, font in texts]
        square = math.ceil(math.sqrt(len(tiles)))
        columns = columns or (len(tiles) if len(tiles) <= 6 else square)
        return tiled(np.concatenate([tiles, np.array(captions)], axis=1), columns, gap=4)

    def save(self, path: PathLike, columns: int | None = None) -> None:
        """Writes an .npz or .json file, the bare image if there is one, or else the sheet."""
        suffix = check_output(path, *SUFFIXES)
        arrays: dict[str, Any] = {"files": self.files} if self.files else {}
        arrays |= {"images": self.images, "labels": self.labels, "activations": self.activations}
        if suffix == ".json":
            return write_json(path, arrays | {"layer": self.layer})
        with replacing(path) as draft:
            if suffix == ".npz":
                with draft.open("wb") as file:
                    np.savez(file, **arrays)
            else:
                save_picture(
                    draft, self.images[0] if len(self.images) == 1 else self.sheet(columns)
                )


def save_picture(path: Path, pixels: np.ndarray) -> None:
    """Writes uint8 [height, width, 1 or 3] in the format of the path's suffix, or as PNG."""
    Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).save(
        path, None if path.suffix else "PNG"
    )


def _shortened(label: str) -> str:
    return label if len(label) <= 30 else f"{label[:14]}…{label[-15:]}"


def _style(text: str, font: str) -> Style:
    """One line takes half the strip, so that all captions have letters of about one size."""
    return Style(font, width=0.95, height=0.36 if len(textwrap.wrap(text, 12)) == 1 else 0.8)
