"""Which examples each step sees: a pure function of the seed and the step."""

import functools
from collections.abc import Callable, Sequence

import numpy as np


class Order:
    """Shuffled epochs laid end to end and cut into batches, so no batch is short or dropped."""

    def __init__(self, size: int, batch_size: int, seed: int) -> None:
        self.size, self.batch_size = size, batch_size
        self._mirrored_first = np.random.default_rng([seed, 0]).integers(2, size=size, dtype=bool)
        self._shuffled = functools.lru_cache(4)(
            lambda epoch: np.random.default_rng([seed, 1, epoch]).permutation(size).astype(np.int32)
        )

    def rows(self, step: int, count: int = 1) -> np.ndarray:
        """The examples of `count` steps from `step` on, as [count, batch]."""
        start, stop = step * self.batch_size, (step + count) * self.batch_size
        parts = [
            self._shuffled(epoch)[max(start - epoch * self.size, 0) : stop - epoch * self.size]
            for epoch in range(start // self.size, (stop - 1) // self.size + 1)
        ]
        return np.concatenate(parts).reshape(count, self.batch_size)

    def mirrored(self, step: int, rows: np.ndarray) -> np.ndarray:
        """Which of those rows to mirror: each one on every other epoch (Jordan, 2024)."""
        epochs = (step * self.batch_size + np.arange(rows.size)) // self.size
        return self._mirrored_first[rows] ^ (epochs % 2 == 1).reshape(rows.shape)


class LazyBatches(Sequence[np.ndarray]):
    """A sequence of index arrays that are made when asked for."""

    def __init__(self, make: Callable[[int], np.ndarray], keys: range) -> None:
        self._make, self._keys = make, keys

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, index: int) -> np.ndarray:  # type: ignore[override]
        return self._make(self._keys[index])
