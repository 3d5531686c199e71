"""A page of scores: the headline, the confusion matrix and the worst mistakes."""

from pathlib import Path
from typing import Any

import numpy as np

from zoo.data.dataset import Examples
from zoo.data.preprocessing import Preprocessing
from zoo.evaluation.classification import Guesses
from zoo.evaluation.harness import Scores
from zoo.reports import headlines, page

MISTAKES = 24
MOST_TABULATED_CLASSES = 30


def score_context(
    split: str | None, examples: Examples | None, scores: Scores | None, reading: Preprocessing
) -> dict[str, Any]:
    """What the template scores.html shows."""
    guesses, metrics = scores and scores.guesses, scores.metrics if scores else {}
    return {
        "split": split,
        "headline": scores and headlines.headline(metrics),
        "breakdowns": {
            "By set size": headlines.set_size_rows(metrics),
            "By noise level": headlines.noise_rows(metrics),
        },
        "confusion": guesses and _confusion(metrics),
        "mistakes": guesses and examples and _mistakes(guesses, examples, reading),
    }


def _confusion(metrics: dict[str, Any]) -> dict[str, Any]:
    counts = np.array(metrics["confusion"])
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    if len(counts) > MOST_TABULATED_CLASSES:
        return {"picture": page.picture(255 * (1 - np.sqrt(shares))[..., None]), "rows": None}
    cells = [list(zip(*row, strict=True)) for row in zip(counts, np.sqrt(shares), strict=True)]
    return {
        "classes": metrics["classes"][: counts.shape[1]],
        "rows": list(zip(metrics["classes"], cells, strict=True)),
    }


def _mistakes(
    guesses: Guesses, examples: Examples, preprocessing: Preprocessing
) -> list[dict[str, Any]]:
    rows = guesses.worst(MISTAKES)
    shown = examples.take(rows)
    inputs = shown.read(np.arange(len(rows)), preprocessing)
    mistakes = []
    for place, (row, values) in enumerate(zip(rows, inputs, strict=True)):
        is_image = values.ndim == 3 and values.shape[-1] in (1, 3)
        if is_image and preprocessing.scale != 255:
            values = 255 * (values - values.min()) / (np.ptp(values) or 1)
        mistakes.append(
            {
                "picture": page.picture(values) if is_image else None,
                "numbers": ", ".join(f"{value:g}" for value in values.ravel()[:8]),
                "name": Path(shown.names[place]).name
                if shown.names
                else f"example {shown.store_rows[place]}",
                "label": guesses.classes[guesses.labels[row]],
                "guess": guesses.classes[guesses.guesses[row]],
                "confidence": guesses.confidences[row],
            }
        )
    return mistakes
