"""Benchmark results, from one machine or several, as a table and as a plot."""

import json
from collections.abc import Sequence
from typing import Any

from zoo.errors import ZooError
from zoo.files import PathLike, check_output, input_path, replacing
from zoo.reports.tables import aligned

Row = dict[str, Any]
PLOT_ENDINGS = (".png", ".svg", ".pdf", ".eps", ".ps", ".jpg", ".jpeg", ".tif", ".tiff", ".webp")
SETTING = ("model", "mode", "batch_size", "precision", "devices")


def read_results(paths: Sequence[str]) -> list[Row]:
    """The rows of several result files. Each row's `source` tells the files apart."""
    rows = []
    for path in paths:
        content = input_path(path).read_bytes()
        try:
            for row in json.loads(content):
                needed = {key: row[key] for key in (*SETTING, "step_ms", "error")}
                rows.append(row | needed | {"source": f"{path}: {row['device']}"})
        except (ValueError, KeyError, TypeError) as error:
            raise ZooError(f"{path} is not a result of `zoo benchmark --output`: {error}") from None
    return rows


def table(rows: list[Row]) -> str:
    """Rows read from files also show their speed against the first with the same setting."""
    compared = any("source" in row for row in rows)
    figures = ["ms/step", "spread", "examples/s", "compile s", "GFLOP", "of peak", "MiB"]
    lines = [[*SETTING, *figures, *(["speed", "source"] if compared else []), ""]]
    first: dict[tuple[Any, ...], float] = {}
    for row in rows:
        setting = tuple(row[key] for key in SETTING)
        if row["error"]:
            cells = ["-"] * (len(figures) + compared)
        else:
            cells = [
                f"{row['step_ms']:.4g}",
                f"{row['step_ms_min']:.3g}-{row['step_ms_max']:.3g}",
                f"{row['examples_per_second']:,.0f}",
                f"{row['compile_seconds']:.1f}",
                f"{row['flops_per_step'] / 1e9:.3g}",
                f"{row['share_of_peak']:.0%}",
                f"{row['peak_memory_bytes'] / 2**20:,.0f}",
            ]
            if compared:
                cells.append(f"{first.setdefault(setting, row['step_ms']) / row['step_ms']:.2f}x")
        lines.append([*setting, *cells, *([row["source"]] if compared else []), row["error"] or ""])
    return aligned(lines)


def write_plot(path: PathLike, rows: list[Row]) -> None:
    """Examples a second against batch size, a line for each other setting."""
    from zoo.reports.figures import literal, new_figure, save_figure

    lines: dict[str, list[tuple[int, float]]] = {}
    for row in rows:
        if not row["error"]:
            where = row.get("source", row["device"])
            name = f"{row['model']} {row['mode']} {row['precision']}, {row['devices']} x {where}"
            lines.setdefault(name, []).append((row["batch_size"], row["examples_per_second"]))
    if not lines:
        raise ZooError(f"No row has a timing, so there is nothing to plot in {path}.")
    figure = new_figure(8, 4.5 + 0.22 * len(lines), layout="constrained")
    axes = figure.subplots()
    for name, points in lines.items():
        axes.loglog(*zip(*sorted(points), strict=True), marker="o", label=literal(name))
    sizes = sorted({size for points in lines.values() for size, _ in points})
    axes.set_xticks(sizes, map(str, sizes))
    axes.set_xticks([], minor=True)
    axes.set(xlabel="batch size", ylabel="examples a second")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", frameon=False)
    ending = check_output(path, *PLOT_ENDINGS)
    with replacing(path) as draft:
        save_figure(figure, draft, format=ending[1:], dpi=120)
