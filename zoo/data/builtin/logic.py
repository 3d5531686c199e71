"""Truth tables. There is nothing to hold out: training and test are the same four rows."""

from pathlib import Path

import numpy as np

from zoo.data.dataset import Dataset, Examples

_INPUTS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], np.float32)
_OUTPUTS = {"and": (0, 0, 0, 1), "or": (0, 1, 1, 1), "xor": (0, 1, 1, 0)}


def read(name: str, folder: Path) -> Dataset:
    rows = Examples.from_array(_INPUTS, _OUTPUTS[name])
    return Dataset(name, ("0", "1"), {"train": rows, "test": rows})
