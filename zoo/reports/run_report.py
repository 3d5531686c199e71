"""A run's report.html: curves, confusion matrix, worst mistakes and first filters."""

import importlib
from pathlib import Path

from zoo.checkpoints.description import Weights
from zoo.checkpoints.run_folder import Row, RunFolder
from zoo.data.dataset import Examples
from zoo.evaluation.harness import Scores
from zoo.files import replacing_own
from zoo.interpret.filters import first_filters
from zoo.reports import figures, page
from zoo.reports.scores import score_context

FILTERS = 64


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
    filters = first_filters(weights)
    set_sizes = scores and "by_set_size" in scores.metrics
    content = page.rendered(
        "run.html",
        title=f"{description.model} on {Path(recipe.dataset).name if recipe else ''}",
        last=rows[-1] if rows else None,
        curves=page.drawing(figures.curves(rows)),
        set_size_curves=set_sizes and page.drawing(figures.set_size_curves(rows)),
        filters=None if filters is None else page.picture(figures.filter_sheet(filters[:FILTERS])),
        recipe=run.config.read_text(encoding="utf-8"),
        **score_context(split, examples, scores, description.preprocessing),
    )
    with replacing_own(run.report) as draft:
        draft.write_bytes(content)
