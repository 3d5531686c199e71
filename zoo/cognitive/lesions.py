"""Dell's model under every pair of weakened weights, and the pair that best fits a patient."""

from typing import NamedTuple

import jax
import numpy as np
from jax import Array

from zoo.cognitive import dell

# Closest together where the errors change fastest.
WEIGHTS = np.array([1, 4, 7, 10, 13, 16, 19, 22, 26, 30, 36, 45, 65, 100]) / 1000
_RAREST = 1e-3  # A response that no simulated trial gave is still possible.


class LesionMap(NamedTuple):
    weights: np.ndarray
    proportions: np.ndarray  # [semantic weight, phonological weight, categories]


def lesion_map(
    key: Array,
    network: dell.Network,
    parameters: dell.Parameters = dell.PUBLISHED,
    trials: int = 6000,
) -> LesionMap:
    """Simulates `trials` at each pair of `WEIGHTS`, and interpolates to steps of 0.0002."""
    from scipy.interpolate import CubicSpline

    keys = iter(jax.random.split(key, len(WEIGHTS) ** 2))
    lesions = [
        parameters._replace(semantic=semantic, phonological=phonological)
        for semantic in WEIGHTS.tolist()
        for phonological in WEIGHTS.tolist()
    ]
    simulated = [dell.proportions(next(keys), network, each, trials) for each in lesions]
    shares = np.reshape(simulated, (len(WEIGHTS), len(WEIGHTS), -1))
    fine = np.linspace(WEIGHTS[0], WEIGHTS[-1], 496).round(4)
    for axis in (0, 1):
        shares = CubicSpline(WEIGHTS, shares, axis=axis)(fine)
    return LesionMap(fine, shares.clip(0, 1))


def fit(lesions: LesionMap, responses: np.ndarray) -> np.ndarray:
    """The likeliest semantic and phonological weights for counts or shares of [..., categories]."""
    possible = lesions.proportions + _RAREST
    logs = np.log(possible / possible.sum(axis=-1, keepdims=True))

    def best(responses: np.ndarray) -> np.ndarray:
        return lesions.weights[list(np.unravel_index((logs @ responses).argmax(), logs.shape[:2]))]

    return np.apply_along_axis(best, -1, responses)
