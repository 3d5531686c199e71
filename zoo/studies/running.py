"""`zoo.study`: from a name and settings to a folder of results."""

import dataclasses
import importlib
from pathlib import Path
from typing import Any, Literal

from zoo import recipes
from zoo.api.compilation import remember_compilations
from zoo.errors import unknown
from zoo.files import PathLike, guarded
from zoo.layers import matmul_precision
from zoo.reports.findings import (
    Findings,
    checked_folder,
    read_results,
    write_findings,
)
from zoo.studies.catalog import STUDIES
from zoo.studies.workspace import Workspace

SCALES = {
    "quick": "This is a reduced run: {}. --scale=full runs the whole protocol.",
    "full": "This run departs from the whole protocol: {}.",
}


def study(
    name: str,
    output: PathLike | None = None,
    *,
    scale: Literal["quick", "full"] = "quick",
    set: recipes.Settings = (),
) -> dict[str, Any]:
    """Runs a study into the folder `output` and returns what its results.json holds."""
    folder, _ = run_study(name, output, scale, set)
    return read_results(folder)


def settings_of(name: str, scale: str, changes: recipes.Settings) -> tuple[Any, list[str]]:
    """A study's settings, and how they depart from the protocol in size, in words."""
    if name not in STUDIES:
        raise unknown("study", name, STUDIES)
    if scale not in SCALES:
        raise unknown("scale", scale, SCALES)
    module = importlib.import_module(f"zoo.studies.{name}")
    quick = getattr(module, "QUICK", {})
    table = recipes.merged(quick if scale == "quick" else {}, recipes.from_settings(changes))
    settings = recipes.validated(module.Settings, table)
    used, full = (dict(recipes.flattened(x.model_dump())) for x in (settings, module.Settings()))
    return settings, [
        f"{key} = {used.get(key)}" + ("" if full.get(key) is None else f", not {full[key]}")
        for key, _ in recipes.flattened(quick)
        if used.get(key) != full.get(key)
    ]


@guarded
def run_study(
    name: str, output: PathLike | None, scale: str, changes: recipes.Settings
) -> tuple[Path, Findings]:
    settings, departures = settings_of(name, scale, changes)
    folder = checked_folder(output or Path("studies") / name, lambda old: old.get("study") == name)
    remember_compilations()
    findings = importlib.import_module(f"zoo.studies.{name}").run(settings, Workspace(folder))
    record: dict[str, Any] = {
        "study": name,
        "scale": scale,
        "reduced": bool(departures) and scale == "quick",
        "matmul_precision": matmul_precision(),
        "settings": settings.model_dump(mode="json"),
    }
    warning = SCALES[scale].format("; ".join(departures)) if departures else ""
    notice = f"{warning} {findings.notice}".strip()
    findings = dataclasses.replace(findings, results=record | findings.results, notice=notice)
    write_findings(folder, findings)
    return folder, findings
