"""Datasets from tables: images with labels or captions, or numbers with labels."""

import dataclasses
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from zoo.config import DataConfig
from zoo.data.columns import Roles, assign_roles, format_1_features, id_name, ids_of
from zoo.data.dataset import SPLIT_NAMES, Dataset, Examples
from zoo.data.images.store import ImageStore
from zoo.data.labels import class_name, indices_of, ordered_classes, spelling_notes, usual_spellings
from zoo.data.numbers import read_numbers
from zoo.data.stores import ArrayStore
from zoo.data.tables import Table, read_table
from zoo.errors import ZooError, listed
from zoo.files import storable


def read_table_set(
    path: Path, config: DataConfig, columns: Sequence[str] | None = None, format_1: bool = False
) -> Dataset:
    """`columns` are the features of a trained model. Without them, the table's are sorted out."""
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
    caption = None if image is None else caption
    places_by_kind = {"image": image, "label": label, "caption": caption}
    found = {kind: table.header[at] for kind, at in places_by_kind.items() if at is not None}
    split, parts = _split_column(table)
    classes, labels, notes = (None, None, []) if label is None else _labels(table, label, format_1)
    others = [image, label, split, caption]
    known = () if image is not None or format_1 else columns or None
    roles = assign_roles(table.header, table.columns, others, config, labels, known)
    if image is None:
        places = format_1_features(table.header, others) if format_1 else roles.features
        examples = Examples.from_store(feature_store(table, places), labels)
        first_rows = list(range(len(examples)))
    else:
        examples, first_rows = _images(table, image, labels, caption, parts, config, format_1)
        roles.settings.difference_update({"drop_columns", "keep_columns"})
    ids = ids_of(table.header, table.columns, roles)
    examples = dataclasses.replace(examples, ids={k: v[first_rows] for k, v in ids.items()})
    own = np.array([parts[row] for row in first_rows])
    splits = {name: examples.take(np.flatnonzero(own == name)) for name in dict.fromkeys(parts)}
    dataset = Dataset(storable(str(path)), classes, splits, unsplit=split is None)
    if not format_1:
        dataset = with_roles(dataset, table.header, roles, describe=image is None)
    sources = ", ".join(f"{kind}s from {title!r}" for kind, title in found.items())
    return dataset.noting(f"It takes {sources}.", *notes).using(*(f"{x}_column" for x in found))


def with_roles(dataset: Dataset, header: Sequence[str], roles: Roles, describe: bool) -> Dataset:
    """The dataset with its groups and, if `describe`, a note on the columns that it leaves out."""
    groups, subjects = (
        tuple(id_name(header[place]) for place in places)
        for places in (roles.groups, roles.subjects)
    )
    dataset = dataclasses.replace(dataset, group_columns=groups, subject_columns=subjects)
    left_out = [repr(header[place]) for place in roles.identifiers if place not in roles.features]
    if left_out and describe:
        dataset = dataset.noting(
            f"Not features, as they identify or count the rows: {listed(left_out)}. "
            "--set=data.keep_columns=NAME makes one a feature."
        )
    if roles.unused and describe:
        dataset = dataset.noting(f"Not used: {listed(repr(header[x]) for x in roles.unused)}.")
    return dataset.using(*roles.settings)


def feature_store(table: Table, places: Sequence[int]) -> ArrayStore:
    if not places:
        raise ZooError(f"{table.path} has no columns of numbers, only {listed(table.header)}.")
    names = tuple(table.header[place] for place in places)
    for name in names:
        table.find(name)  # Refuses a name that is used twice.
    advice = (
        "Correct the cell, or leave the column out with --set=data.drop_columns=NAME. If it lists "
        "images, name it with --set=data.image_column=NAME."
    )
    return ArrayStore(read_numbers(table, places, advice), names)


def _split_column(table: Table) -> tuple[int | None, list[str]]:
    """The place of a `split` column that says train, val or test, and each row's split."""
    place = table.find("split")
    names = [] if place is None else [SPLIT_NAMES.get(c.lower(), "") for c in table.columns[place]]
    if not any(names):
        return None, ["train"] * len(table.lines)
    if "" in names:
        raise table.error(names.index(""), "'split' must be train, val or test.")
    return place, names


def _labels(
    table: Table, place: int, as_spelt: bool
) -> tuple[tuple[str, ...], np.ndarray, list[str]]:
    """The classes, each row's index among them, and a note on each spelling that was merged."""
    names = [class_name(cell) for cell in table.filled(place)]
    usual = {name: name for name in names} if as_spelt else usual_spellings(Counter(names))
    classes = ordered_classes(usual.values())
    return classes, indices_of(map(usual.__getitem__, names), classes), spelling_notes(usual)[:10]


def _images(
    table: Table,
    image: int,
    labels: np.ndarray | None,
    caption: int | None,
    splits: list[str],
    config: DataConfig,
    own_whites: bool,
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
    if missing and not config.skip_unreadable:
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
    return Examples.from_store(ImageStore(files, files, own_whites), own_labels, captions), kept
