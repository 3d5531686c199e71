"""Scores logits against labels."""

import dataclasses
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from zoo.errors import ZooError
from zoo.memory import require_memory

Z_95 = 1.959964
UNEQUAL = 1.5  # From this ratio of the largest class to the smallest, accuracy can mislead.


def require_room_for_confusion(classes: int) -> None:
    subject = f"The confusion matrix of {classes:,} classes"
    require_memory(24 * classes**2, subject, "Check that the labels are classes, or use fewer.")


def has_unequal_classes(metrics: dict[str, Any]) -> bool:
    counts = [count for count in map(sum, metrics.get("confusion", ())) if count]
    return bool(counts) and max(counts) >= UNEQUAL * min(counts)


def log_softmax(logits: np.ndarray) -> np.ndarray:
    # SciPy has one, but importing it would add a tenth to a short run.
    shifted = logits - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def wilson_interval(correct: float, total: int, z: float = Z_95) -> list[float]:
    """The 95% interval of a proportion. It stays inside 0 to 1 for small and perfect scores."""
    centre = (correct + z**2 / 2) / (total + z**2)
    reach = z * math.sqrt(correct * (total - correct) / total + z**2 / 4) / (total + z**2)
    return [max(centre - reach, 0.0), min(centre + reach, 1.0)]


@dataclasses.dataclass(frozen=True)
class Guesses:
    """A row an example. Labels index `classes`, whose first `known` are the model's own."""

    classes: Sequence[str]
    known: int
    labels: np.ndarray
    guesses: np.ndarray
    confidences: np.ndarray
    ranks: np.ndarray  # How many classes beat the label.
    losses: np.ndarray
    logits: np.ndarray | None

    def summary(self) -> dict[str, Any]:
        require_room_for_confusion(len(self.classes))
        confusion = np.zeros((len(self.classes), self.known), np.int64)
        np.add.at(confusion, (self.labels, self.guesses), 1)
        counts, total = confusion.sum(axis=1), len(self.labels)
        hits = np.pad(confusion.diagonal(), (0, len(self.classes) - self.known))
        seen = self.labels < self.known
        return {
            "accuracy": int(hits.sum()) / total,
            "accuracy_ci95": wilson_interval(int(hits.sum()), total),
            "balanced_accuracy": float(np.mean(hits[counts > 0] / counts[counts > 0])),
            "top5_accuracy": float(np.mean(seen & (self.ranks < 5))),
            "loss": float(self.losses[seen].mean(dtype=np.float64)),
            "examples": total,
            "per_class_accuracy": {
                self.classes[each]: float(hits[each] / counts[each]) for each in counts.nonzero()[0]
            },
            "classes": list(self.classes),
            "unknown_classes": {
                self.classes[each]: int(counts[each]) for each in range(self.known, len(counts))
            },
            "confusion": confusion.tolist(),
        }

    def worst(self, count: int) -> np.ndarray:
        """The mistakes that gave their label the least probability."""
        wrong = np.flatnonzero((self.guesses != self.labels) & (self.labels < self.known))
        return wrong[np.argsort(-self.losses[wrong], kind="stable")[:count]]


def compare(
    batches: Iterable[np.ndarray], labels: np.ndarray, classes: Sequence[str], keep_logits: bool
) -> Guesses:
    """Reduces each batch of logits as it comes, so memory does not grow with the classes."""
    columns, kept, start = [], [], 0
    for logits in batches:
        if not np.isfinite(logits).all():
            row = start + int(np.isfinite(logits).all(axis=1).argmin())
            raise ZooError(f"The network's output for example {row} is not finite.")
        known = logits.shape[1]
        wanted = labels[start : start + len(logits), None].clip(max=known - 1)
        own, logs = np.take_along_axis(logits, wanted, 1), log_softmax(logits)
        # Ties go to the first class, as they do for the guess.
        ranks = ((logits > own) | ((logits == own) & (np.arange(known) < wanted))).sum(axis=1)
        losses = -np.take_along_axis(logs, wanted, 1)[:, 0]
        columns.append((logits.argmax(axis=1), np.exp(logs.max(axis=1)), ranks, losses))
        if keep_logits:
            kept.append(logits)
        start += len(logits)
    guesses, confidences, ranks, losses = map(np.concatenate, zip(*columns, strict=True))
    whole = np.concatenate(kept) if keep_logits else None
    return Guesses(classes, known, labels, guesses, confidences, ranks, losses, whole)
