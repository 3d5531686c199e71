"""Datasets from tables: images with labels or captions, or numbers with labels."""

import logging
import os
import unicodedata
from pathlib import Path

import numpy as np

from zoo.config import DataConfig
from zoo.data.dataset import SPLIT_NAMES, Dataset, Examples
from zoo.data.features import feature_places, feature_store
from zoo.data.images.store import ImageStore
from zoo.data.labels import class_name, indices_of, ordered_classes
from zoo.data.tables import Table, read_table
from zoo.errors import listed

_log = logging.getLogger(__name__)


def read_table_set(path: Path, config: DataConfig) -> Dataset:
    titles = (config.image_column, config.label_column, config.caption_column)
    wanted = (
        "{0!r} with {1!r} or {2!r}, or columns of numbers with {1!r}. Name others with --set, as "
        "data.image_column, data.label_column or data.caption_column"
    ).format(*titles)
    image_title, label_title, caption_title = (title.casefold() for title in titles)

    def is_header(cells: list[str]) -> bool:
        paired = label_title in cells or (image_title in cells and caption_title in cells)
        return paired and sum(map(bool, cells)) > 1

    table = read_table(path, is_header, wanted)
    image, label, caption = map(table.find, titles)
    for title, place in zip(titles, (image, label, caption), strict=True):
        if place is None and title not in ("image", "label", "caption"):
            _log.warning("%s has no column %r, only %s.", path, title, listed(table.header))
    split, parts = _split_column(table)
    classes, labels = (None, None) if label is None else _labels(table, label)
    if image is None:
        features = feature_store(table, feature_places(table, [label, split]))
        examples, first_rows = Examples.from_store(features, labels), list(range(len(features)))
    else:
        examples, first_rows = _images(table, image, labels, caption, parts, config.skip_unreadable)
    own = np.array([parts[row] for row in first_rows])
    splits = {name: examples.take(np.flatnonzero(own == name)) for name in dict.fromkeys(parts)}
    return Dataset(str(path), classes, splits, unsplit=split is None)


def _split_column(table: Table) -> tuple[int | None, list[str]]:
    """The place of a `split` column that says train, val or test, and each row's split."""
    place = table.find("split")
    names = [] if place is None else [SPLIT_NAMES.get(c.lower(), "") for c in table.columns[place]]
    if not any(names):
        return None, ["train"] * len(table.lines)
    if "" in names:
        raise table.error(names.index(""), "'split' must be train, val or test.")
    return place, names


def _labels(table: Table, place: int) -> tuple[tuple[str, ...], np.ndarray]:
    names = [class_name(cell) for cell in table.filled(place)]
    classes = ordered_classes(names)
    spellings: dict[str, list[str]] = {}
    for name in classes:
        plain = unicodedata.normalize("NFKC", name).casefold().removesuffix(".0").rstrip(".\0")
        spellings.setdefault(plain, []).append(name)
    if alike := [" and ".join(map(repr, group)) for group in spellings.values() if len(group) > 1]:
        _log.warning("%s: %s are separate classes.", table.path, listed(alike, 5))
    return classes, indices_of(names, classes)


def _images(
    table: Table,
    image: int,
    labels: np.ndarray | None,
    caption: int | None,
    splits: list[str],
    allow_missing: bool,
) -> tuple[Examples, list[int]]:
    """The examples, and the row of the table that each comes from."""
    paths = table.paths(image)
    rows_of: dict[str, list[int]] = {}
    for row, path in enumerate(paths):
        rows = rows_of.setdefault(path, [])
        rows.append(row)
        other_label = labels is not None and labels[row] != labels[rows[0]]
        if other_label or splits[row] != splits[rows[0]]:
            raise table.error(
                row,
                f"{table.columns[image][row]} is also on line {table.lines[rows[0]]}, with another "
                f"{'label' if other_label else 'split'}. An image can have only one.",
            )
    missing = [rows[0] for path, rows in rows_of.items() if not os.path.isfile(path)]  # noqa: PTH113
    if missing and not allow_missing:
        more = listed(table.lines[row] for row in missing[1:])
        raise table.error(
            missing[0],
            f"there is no image {paths[missing[0]]}{f' (nor on lines {more})' if more else ''}. "
            "Paths are relative to the table. Correct them, or skip such rows with "
            "--set=data.skip_unreadable=true.",
        )
    if caption is None:
        kept, captions = list(range(len(paths))), None
    else:
        texts = [text.replace("\r\n", "\n") for text in table.filled(caption)]
        kept = [rows[0] for rows in rows_of.values()]
        captions = [tuple(texts[row] for row in rows) for rows in rows_of.values()]
    files = [paths[row] for row in kept]
    own_labels = None if labels is None else labels[kept]
    return Examples.from_store(ImageStore(files, files), own_labels, captions), kept
