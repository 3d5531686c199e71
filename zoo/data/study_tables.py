"""What the studies' own tables share: named columns, amounts, totals, and names used once."""

import dataclasses
import itertools
import re
from collections.abc import Hashable, Sequence

import numpy as np

from zoo.data.numbers import read_numbers
from zoo.data.tables import Table, read_table
from zoo.errors import get_logger, listed
from zoo.files import PathLike, local_path

_SUMMARY = re.compile(r"(grand |sub-?)?totals?|sum|mean|average", re.I)

_log = get_logger(__name__)


def read(path: PathLike, *layouts: Sequence[str], wanted: str = "") -> Table:
    """A table with all the columns of one of the layouts. "Set Size" and "set-size" are set_size.

    `wanted` words the layouts for the message, where they are too many to list.
    """

    def plain(titles: list[str]) -> list[str]:
        return ["_".join(title.casefold().replace("-", " ").split()) for title in titles]

    table = read_table(
        local_path(path),
        lambda cells: any(set(names) <= set(plain(cells)) for names in layouts),
        wanted or " or ".join(listed(map(repr, names)) for names in layouts),
    )
    return dataclasses.replace(table, header=plain(table.header))


def read_columns(path: PathLike, *names: str) -> tuple[Table, list[int]]:
    """A table that has all these columns, and their places."""
    table = read(path, names)
    return table, [place for name in names if (place := table.find(name)) is not None]


def optional(table: Table, name: str, known: Sequence[str]) -> int | None:
    """A column's place. Warns if it is missing but may be there under another name."""
    place = table.find(name)
    if place is None and (unused := [title for title in table.header if title not in known]):
        message = "%s has no column %r, and %s is not used. Rename a column if it means that."
        _log.warning(message, table.path, name, listed(map(repr, unused)))
    return place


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


def names_summary(names: Sequence[str]) -> np.ndarray:
    """Marks the names that spreadsheets give to a row about the other rows."""
    return np.array([bool(_SUMMARY.fullmatch(name.rstrip(":"))) for name in names])


def adds_up(values: np.ndarray) -> np.ndarray:
    """Marks the row of [rows, columns] that is the sum of two or more others."""
    whole = values.sum(axis=0, dtype=np.float64)
    return np.isclose(2 * values, whole, rtol=1e-4).all(axis=1) & (values.any(axis=1).sum() > 2)


def without_summaries(table: Table, marked: np.ndarray) -> Table:
    """Leaves out the marked rows, and says so. A table of nothing else stays as it is."""
    if marked.all() or not marked.any():
        return table
    lines, kept = np.array(table.lines), ~marked
    _log.warning(
        "%s, line %s: left out as a summary of other rows.", table.path, listed(lines[marked])
    )
    columns: list[Sequence[str]] = [[*itertools.compress(each, kept)] for each in table.columns]
    return dataclasses.replace(table, columns=columns, lines=lines[kept].tolist())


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
