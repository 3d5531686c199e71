"""A linear probe: logistic regression on a network's features, from a few examples a class."""

from collections.abc import Callable

import numpy as np

from zoo.evaluation.classification import log_softmax

PENALTIES = (100.0, 10.0, 1.0, 0.1, 0.01)
Probe = Callable[[np.ndarray], np.ndarray]


def _place_in_class(labels: np.ndarray) -> np.ndarray:
    order = np.argsort(labels, kind="stable")
    places = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return places[np.argsort(order)]


def draw_shots(labels: np.ndarray, shots: int, seed: int) -> np.ndarray:
    """A seeded choice of up to `shots` rows of each class."""
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    return np.sort(shuffled[_place_in_class(labels[shuffled]) < shots])


def fit_probe(features: np.ndarray, labels: np.ndarray, classes: int) -> Probe:
    """Chooses the penalty on a quarter of the shots, then fits all of them with it."""
    held = _place_in_class(labels) % 4 == 3

    def held_out_loss(penalty: float) -> float:
        logits = _fit(features[~held], labels[~held], classes, penalty)(features[held])
        return -log_softmax(logits)[np.arange(len(logits)), labels[held]].mean()

    penalty = min(PENALTIES, key=held_out_loss) if held.any() else 1.0
    return _fit(features, labels, classes, penalty)


def _fit(features: np.ndarray, labels: np.ndarray, classes: int, penalty: float) -> Probe:
    from scipy.optimize import minimize

    mean = features.mean(axis=0)
    spread = (features - mean).std() or 1.0
    inputs, rows = (features - mean) / spread, np.arange(len(labels))

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        table = flat.reshape(-1, classes).astype(np.float32)
        weights, logs = table[1:], log_softmax(inputs @ table[1:] + table[0])
        errors = np.exp(logs)
        errors[rows, labels] -= 1
        gradient = np.vstack([errors.sum(axis=0), inputs.T @ errors + penalty * weights])
        loss = penalty / 2 * np.square(weights).sum(dtype=float) - logs[rows, labels].sum(
            dtype=float
        )
        return loss, gradient.ravel().astype(float)

    start = np.zeros((features.shape[1] + 1) * classes)
    fitted = minimize(
        loss_and_gradient, start, jac=True, method="L-BFGS-B", options={"maxiter": 300}
    )
    table = fitted.x.reshape(-1, classes).astype(np.float32)
    return lambda values: (values - mean) / spread @ table[1:] + table[0]
