"""What a study or an instrument found, and its folder: results.json, tables, figures, a page."""

import dataclasses
import io
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from zoo.errors import ZooError
from zoo.files import PathLike, check_output, local_path, replacing
from zoo.reports.figures import save_figure
from zoo.reports.page import embedded, picture, write_page
from zoo.reports.tables import write_csv, write_json

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RESULTS, REPORT = "results.json", "report.html"
DOTS_AN_INCH = 120
_FILE_ENDINGS = (".json", ".html", ".csv", ".tsv", ".xlsx", ".png", ".pdf", ".npz", ".npy")


@dataclasses.dataclass(frozen=True)
class Table:
    """Written whole to `name`.csv. The page shows the first `shown` rows, with numbers rounded."""

    name: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    caption: str = ""
    shown: int = 40

    @property
    def file(self) -> str:
        return f"{self.name}.csv"


@dataclasses.dataclass(frozen=True)
class Plot:
    """Shown on the page, and written to `name`.png for slides."""

    name: str
    figure: "Figure"
    caption: str = ""

    @property
    def file(self) -> str:
        return f"{self.name}.png"


@dataclasses.dataclass(frozen=True)
class Gallery:
    """Pictures of [height, width, 1 or 3] from 0 to 255, each with its own label."""

    pictures: Sequence[tuple[np.ndarray, str]]
    caption: str = ""


Block = str | Table | Plot | Gallery  # A string is a paragraph.


@dataclasses.dataclass(frozen=True)
class Chapter:
    heading: str
    blocks: Sequence[Block]


Part = tuple[dict[str, Any], Chapter]  # A chapter, and its share of results.json.


@dataclasses.dataclass(frozen=True)
class Findings:
    title: str
    lead: str  # The outcome in a sentence or two, worded from the results.
    results: dict[str, Any]
    chapters: Sequence[Chapter]
    notice: str = ""  # What a reader must know first, such as that the problem was reduced.


def gathered(*parts: Part) -> tuple[dict[str, Any], list[Chapter]]:
    results = {key: value for found, _ in parts for key, value in found.items()}
    return results, [chapter for _, chapter in parts]


def checked_folder(output: PathLike, is_own: Callable[[dict[str, Any]], bool]) -> Path:
    """The folder for findings, refused before any work if they could not be written there.

    Earlier results in it are replaced only if `is_own` says that they are of the same kind.
    """
    folder = local_path(output)
    if folder.suffix.lower() in _FILE_ENDINGS and not folder.is_dir():
        raise ZooError(f"{output} is named as a file, but the results are a folder of several.")
    check_output(folder / RESULTS)
    check_output(folder / REPORT)
    for file in (folder / RESULTS, folder / REPORT):
        if file.exists() and not is_own(_earlier_results(folder)):
            raise ZooError(
                f"{file} is from something else, and would be overwritten. Name another folder "
                "with --output."
            )
    return folder


def _earlier_results(folder: Path) -> dict[str, Any]:
    try:
        return dict(read_results(folder))
    except (OSError, ValueError, TypeError):
        return {}


def read_results(folder: Path) -> dict[str, Any]:
    return json.loads((folder / RESULTS).read_text(encoding="utf-8"))


def write_findings(folder: Path, findings: Findings) -> None:
    """Writes nothing if a table or a figure would overwrite an input."""
    blocks = [block for chapter in findings.chapters for block in chapter.blocks]
    for block in blocks:
        if isinstance(block, Table | Plot):
            check_output(folder / block.file)
    write_json(folder / RESULTS, findings.results)
    chapters = [
        (chapter.heading, [_written(folder, block) for block in chapter.blocks])
        for chapter in findings.chapters
    ]
    texts = {"title": findings.title, "lead": findings.lead, "notice": findings.notice}
    write_page(folder / REPORT, "findings.html", chapters=chapters, **texts)


def _written(folder: Path, block: Block) -> dict[str, Any]:
    """Writes a block's own file, and returns what the page needs of it."""
    match block:
        case Table(name, header, rows, caption, shown):
            write_csv(folder / block.file, header, rows)
            cells = [[_rounded(cell) for cell in row] for row in rows[:shown]]
            words = [any(isinstance(row[i], str) for row in rows[:1]) for i in range(len(header))]
            table = {"header": header, "cells": cells, "words": words, "count": len(rows)}
            return {"kind": "table", "name": name, "caption": caption, **table}
        case Plot(_, figure, caption):
            content = io.BytesIO()
            save_figure(figure, content, format="png", dpi=DOTS_AN_INCH)
            with replacing(folder / block.file) as draft:
                draft.write_bytes(content.getvalue())
            shown_as = {"source": embedded("image/png", content), "inches": figure.get_figwidth()}
            return {"kind": "plot", "caption": caption, **shown_as}
        case Gallery(pictures, caption):
            tiles = [(picture(pixels), label, len(pixels) < 100) for pixels, label in pictures]
            return {"kind": "gallery", "caption": caption, "pictures": tiles}
    return {"kind": "text", "caption": block}


def _rounded(cell: Any) -> str:
    if cell is None:
        return ""
    if not isinstance(cell, float | np.floating):
        return str(cell)
    size = abs(float(cell))
    if 0 < size < 0.001:
        return f"{cell:.1e}"
    return f"{cell:,.1f}" if size >= 100 else f"{cell:.3f}"
