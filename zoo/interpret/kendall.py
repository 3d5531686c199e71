"""Kendall's tau-a between RDMs, with its noise ceiling, bootstrap and permutation test.

An RDM here is its upper triangle, row by row. The methods are those of Nili et al. (2014).
"""

import math

import numpy as np
from scipy import stats
from scipy.spatial.distance import num_obs_y, squareform


def tau_a(first: np.ndarray, second: np.ndarray) -> float:
    """Concordant minus discordant pairs, over all pairs. Ties stay in the divisor."""
    return _tau_b(first, second) * math.sqrt(_untied(first) * _untied(second))


def _tau_b(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.nan_to_num(stats.kendalltau(first, second, method="asymptotic").statistic))


def _untied(values: np.ndarray) -> float:
    """The share of pairs that differ."""
    counts = np.unique(values, return_counts=True)[1]
    return 1 - int(counts @ (counts - 1)) / (len(values) * (len(values) - 1))


def noise_ceiling(subjects: np.ndarray) -> list[float] | None:
    """How well a subject is predicted by the mean ranks of the others, and of all."""
    if len(subjects) < 2:
        return None
    ranks = stats.rankdata(subjects, axis=1)
    total = ranks.sum(axis=0)
    return np.mean([(tau_a(own, total - own), tau_a(own, total)) for own in ranks], axis=0).tolist()


def permuted(model: np.ndarray, measured: np.ndarray, orders: np.ndarray) -> np.ndarray:
    """Tau-a with the model's images put in each of `orders`, rows and columns together."""
    ties = math.sqrt(_untied(model) * _untied(measured))  # No order changes them.
    # With integers, and one side already in order, SciPy's sorts have little to do.
    by_measure = np.argsort(measured)
    rows, columns = (side[by_measure] for side in np.triu_indices(num_obs_y(model), 1))
    matrix, ranks = squareform(_small_ranks(model)), _small_ranks(measured[by_measure])
    return ties * np.array([_tau_b(matrix[each[rows], each[columns]], ranks) for each in orders])


def _small_ranks(values: np.ndarray) -> np.ndarray:
    return stats.rankdata(values, "dense").astype(np.min_scalar_type(len(values)))


def resampled(model: np.ndarray, measured: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Tau-a in each bootstrap sample. `counts` is [images, samples]: how often each was drawn.

    Drawing images again changes no entry's rank, only its weight, the product of its two images'
    counts. So the entries are sorted once for all samples. An image's distance from its own copy
    is left out; a sample with fewer than two entries gives NaN.
    """
    counts = counts.astype(np.float32)
    concordant, discordant = (_inversions(model, sign * measured, counts) for sign in (-1, 1))
    entries = (counts.sum(axis=0, dtype=float) ** 2 - np.square(counts).sum(axis=0)) / 2
    return (concordant - discordant) / np.where(entries > 1, entries * (entries - 1) / 2, np.nan)


def _inversions(first: np.ndarray, second: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The weight of the pairs of entries that `first` and `second` put in opposite orders.

    Each order is cut into blocks. Pairs that share a block of either are compared one by one, and
    the rest block by block, so that all the work is small matrix products over the samples.
    """
    order = np.lexsort((second, first))  # So that a tie is never an inversion.
    rows, columns = (side[order] for side in np.triu_indices(len(counts), 1))
    by_second = np.argsort(second[order], kind="stable")
    ranks, size = np.argsort(by_second), math.isqrt(len(order))
    starts = np.arange(0, len(order), size)
    total = np.zeros(counts.shape[1])
    # For each block of the second order, the weight so far in the blocks above it.
    above = np.zeros((len(starts), counts.shape[1]), np.float32)
    for start in starts:
        block = slice(start, start + size)
        own, weights = ranks[block], counts[rows[block]] * counts[columns[block]]
        beaten = np.tril(own[:, None] < own) @ weights + above[own // size]
        total += np.einsum("es,es->s", weights, beaten)
        above += (starts[:, None] + size <= own) @ weights

        entries = by_second[block]
        homes, weights = entries // size, counts[rows[entries]] * counts[columns[entries]]
        total += np.einsum("es,es->s", weights, np.tril(homes[:, None] < homes) @ weights)
    return total
