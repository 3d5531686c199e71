"""Results as JSON, CSV and aligned text."""

import csv
import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from zoo.files import TABLE_ENDINGS, PathLike, replacing

if TYPE_CHECKING:
    from zoo.evaluation.classification import Guesses


def write_json(path: PathLike, result: Any) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(_plain(result), indent=1) + "\n", encoding="utf-8")


def write_records(path: PathLike, records: Sequence[Mapping[str, Any]]) -> None:
    """Flat records, as a table or as JSON, whichever the name ends in."""
    if str(path).lower().endswith(TABLE_ENDINGS):
        write_csv(path, [*records[0]], ([*record.values()] for record in records))
    else:
        write_json(path, records)


def _plain(value: Any) -> Any:
    """Arrays as lists, and null for the numbers that JSON lacks."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _inert(cell: Any) -> Any:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    risky = isinstance(cell, str) and re.match(r"[\t\r\n]|\s*[=+\-@]", cell)
    return f"'{cell}" if risky and not re.fullmatch(r"[+-]\d+(\.\d+)?", cell) else cell


def write_csv(path: PathLike, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with (
        replacing(path) as draft,
        draft.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file,
    ):
        writer = csv.writer(file, delimiter="\t" if str(path).lower().endswith(".tsv") else ",")
        writer.writerow(map(_inert, header))
        writer.writerows(map(_inert, row) for row in rows)


def write_predictions(
    path: PathLike, by_noise: Mapping[float | None, "Guesses"], ids: Mapping[str, Sequence[Any]]
) -> None:
    """A row an example: its `ids`, any noise level, its label, the guess and the logits."""

    def rows(noise: float | None, guesses: "Guesses") -> Iterator[list[Any]]:
        assert guesses.logits is not None
        names, level = guesses.classes, [] if noise is None else [noise]
        examples = zip(*ids.values(), strict=True)
        columns = (examples, guesses.labels, guesses.guesses, guesses.logits)
        for example, label, guess, logits in zip(*columns, strict=True):
            yield [*example, *level, names[label], names[guess], *logits]

    first = next(iter(by_noise.values()))
    header = [*ids, *([] if None in by_noise else ["noise"])]
    header += ["label", "guess", *(f"logit_{name}" for name in first.classes[: first.known])]
    write_csv(path, header, (row for pair in by_noise.items() for row in rows(*pair)))


def aligned(rows: Iterable[Sequence[Any]]) -> str:
    """Columns for a terminal. Control characters in users' names are shown, not obeyed."""
    table = [
        [text if (text := str(cell)).isprintable() else ascii(text) for cell in row] for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)
