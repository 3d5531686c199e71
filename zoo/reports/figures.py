"""Figures, from plain results."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ON, OFF, FAINT, PALE = "#d9480f", "#1c6bb0", "#8a93a3", "#c5cbd6"


def new_figure(width: float, height: float, **options: Any) -> "Figure":
    """A figure without pyplot, which would pick a display and keep global state."""
    from matplotlib.figure import Figure

    return Figure((width, height), **options)


def panels(
    rows: int = 1, columns: int = 1, width: float = 9.6, height: float = 3.2, **options: Any
) -> tuple["Figure", list[Any]]:
    """A figure of that many inches and its axes, row by row, without the top and right lines."""
    figure = new_figure(width, height, layout="constrained")
    grid = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for axes in grid:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, grid


def multiples(count: int, ylabel: str = "", **options: Any) -> tuple["Figure", list[Any]]:
    """That many small panels, three to a row. `ylabel` goes on the first of each row."""
    rows, columns = math.ceil(count / 3), min(count, 3)
    figure, grid = panels(rows, columns, max(3.2 * columns, 4.8), 2.7 * rows, **options)
    for axes in grid[count:]:
        axes.set_visible(False)
    for axes in grid[::columns]:
        axes.set_ylabel(ylabel)
    return figure, grid[:count]


def legend_above(axes: Any, columns: int = 4) -> None:
    """One panel's legend, as that of the whole figure."""
    entries = axes.get_legend_handles_labels()
    axes.figure.legend(*entries, loc="outside upper center", ncols=columns, frameon=False)


def legend_beside(axes: Any, **options: Any) -> None:
    axes.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5), **options)


def bar_places(groups: int, series: int) -> tuple[np.ndarray, float]:
    """The centres [series, groups] of bars that stand side by side in each group, and the width."""
    width = 0.8 / series
    return np.add.outer((np.arange(series) + 0.5) * width - 0.4, np.arange(groups)), width


def literal(text: object) -> str:
    """A user's text for a figure, where matplotlib would read dollar signs as mathematics."""
    return str(text).replace("$", r"\$")


def save_figure(figure: "Figure", target: Any, **options: Any) -> None:
    """`savefig`, in which no letter of a user's text is an empty box."""
    from matplotlib.text import Text

    from zoo.data.glyphs import legible

    for axes in figure.axes:  # Tick labels get their texts from a formatter, when they are drawn.
        for axis in (axes.xaxis, axes.yaxis):
            labels = [label.get_text() for label in axis.get_ticklabels()]
            if any(legible(label)[0] != label for label in labels):
                axis.set_ticks(axis.get_ticklocs(), [legible(label)[0] for label in labels])
    for text in figure.findobj(Text):
        shown, fonts = legible(text.get_text())
        text.set_text(shown)
        if fonts:
            text.set_fontfamily([*text.get_fontfamily(), *(font.name for font in fonts)])
    figure.savefig(target, **options)


def curves(rows: list[dict[str, Any]]) -> "Figure":
    figure = new_figure(9.6, 3.2)
    figure.subplots_adjust(left=0.07, right=0.99, bottom=0.15, top=0.9, wspace=0.18)
    panels = {"Loss": ("loss", "loss"), "Accuracy": ("accuracy", "score")}
    for axes, (title, (own, held_out)) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        lines = {own: "training batches", **{f"{s}_{held_out}": s for s in ("val", "test")}}
        for name, label in lines.items():
            if points := [(row["epoch"], row[name]) for row in rows if name in row]:
                recall = f"{label}_image_to_text_recall@1" in rows[-1]
                style = {"linewidth": 1} if name == own else {"marker": "o", "markersize": 4}
                text = f"{label}, mean recall" if recall else label
                if name.endswith("_score") and f"{label}_balanced_accuracy" in rows[-1]:
                    text = f"{label}, balanced"
                axes.plot(*zip(*points, strict=True), label=text, **style)
        axes.set_title(title, y=1)  # A given height saves laying the figure out twice.
        axes.set_xlabel("epoch")
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, loc="upper right" if own == "loss" else "lower right")
    return figure


def set_size_curves(rows: list[dict[str, Any]]) -> "Figure":
    figure, grid = panels(1, 2)
    for axes, (measure, title) in zip(
        grid,
        {"val_accuracy": "Validation accuracy", "val_d_prime": "Validation d'"}.items(),
        strict=True,
    ):
        for name in (name for name in rows[-1] if name.startswith(f"{measure}@")):
            points = [(row["epoch"], row[name]) for row in rows if name in row]
            axes.plot(*zip(*points, strict=True), marker=".", label=name.partition("@")[2])
        axes.set(title=title, xlabel="epoch")
        axes.legend(title="set size", frameon=False)
    return figure


def tiled(tiles: np.ndarray, columns: int, gap: int = 1) -> np.ndarray:
    """Lays [count, height, width, channels] out in rows, on white."""
    count, height, width, channels = tiles.shape
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    padding = ((0, rows * columns - count), (0, gap), (0, gap), (0, 0))
    grid = np.pad(tiles, padding, constant_values=255)
    grid = grid.reshape(rows, columns, height + gap, width + gap, channels).swapaxes(1, 2)
    return grid.reshape(rows * (height + gap), -1, channels)[:-gap, :-gap]


def filter_sheet(filters: np.ndarray, columns: int = 16) -> np.ndarray:
    """Each filter of [count, height, width, channels] at its own full contrast; zero is grey."""
    if filters.shape[-1] != 3:
        filters = filters.mean(axis=-1, keepdims=True)
    largest = np.abs(filters).max(axis=(1, 2, 3), keepdims=True).clip(1e-12)
    zoom = max(48 // max(filters.shape[1:3]), 1)
    tiles = (127.5 + 127.5 * filters / largest).repeat(zoom, axis=1).repeat(zoom, axis=2)
    return tiled(tiles, columns, gap=3)
