"""Which units and places of a layer a user means. A unit is an index along the last axis."""

import contextlib
import operator
import re
from collections.abc import Iterable, Sequence

import numpy as np

from zoo.errors import ZooError

Units = int | str | Iterable[int | str]
Position = str | Sequence[int]


def unit_numbers(units: Units, count: int, layer: str) -> list[int]:
    """Takes numbers, or text such as "0-7,12", for a layer of `count` units."""
    given = units.tolist() if hasattr(units, "tolist") else units
    parts = given.split(",") if isinstance(given, str) else given
    numbers: list[int] = []
    for part in parts if isinstance(parts, Iterable) else [parts]:
        span = re.fullmatch(r"\s*(-?\d{1,18})(?:\s*-\s*(\d{1,18}))?\s*", str(part))
        if span is None or int(span[2] or span[1]) < int(span[1]):
            raise ZooError(
                f"{part!r} is not a unit. Give numbers from 0 to {count - 1}, as in 3 or 0-3,5."
            )
        first, last = int(span[1]), int(span[2] or span[1])
        if first < 0 or last >= count:
            raise ZooError(f"There is no unit {part} in {layer}, whose units are 0 to {count - 1}.")
        numbers += range(first, last + 1)
    if not numbers:
        raise ZooError(f"Name at least one unit of {layer}, from 0 to {count - 1}.")
    return numbers


def one_hot(units: Sequence[int], count: int) -> np.ndarray:
    return (np.array(units)[:, None] == np.arange(count)).astype(np.float32)


def place_in(position: Position, shape: tuple[int, ...], layer: str) -> tuple[int, ...]:
    """Takes "centre", or an index for each axis before the last, such as a row and a column."""
    sizes = shape[:-1]
    if not sizes:
        raise ZooError(f"{layer} has one value a unit and no places. Leave out --position.")
    if isinstance(position, str) and position in ("centre", "center"):
        return tuple(size // 2 for size in sizes)
    with contextlib.suppress(TypeError, ValueError):
        parts = map(int, position.split(",")) if isinstance(position, str) else position
        place = tuple(map(operator.index, parts))
        if all(0 <= index < size for index, size in zip(place, sizes, strict=True)):
            return place
    first, last = ",".join("0" * len(sizes)), ",".join(str(size - 1) for size in sizes)
    raise ZooError(f"{layer} has no position {position}. Give centre, or from {first} to {last}.")
