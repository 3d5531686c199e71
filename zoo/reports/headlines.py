"""The harness's scores in words, for a terminal or a page."""

from typing import Any


def set_size_rows(metrics: dict[str, Any]) -> list[list[str]]:
    """A header and a row a set size, with 95% intervals. Other data than search gives none."""
    names = {
        "accuracy": "accuracy",
        "hits": "hits",
        "false_alarms": "false alarms",
        "d_prime": "d'",
    }

    def cell(scores: dict[str, Any], name: str) -> str:
        form = "{:.2f} ({:.2f} to {:.2f})" if name == "d_prime" else "{:.1%} ({:.1%} to {:.1%})"
        return form.format(scores[name], *scores[f"{name}_ci95"]) if name in scores else ""

    rows = [
        [size, str(scores["examples"]), *(cell(scores, name) for name in names)]
        for size, scores in metrics.get("by_set_size", {}).items()
    ]
    return rows and [["set size", "displays", *names.values()], *rows]


def noise_rows(metrics: dict[str, Any]) -> list[list[str]]:
    """A header and a row a noise level, if there are any."""
    rows = [[level, headline(scores)] for level, scores in metrics.get("by_noise", {}).items()]
    return rows and [["noise", "score"], *rows]


def headline(metrics: dict[str, Any]) -> str:
    """A result of the harness in one line."""
    level = next(iter(metrics.get("by_noise", ())), "0")
    if level != "0":
        return f"{headline(metrics['by_noise'][level])} under noise of {level}"
    if "accuracy" not in metrics:
        recalls = [
            f"{direction.replace('_', ' ')} "
            + " / ".join(f"{metrics[f'{direction}_recall@{k}']:.3f}" for k in (1, 5, 10))
            for direction in ("image_to_text", "text_to_image")
        ]
        return f"recall@1/5/10: {', '.join(recalls)} ({metrics['examples']} images)"
    low, high = metrics["accuracy_ci95"]
    from zoo.evaluation.classification import has_unequal_classes  # `--help` needs no NumPy.

    correct = round(metrics["accuracy"] * metrics["examples"])
    # The four rows of a truth table are all that there are, and no sample.
    interval = f", 95% interval {low:.2%} to {high:.2%}" if metrics["examples"] > 4 else ""
    line = f"accuracy {metrics['accuracy']:.2%} ({correct} of {metrics['examples']}{interval})"
    if interval and has_unequal_classes(metrics):
        return f"{line}; balanced accuracy {metrics['balanced_accuracy']:.2%}"
    return line
