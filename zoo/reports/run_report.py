"""A run's report.html: curves, confusion matrix, worst mistakes and first filters."""

import importlib
import math
from pathlib import Path
from typing import Any

import jax
import numpy as np

from zoo.checkpoints.description import Weights
from zoo.checkpoints.run_folder import Row, RunFolder
from zoo.data.dataset import Examples
from zoo.data.preprocessing import Preprocessing
from zoo.evaluation.classification import Guesses
from zoo.evaluation.harness import Scores
from zoo.reports import figures, page, tables

MISTAKES = 24
FILTERS = 64
MOST_TABULATED_CLASSES = 30


def load_libraries() -> None:
    for name in ("matplotlib.figure", "matplotlib.backends.backend_svg", "jinja2"):
        importlib.import_module(name)


def write_run_report(
    run: RunFolder,
    weights: Weights,
    rows: list[Row],
    split: str | None,
    examples: Examples | None,
    scores: Scores | None,
) -> None:
    description, recipe = weights.description, run.read_recipe()
    guesses = scores and scores.guesses
    filters = first_filters(weights)
    set_sizes = scores and tables.set_size_rows(scores.metrics)
    page.write_page(
        run.report,
        "run.html",
        title=f"{description.model} on {Path(recipe.dataset).name if recipe else ''}",
        split=split,
        headline=scores and tables.headline(scores.metrics),
        last=rows[-1] if rows else None,
        curves=page.drawing(figures.curves(rows)),
        set_sizes=set_sizes,
        set_size_curves=set_sizes and page.drawing(figures.set_size_curves(rows)),
        confusion=guesses and scores and _confusion(scores.metrics),
        mistakes=guesses and examples and _mistakes(guesses, examples, description.preprocessing),
        filters=None if filters is None else page.picture(figures.filter_sheet(filters)),
        recipe=run.config.read_text(encoding="utf-8"),
    )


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
                "name": Path(shown.names[place]).name if shown.names else f"example {row}",
                "label": guesses.classes[guesses.labels[row]],
                "guess": guesses.classes[guesses.guesses[row]],
                "confidence": guesses.confidences[row],
            }
        )
    return mistakes


def first_filters(weights: Weights) -> np.ndarray | None:
    """The weights that read the input, known by their shape, so that any module has them."""
    shape = weights.description.preprocessing.shape
    params = weights.variables["params"]
    leaves = jax.tree.leaves(params.get("image", params))
    for leaf in leaves:
        if leaf.ndim == 4 and leaf.shape[2] == shape[-1]:
            return np.moveaxis(leaf, -1, 0)[:FILTERS]
    for leaf in leaves:
        if leaf.ndim == 2 and len(leaf) == math.prod(shape):
            return leaf.T[:FILTERS].reshape(-1, *(shape if len(shape) == 3 else (1, len(leaf), 1)))
    return None
