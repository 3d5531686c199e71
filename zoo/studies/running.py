"""`zoo.study`: from a name and settings to a folder of results."""

import dataclasses
import importlib
import json
import os
from pathlib import Path
from typing import Any, Literal

from zoo import recipes
from zoo.api.compilation import remember_compilations
from zoo.errors import unknown
from zoo.files import check_outputs
from zoo.reports.findings import REPORT, RESULTS, Findings, write_findings
from zoo.studies.catalog import STUDIES
from zoo.studies.workspace import Workspace

SCALES = ("quick", "full")


def study(
    name: str,
    output: str | os.PathLike[str] | None = None,
    *,
    scale: Literal["quick", "full"] = "quick",
    set: recipes.Settings = (),
) -> dict[str, Any]:
    """Runs a study into the folder `output` and returns what its results.json holds."""
    folder, _ = run_study(name, output, scale, set)
    return json.loads((folder / RESULTS).read_text(encoding="utf-8"))


def settings_of(name: str, scale: str, changes: recipes.Settings) -> tuple[Any, list[str]]:
    """A study's settings, and those of them that the quick scale has reduced, in words."""
    if name not in STUDIES:
        raise unknown("study", name, STUDIES)
    if scale not in SCALES:
        raise unknown("scale", scale, SCALES)
    module = importlib.import_module(f"zoo.studies.{name}")
    quick = getattr(module, "QUICK", {}) if scale == "quick" else {}
    table = recipes.merged(quick, recipes.from_settings(changes))
    settings = recipes.validated(module.Settings, table)
    used, full = (dict(recipes.flattened(x.model_dump())) for x in (settings, module.Settings()))
    return settings, [
        f"{key} = {used.get(key)}, not {full.get(key)}"
        for key, _ in recipes.flattened(quick)
        if used.get(key) != full.get(key)
    ]


def run_study(
    name: str, output: str | os.PathLike[str] | None, scale: str, changes: recipes.Settings
) -> tuple[Path, Findings]:
    settings, reductions = settings_of(name, scale, changes)
    folder = Path(output or Path("studies") / name).expanduser()
    check_outputs([folder / RESULTS, folder / REPORT], [])
    remember_compilations()
    findings = importlib.import_module(f"zoo.studies.{name}").run(settings, Workspace(folder))
    record = {
        "study": name,
        "scale": scale,
        "reduced": bool(reductions),
        "settings": settings.model_dump(mode="json"),
    }
    reduced = (
        f"This is a reduced run: {'; '.join(reductions)}. --scale=full runs the whole protocol. "
    )
    notice = ((reduced if reductions else "") + findings.notice).strip()
    findings = dataclasses.replace(findings, results=record | findings.results, notice=notice)
    write_findings(folder, findings)
    return folder, findings
