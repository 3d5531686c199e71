"""Content keys: 48 bits that are equal for copies of an example, in whatever form they come.

Checkpoints store these keys, so how they are computed is a format.
"""

import hashlib
from collections.abc import Iterable
from typing import Any

import numpy as np

KEY_BYTES = 6
_CHUNK_BYTES = 2**20  # Small enough to stay in the processor's cache between passes.
_FEW_VALUES = 16
_SAMPLED_ROWS = 20_000


def keys_of(contents: Iterable[Any]) -> np.ndarray:
    """A key for each of some bytes or contiguous arrays."""
    digests = b"".join([hashlib.sha256(each).digest()[:8] for each in contents])
    return np.frombuffer(digests, "<u8") >> np.uint64(64 - 8 * KEY_BYTES)


def row_keys(rows: np.ndarray) -> np.ndarray:
    """For rows of numbers. Adding zero turns -0.0 into 0.0."""
    return keys_of(
        row for chunk in _chunks(rows) for row in np.add(chunk, 0, dtype="<f4", order="C")
    )


def image_keys(images: np.ndarray) -> np.ndarray:
    """For a batch. The same pixels in 8 or 16 bits, as floats or as grey RGB have one key."""
    return keys_of(image for chunk in _chunks(images) for image in _canonical(chunk))


def _chunks(array: np.ndarray) -> Iterable[np.ndarray]:
    step = max(1, _CHUNK_BYTES // max(array[:1].nbytes, 1))
    return (array[start : start + step] for start in range(0, len(array), step))


def _canonical(images: np.ndarray) -> list[np.ndarray]:
    flat = np.ascontiguousarray(images).reshape(len(images), -1)
    in_unit_range = flat.max(axis=1) <= 1
    if flat.dtype == np.uint8:
        result = list(flat)
        for row in np.flatnonzero(in_unit_range):
            result[row] = flat[row] * np.uint8(255)
    else:
        flat = flat.astype("<f4")
        gains = np.select([in_unit_range, flat.max(axis=1) > 255], [255, 1 / 257], 1)
        levels = flat * gains.astype(np.float32)[:, None]
        rounded = levels.clip(0, 255).round()
        are_bytes = np.abs(levels - rounded).max(axis=1) < 0.07  # As float16 rounds them.
        choices = zip(are_bytes, rounded.astype(np.uint8), flat + np.float32(0), strict=True)
        result = [as_bytes if fits else as_floats for fits, as_bytes, as_floats in choices]
    if images.shape[3:] == (3,):
        middle = images[:, images.shape[1] // 2]  # One line rules out most colour images.
        for row in np.flatnonzero((middle[..., 0] == middle[..., 2]).all(axis=1)):
            red, green, blue = result[row].reshape(-1, 3).T
            if np.array_equal(red, green) and np.array_equal(red, blue):
                result[row] = red.copy()
    return result


def mixed(keys: np.ndarray, numbers: np.ndarray | int) -> np.ndarray:
    """Other evenly spread 64-bit values for each number, by SplitMix64."""
    x = keys + np.array(numbers, np.uint64, ndmin=1) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


def chance_of_equal_rows(rows: np.ndarray) -> float:
    """How often two separate observations would be equal, as those of a survey often are."""
    rows = rows[:: len(rows) // _SAMPLED_ROWS + 1]
    independent, few_values = 1.0, True
    for column in rows.T:
        values, counts = np.unique(column, return_counts=True)
        agreement = _share_of_equal_pairs(counts)
        if (values % 1 == 0).all():  # A few rows may not repeat a whole number, where more would.
            agreement = max(agreement, 1 / (float(values[-1]) - float(values[0]) + 1))
        independent *= agreement
        few_values &= len(values) <= _FEW_VALUES
        if independent < 1e-30:
            return 0.0
    if not few_values:
        return independent
    # Answers go together, so rows recur more often than independent columns would make them.
    observed = _share_of_equal_pairs(np.unique(row_keys(rows), return_counts=True)[1])
    return max(independent, min(observed, independent**0.5))


def recurs_by_chance(rows: np.ndarray) -> np.ndarray:
    """Which rows the table would be expected to hold again, were its columns independent."""
    twins = np.full(len(rows), float(len(rows) - 1))
    for column in rows.T:
        _, places, counts = np.unique(column, return_inverse=True, return_counts=True)
        twins *= (counts[places] - 1) / max(len(rows) - 1, 1)
        if twins.max() < 1:
            break
    return twins >= 1


def _share_of_equal_pairs(counts: np.ndarray) -> float:
    total = int(counts.sum())
    return float((counts * (counts - 1)).sum() / max(total * (total - 1), 1))
