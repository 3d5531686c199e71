"""A sheet on which a person sorts images into categories without seeing their activations."""

import hashlib
import os
import unicodedata
from pathlib import Path, PureWindowsPath

import numpy as np

from zoo.data.dataset import Examples
from zoo.data.loading import load_all
from zoo.data.preprocessing import Preprocessing
from zoo.data.tables import read_table
from zoo.errors import ZooError, get_logger
from zoo.files import replacing
from zoo.reports.page import picture, write_page
from zoo.reports.stimuli import save_picture
from zoo.reports.tables import write_csv

log = get_logger(__name__)

TABLE, PAGE = "sheet.csv", "sheet.html"
COLUMNS = ("image", "category")


def _codes(examples: Examples, subject: str) -> list[str]:
    """A name for each example that tells nothing of it, and that no other `subject` shares.

    A sheet is read back by working these out again, so there is no key to lose or to look at.
    """
    if names := examples.names:
        # Without the folder that they share, because the data may move.
        start = os.path.commonprefix(list(names)).rfind(os.sep) + 1  # noqa: RUF071
        keys = [name[start:] for name in names]
    else:
        keys = list(map(str, examples.store.identities(examples.rows)))
    return [f"i{hashlib.sha256(ascii((subject, key)).encode()).hexdigest()[:12]}" for key in keys]


def refuse_to_replace(folder: Path) -> None:
    if (folder / TABLE).exists():
        raise ZooError(
            f"{folder / TABLE} exists, and may hold someone's work. Read it with --labels, or "
            "name another folder."
        )


def write_sheet(
    folder: Path, examples: Examples, rows: np.ndarray, reading: Preprocessing, subject: str
) -> None:
    """Writes the table to fill in, the images as the model saw them, and a page of them all."""
    codes = _codes(examples, subject)
    shuffled = dict(sorted((codes[row], row) for row in rows))
    images = load_all(examples.take(list(shuffled.values())), reading)
    for code, image in zip(shuffled, images, strict=True):
        with replacing(folder / "images" / f"{code}.png") as draft:
            save_picture(draft, image.clip(0, 255).astype(np.uint8))
    tiles = [
        (picture(image), f"row {row}: {code}", len(image) < 100)
        for row, (code, image) in enumerate(zip(shuffled, images, strict=True), 2)
    ]
    write_page(
        folder / PAGE,
        "findings.html",
        title="Images to sort",
        lead=f"In {TABLE}, write a category beside each image that you can judge.",
        notice="",
        chapters=[
            (f"{len(tiles)} images", [{"kind": "gallery", "caption": "", "pictures": tiles}])
        ],
    )
    write_csv(folder / TABLE, COLUMNS, ([f"images/{code}.png", ""] for code in shuffled))


def read_sheet(path: Path, examples: Examples, subject: str) -> dict[int, str]:
    """The category of each row that has one. Case and a last full stop do not count."""
    path = path / TABLE if path.is_dir() else path
    table = read_table(path, set(COLUMNS).issubset, " and ".join(map(repr, COLUMNS)))
    images, categories = (table.columns[table.find(title) or 0] for title in COLUMNS)
    rows = {code: row for row, code in enumerate(_codes(examples, subject))}
    spellings: dict[str, str] = {}
    given: dict[int, str] = {}
    for line, (image, written) in enumerate(zip(images, categories, strict=True)):
        if not written:
            continue
        if (row := rows.get(PureWindowsPath(image).stem.lower())) is None:
            raise table.error(
                line,
                f"{image!r} is not from a sheet for {subject} on this data. Give the layer, unit, "
                "pooling and dataset that the sheet was written with.",
            )
        words = " ".join(written.split())
        plain = unicodedata.normalize("NFKC", words).casefold().rstrip(".")
        category = spellings.setdefault(plain, words)
        if given.setdefault(row, category) != category:
            raise table.error(line, f"{image} is both {given[row]!r} and {category!r}. Keep one.")
    if not given:
        raise ZooError(f"{path} has no category filled in. Write one beside each image.")
    if blank := categories.count(""):
        log.warning("%d of %d rows of %s have no category.", blank, len(categories), path)
    return given
