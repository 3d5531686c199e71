"""One unit's whole range over a dataset: bands of examples, and equal buckets to label.

The buckets follow Cammarata et al. (2020) and Goh et al. (2021).
"""

import collections
import dataclasses
import functools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from zoo.data.dataset import Examples
from zoo.errors import ZooError
from zoo.evaluation.harness import Harness
from zoo.evaluation.probe import draw_shots
from zoo.interpret.activations import stream
from zoo.models.calling import Pooling


class Shares(NamedTuple):
    categories: list[str]  # From the least to the most exciting.
    counts: np.ndarray  # [buckets, categories]

    @property
    def shares(self) -> np.ndarray:
        """Each bucket's row sums to 1, or is all 0 if nothing in it has a category."""
        return self.counts / self.counts.sum(axis=1, keepdims=True).clip(1)


def unit_values(
    harness: Harness, examples: Examples, layer: str, unit: int, pool: Pooling
) -> np.ndarray:
    # Copied, so that each batch's other units are freed.
    columns = [batch[layer][:, unit].copy() for batch in stream(harness, examples, [layer], pool)]
    return np.concatenate(columns).astype(float)


@dataclasses.dataclass(frozen=True)
class Spectrum:
    values: np.ndarray  # One an example.
    bucket_count: int

    def __post_init__(self) -> None:
        if not np.isfinite(self.values).all():
            raise ZooError("The unit's activation is not finite. Check the weights.")
        if np.ptp(self.values) == 0:
            raise ZooError(
                f"The unit gives {self.values[0]:.4g} for all {len(self.values)} examples, so it "
                "has no range. Choose another unit, or more varied data."
            )

    @functools.cached_property
    def deviation(self) -> float:
        return float(self.values.std())

    @functools.cached_property
    def scores(self) -> np.ndarray:
        """Standard deviations from zero, where the nonlinearity turns, and not from the mean."""
        return self.values / self.deviation

    @functools.cached_property
    def edges(self) -> np.ndarray:
        return np.linspace(self.scores.min(), self.scores.max(), self.bucket_count + 1)

    @functools.cached_property
    def buckets(self) -> np.ndarray:
        """Each example's bucket."""
        return np.digitize(self.scores, self.edges[1:-1])

    def sample(self, per_bucket: int, seed: int) -> np.ndarray:
        """The rows of a seeded draw from each bucket; one with fewer gives all that it has."""
        return draw_shots(self.buckets, per_bucket, seed)

    def shares(self, categories: Mapping[int, str]) -> Shares:
        """Counts the categories that some rows have been given."""
        members = collections.defaultdict(list)
        for row, category in categories.items():
            members[category].append(row)
        names = sorted(members, key=lambda name: self.scores[members[name]].mean())
        counts = [np.bincount(self.buckets[members[x]], minlength=self.bucket_count) for x in names]
        return Shares(names, np.stack(counts, axis=1))

    def bands(self, size: int) -> dict[str, np.ndarray]:
        """Up to `size` rows at each of five levels, from the lowest up. Bands never overlap."""
        low, high = self.edges[0], self.edges[-1]
        middle = 0.0 if low < 0 < high else (low + high) / 2
        levels = [low, (low + middle) / 2, middle, (middle + high) / 2, high]
        names = ["Most inhibited", "Inhibited", "Borderline", "Excited", "Most excited"]
        if low >= 0:
            names[:4] = "Least excited", "Low", "Middle", "High"
        elif high <= 0:
            names[1:] = "Low", "Middle", "High", "Least inhibited"
        size = min(size, max(len(self.values) // len(levels), 1))
        order = np.argsort(self.scores, kind="stable")
        ranked = self.scores[order]

        def nearest(band: int, start: int, stop: int) -> slice:
            """The ranks between those two that lie closest to the band's level."""
            distances = np.abs(ranked[start:stop] - levels[band])
            ranks = start + np.argsort(distances, kind="stable")[:size]
            return (
                slice(ranks.min(), ranks.min() + len(ranks)) if len(ranks) else slice(start, start)
            )

        # A sparse unit has few examples at some levels, so a band may be short or missing.
        top = len(order) - size
        centre = nearest(2, size, top)
        lower, upper = nearest(1, size, centre.start), nearest(3, centre.stop, top)
        spans = [slice(size), lower, centre, upper, slice(top, None)]
        return {name: order[x] for name, x in zip(names, spans, strict=True) if len(order[x])}
