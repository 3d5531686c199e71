"""The 5,000 MNIST digits that ship in the package. digits.txt has their credit and licence."""

import dataclasses
from pathlib import Path

from zoo.data.arrays import read_npz
from zoo.data.dataset import Dataset


def read(name: str, folder: Path) -> Dataset:
    return dataclasses.replace(read_npz(Path(__file__).with_name("digits.npz")), name=name)
