"""A linear probe: logistic regression on a network's features, from a few examples a class."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from zoo.data.labels import place_in_class
from zoo.evaluation.classification import log_softmax

PENALTIES = (100.0, 10.0, 1.0, 0.1, 0.01)
_THREADED_PRODUCT = 2**27  # Multiplications; fewer are quicker on one thread.
Probe = Callable[[np.ndarray], np.ndarray]


def draw_shots(labels: np.ndarray, shots: int, seed: int) -> np.ndarray:
    """A seeded choice of up to `shots` rows of each class."""
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    return np.sort(shuffled[place_in_class(labels[shuffled]) < shots])


def fit_probe(features: np.ndarray, labels: np.ndarray, classes: int) -> Probe:
    """Chooses the penalty on a quarter of the shots, then fits all of them with it."""
    held = place_in_class(labels) % 4 == 3
    penalty = 1.0
    if held.any():
        losses, checks = [], features[held]
        for probe in _fits(features[~held], labels[~held], classes, PENALTIES):
            losses.append(-log_softmax(probe(checks))[np.arange(len(checks)), labels[held]].mean())
        penalty = PENALTIES[np.argmin(losses)]
    [probe] = _fits(features, labels, classes, [penalty])
    return probe


def _fits(
    features: np.ndarray, labels: np.ndarray, classes: int, penalties: Sequence[float]
) -> Iterator[Probe]:
    """A probe for each penalty in turn, each fitted from where the last one ended."""
    mean = features.mean(axis=0)
    inputs = features - mean
    spread = inputs.std() or 1.0
    inputs /= spread
    reduced, mixing = _within_span(inputs) if inputs.shape[1] > len(inputs) else (inputs, None)
    table = np.zeros((reduced.shape[1] + 1, classes), np.float32)
    for penalty in penalties:
        table = _minimized(table, reduced, labels, penalty)
        weights = table[1:] if mixing is None else inputs.T @ (mixing @ table[1:])
        yield functools.partial(_read_out, mean, np.ascontiguousarray(weights.T / spread), table[0])


def _read_out(mean: np.ndarray, weights: np.ndarray, bias: np.ndarray, x: np.ndarray) -> np.ndarray:
    # NumPy's threaded product would fight the network's next batch for the cores.
    with _blas().limit(limits=1):
        return (x - mean) @ weights.T + bias


def _within_span(inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The examples on orthonormal axes that span them, and those axes as mixtures of examples.

    The penalty keeps the weights in that span, so the width of a layer does not slow the fit.
    """
    variances, axes = np.linalg.eigh((inputs @ inputs.T).astype(float))
    kept = variances > 1e-7 * variances[-1]  # Below this, float32 leaves only rounding.
    lengths, axes = np.sqrt(variances[kept]), axes[:, kept]
    return (axes * lengths).astype(np.float32), (axes / lengths).astype(np.float32)


def _minimized(
    start: np.ndarray, inputs: np.ndarray, labels: np.ndarray, penalty: float
) -> np.ndarray:
    """The best table of a row of biases above the weights."""
    from scipy.optimize import minimize

    rows, blas = np.arange(len(labels)), _blas()
    large = len(inputs) * start.size > _THREADED_PRODUCT
    threads = max((pool["num_threads"] for pool in blas.info()), default=1) if large else 1

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        table = flat.reshape(start.shape).astype(np.float32)
        with blas.limit(limits=threads):
            weights, logs = table[1:], log_softmax(inputs @ table[1:] + table[0])
            errors = np.exp(logs)
            errors[rows, labels] -= 1
            gradient = np.vstack([errors.sum(axis=0), inputs.T @ errors + penalty * weights])
        size, fit = np.square(weights).sum(dtype=float), logs[rows, labels].sum(dtype=float)
        return penalty / 2 * size - fit, gradient.ravel().astype(float)

    # SciPy and NumPy each have a pool of threads, and the idle one spins against the other.
    with blas.limit(limits=1):
        options = {"jac": True, "method": "L-BFGS-B", "options": {"maxiter": 300}}
        fitted = minimize(loss_and_gradient, start.ravel().astype(float), **options)
    return fitted.x.reshape(start.shape).astype(np.float32)


@functools.cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  Only loaded libraries are found.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
