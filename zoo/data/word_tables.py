"""What the tables of the word models share: named columns, amounts, and names used once."""

import os
from collections.abc import Hashable, Sequence
from pathlib import Path

import numpy as np

from zoo.data.numbers import read_numbers
from zoo.data.tables import Table, read_table

PathLike = str | os.PathLike[str]


def read_columns(path: PathLike, *names: str) -> tuple[Table, list[int]]:
    """A table that has all these columns, and their places."""
    wanted = " and ".join(map(repr, names))
    table = read_table(Path(path).expanduser(), lambda cells: set(names) <= set(cells), wanted)
    return table, [place for name in names if (place := table.find(name)) is not None]


def numbers(
    table: Table, places: Sequence[int], low: float = 0, high: float = np.inf
) -> np.ndarray:
    """Those columns as [rows, columns], each value from `low` to `high`."""
    values = read_numbers(table, places)
    for row, column in np.argwhere((values < low) | (values > high))[:1]:
        place = places[column]
        span = f"at least {low:g}" if high == np.inf else f"from {low:g} to {high:g}"
        cause = f"{table.header[place]!r} is {table.columns[place][row]}, but must be {span}."
        raise table.error(row, cause)
    return values


def require_distinct(table: Table, names: Sequence[Hashable]) -> None:
    first: dict[Hashable, int] = {}
    for row, name in enumerate(names):
        if first.setdefault(name, row) != row:
            line = table.lines[first[name]]
            raise table.error(row, f"{name!r} is also on line {line}. Keep one of the two rows.")


def require_length(table: Table, forms: Sequence[Sequence[str]], length: int, unit: str) -> None:
    for row, form in enumerate(forms):
        if len(form) != length:
            raise table.error(
                row,
                f"{''.join(form)[:40]!r} has {len(form)} {unit}, but this model's words all have "
                f"{length}. Correct or delete the row.",
            )
