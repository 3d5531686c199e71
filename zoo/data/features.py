"""The numeric columns of a table."""

import logging
import re
from collections.abc import Sequence

import numpy as np

from zoo.data.stores import ArrayStore
from zoo.data.tables import Table
from zoo.errors import ZooError, listed

# `id`, `Row`, `patient_id`, `PassengerId`, and the nameless index that pandas and R write.
_IDENTIFIER = re.compile(r"(?i:|#|id|idx|index|row|unnamed: ?0|.*[ _.-]id)|.*[a-z](Id|ID)")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")  # A thousand, or a little over one.
_SPELLINGS = str.maketrans({",": ".", "\N{MINUS SIGN}": "-", "_": "?"})  # float() allows 1_000.

_log = logging.getLogger(__name__)


def feature_places(table: Table, others: Sequence[int | None]) -> list[int]:
    """Every column but `others` and identifiers, which in a sorted table give the label away."""
    places = [place for place in range(len(table.header)) if place not in others]
    if identifiers := [place for place in places if _IDENTIFIER.fullmatch(table.header[place])]:
        _log.warning(
            "%s: %s left out as an identifier. Rename a column to use it as a feature.",
            table.path,
            listed(repr(table.header[place]) for place in identifiers),
        )
    return [place for place in places if place not in identifiers]


def read_features(table: Table, places: Sequence[int]) -> ArrayStore:
    if not places:
        raise ZooError(f"{table.path} has no columns of numbers, only {listed(table.header)}.")
    names = tuple(table.header[place] for place in places)
    for name in names:
        table.find(name)  # Refuses a name that is used twice.
    values = np.stack([_numbers(table, place) for place in places], axis=1)
    _require_one_decimal_mark(table, places)
    for name, column in zip(names, values.T, strict=True):
        if len(column) >= 20 and column[0] in (0, 1) and (np.diff(column) == 1).all():
            message = "%s: the feature %r counts the rows. Name it 'id' to leave it out."
            _log.warning(message, table.path, name)
    return ArrayStore(values, names)


def is_number(text: str) -> bool:
    try:
        return abs(float(text.translate(_SPELLINGS))) <= float(np.finfo(np.float32).max)
    except ValueError:
        return False


def _numbers(table: Table, place: int) -> np.ndarray:
    cells = table.filled(place)
    text = "".join(cells)
    respelt = any(chr(character) in text for character in _SPELLINGS)
    spelt = [cell.translate(_SPELLINGS) for cell in cells] if respelt else cells
    try:
        with np.errstate(over="ignore"):
            values = np.fromiter(map(float, spelt), np.float32)
        if np.isfinite(values).all():
            return values
    except ValueError:
        pass
    row = next(row for row, cell in enumerate(cells) if not is_number(cell))
    raise table.error(
        row,
        f"{cells[row][:40]!r} under {table.header[place]!r} is not a finite number. Features are "
        "plain numbers, without units or thousands separators: correct the cell, or delete the "
        "column. If it lists images, name it with --set=data.image_column=NAME.",
    )


def _require_one_decimal_mark(table: Table, places: Sequence[int]) -> None:
    """Refuses a table in which a comma or a point might separate thousands."""
    texts = {place: "".join(table.columns[place]) for place in places}
    marked = {mark: [place for place in places if mark in texts[place]] for mark in ",."}
    if marked[","] and marked["."]:
        mark, cause = ",", "has a comma, but other numbers have a point"
    else:
        mark, cause = "," if marked[","] else ".", "could have decimals or thousands"
        cells = (cell for place in marked[mark] for cell in table.columns[place] if mark in cell)
        # A point is in doubt only where commas are usual, and among whole numbers.
        whole = (mark not in cell for place in marked[mark] for cell in table.columns[place])
        doubted = marked[","] or (table.delimiter == ";" and any(whole))
        if not (doubted and all(_GROUPED.fullmatch(cell) for cell in cells)):
            return
    place = marked[mark][0]
    row, cell = next(pair for pair in enumerate(table.columns[place]) if mark in pair[1])
    raise table.error(
        row,
        f"{cell!r} under {table.header[place]!r} {cause}. Save the table with commas between "
        "cells, decimal points and no thousands separators.",
    )
