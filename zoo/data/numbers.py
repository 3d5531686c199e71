"""The numbers in a table's cells, with a decimal point or a decimal comma."""

import re
from collections.abc import Sequence

import numpy as np

from zoo.data.tables import Table

_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")  # A thousand, or a little over one.
_SPELLINGS = str.maketrans({",": ".", "\N{MINUS SIGN}": "-", "_": "?"})  # float() allows 1_000.


def read_numbers(table: Table, places: Sequence[int], advice: str = "") -> np.ndarray:
    """Those columns as float32, [rows, places]. `advice` ends the message about a bad cell."""
    values = np.stack([_numbers(table, place, advice) for place in places], axis=1)
    _require_one_decimal_mark(table, places)
    return values


def is_number(text: str) -> bool:
    try:
        return abs(float(text.translate(_SPELLINGS))) <= float(np.finfo(np.float32).max)
    except ValueError:
        return False


def _numbers(table: Table, place: int, advice: str) -> np.ndarray:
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
        f"{cells[row][:40]!r} under {table.header[place]!r} is not a finite number. Write "
        f"plain numbers, without units or thousands separators. {advice}".strip(),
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
