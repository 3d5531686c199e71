"""The one reader of CSV and TSV files, as people and spreadsheets write them."""

import csv
import functools
import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from zoo.errors import ZooError, listed
from zoo.files import input_path
from zoo.memory import require_memory

TABLE_SUFFIXES = (".csv", ".tsv")

_DELIMITERS = ",;\t|"
_BYTES_HELD = 6  # At the least, for each byte of the file: every cell becomes a Python string.
_TOO_LARGE = "Take some of its rows, or save its numbers as an .npz file."
_HEADER_WITHIN = 50  # Lines; titles and notes may come first.


@dataclass(frozen=True)
class Table:
    """Cells as text, stripped of surrounding space. Empty rows and columns are gone."""

    path: Path
    delimiter: str
    header: list[str]
    columns: list[Sequence[str]]
    lines: list[int]  # The line of the file on which each row starts.

    @functools.cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, title in enumerate(self.header):
            places.setdefault(title.casefold(), []).append(place)
        return places

    def find(self, name: str) -> int | None:
        """The place of a column, whatever its letter case."""
        places = self._places.get(name.casefold(), [])
        if len(places) > 1:
            raise ZooError(f"{self.path} has {len(places)} columns named {name!r}. Rename them.")
        return places[0] if places else None

    def filled(self, place: int) -> Sequence[str]:
        """A column in which no cell may be empty."""
        column = self.columns[place]
        if "" in column:
            cause = f"{self.header[place]!r} is empty. Fill it in, or delete the row."
            raise self.error(column.index(""), cause)
        return column

    def paths(self, place: int) -> list[str]:
        """A column of paths, which are relative to the table and may come from Windows."""
        folder = str(self.path.parent)
        # Plain strings, because pathlib is slow over a million rows.
        joined = (os.path.join(folder, cell.replace("\\", "/")) for cell in self.filled(place))  # noqa: PTH118
        return list(map(os.path.normpath, joined))

    def error(self, row: int, cause: str) -> ZooError:
        return ZooError(f"{self.path}, line {self.lines[row]}: {cause}")


def read_table(path: Path, is_header: Callable[[list[str]], bool], wanted: str) -> Table:
    """The header is the first row that `is_header` accepts, in lower case, under any delimiter.

    `wanted` says what such a header has, for the message when there is none.
    """
    path = input_path(path)
    try:
        require_memory(_BYTES_HELD * path.stat().st_size, f"Reading {path}", _TOO_LARGE)
        with path.open(encoding="utf-8-sig", newline="") as file:
            top = list(itertools.islice(file, _HEADER_WITHIN))
            start, delimiter = _find_header(path, top, is_header, wanted)
            (_, header), *rows = _rows(path, itertools.chain(top[start:], file), delimiter, start)
    except UnicodeDecodeError as error:
        raise ZooError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from error
    except OSError as error:
        raise ZooError(f"Cannot read {path}: {error.strerror}.") from error
    # Tables that were joined end to end repeat their header.
    rows = [(line, cells) for line, cells in rows if cells != header]
    if not rows:
        raise ZooError(f"{path} has a header but no rows.")
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise ZooError(
                f"{path}, line {line}: there are {len(cells)} cells under a header of "
                f"{len(header)}. Put double quotes around any cell that contains {delimiter!r}."
            )
        cells[len(header) :] = [""] * (len(header) - len(cells))
    columns = list(zip(*(cells for _, cells in rows), strict=True))
    used = [place for place, title in enumerate(header) if title or any(columns[place])]
    return Table(
        path,
        delimiter,
        [header[place] for place in used],
        [columns[place] for place in used],
        [line for line, _ in rows],
    )


def _find_header(
    path: Path, top: list[str], is_header: Callable[[list[str]], bool], wanted: str
) -> tuple[int, str]:
    widest: list[str] = []
    for start, line in enumerate(top):
        try:
            splits = {mark: _cells(next(_reader([line], mark))) for mark in _DELIMITERS}
        except csv.Error:
            continue
        for mark, cells in sorted(splits.items(), key=lambda split: -len(split[1])):
            if is_header([cell.casefold() for cell in cells]):
                return start, mark
            widest = max(widest, [cell[:40] for cell in cells if cell], key=len)
    if not widest:
        raise ZooError(f"{path} is empty, or is not a table.")
    raise ZooError(f"{path} has the columns {listed(map(repr, widest))}, but needs {wanted}.")


def _reader(lines: Iterable[str], delimiter: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _cells(row: list[str]) -> list[str]:
    return list(map(str.strip, row))


def _rows(
    path: Path, lines: Iterator[str], delimiter: str, skipped: int
) -> Iterator[tuple[int, list[str]]]:
    # Strict, or a stray quote would swallow the rows after it.
    reader = _reader(lines, delimiter, strict=True)
    line = skipped + 1
    try:
        for row in reader:
            if any(cells := _cells(row)):
                yield line, cells
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            cause = f"a cell is over the limit of {csv.field_size_limit():,} characters, or"
        else:
            cause = "text follows a closing quote, or"
        raise ZooError(
            f"{path}, line {line}: {cause} a quote is never closed. Within a quoted cell, write "
            'each " as "".'
        ) from error
