"""Fits the serial and the parallel model of search to one observer, by least squares."""

import functools
import itertools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.optimize import least_squares

from zoo.cognitive import guided_search, signal_detection

Predict = Callable[[jax.Array, jax.Array, jax.Array], jax.Array]
STARTS_AN_AXIS = 9


class Fit(NamedTuple):
    parameters: dict[str, float]
    predicted: np.ndarray
    error: float  # Root mean square, in the data's units.


@functools.cache
def _compiled(predict: Predict) -> tuple[Predict, Predict]:
    return jax.jit(predict), jax.jit(jax.jacfwd(predict))


def _fit(
    predict: Predict,
    bounds: dict[str, tuple[float, float]],
    set_sizes: np.ndarray,
    observed: np.ndarray,
) -> Fit:
    """Refines the best point of a grid, since the flat ceiling of accuracy traps a lone start."""
    model, slopes = _compiled(predict)
    data = jnp.asarray(set_sizes, jnp.float32), jnp.asarray(observed, jnp.float32)
    low, high = np.array([*bounds.values()], float).T

    def errors(values: np.ndarray) -> np.ndarray:
        return (np.asarray(model(jnp.asarray(values), *data), float) - observed).ravel()

    def jacobian(values: np.ndarray) -> np.ndarray:
        return np.asarray(slopes(jnp.asarray(values), *data), float).reshape(-1, len(values))

    # Denser at the low end, where these models change fastest.
    steps = ((np.arange(STARTS_AN_AXIS) + 0.5) / STARTS_AN_AXIS) ** 2
    grid = map(np.array, itertools.product(*(low + np.outer(steps, high - low)).T))
    starts = sorted(grid, key=lambda values: (errors(values) ** 2).sum())[:3]
    refine = functools.partial(least_squares, bounds=(low, high), x_scale=high - low, gtol=1e-12)
    best = min((refine(errors, start, jacobian) for start in starts), key=lambda each: each.cost)
    parameters = dict(zip(bounds, best.x.tolist(), strict=True))
    predicted = observed + best.fun.reshape(observed.shape)
    return Fit(parameters, predicted, float(np.sqrt(np.mean(best.fun**2))))


def _parallel(values: jax.Array, set_sizes: jax.Array, observed: jax.Array) -> jax.Array:
    return signal_detection.accuracy(values[0], set_sizes, values[1] if len(values) > 1 else 0.0)


def _serial(values: jax.Array, set_sizes: jax.Array, observed: jax.Array) -> jax.Array:
    return guided_search.accuracy(values[0], values[1], set_sizes)


def _serial_times(values: jax.Array, set_sizes: jax.Array, observed: jax.Array) -> jax.Array:
    present = jnp.array([[False], [True]])
    searching = values[1] * guided_search.expected_visits(values[0], set_sizes, present)
    return searching + (observed - searching).mean(axis=1, keepdims=True)  # The best intercepts.


def fit_detection(set_sizes: np.ndarray, accuracy: np.ndarray, limited: bool = True) -> Fit:
    """Signal detection: a lone item's d' and, if `limited`, the capacity exponent."""
    bounds = {"d_prime": (0.0, 12.0)} | ({"capacity": (0.0, 4.0)} if limited else {})
    return _fit(_parallel, bounds, set_sizes, accuracy)


def fit_guided_accuracy(set_sizes: np.ndarray, accuracy: np.ndarray) -> Fit:
    """Guided Search that is cut short: the guidance, and the number of visits."""
    bounds = {"guidance": (0.0, 300.0), "visits": (0.0, float(max(set_sizes)))}
    return _fit(_serial, bounds, set_sizes, accuracy)


def fit_guided_times(set_sizes: np.ndarray, times: np.ndarray) -> Fit:
    """Guided Search on times of [absent and present, set sizes], each with its own intercept."""
    return _fit(_serial_times, {"guidance": (0, 300), "ms_a_visit": (10, 300)}, set_sizes, times)
