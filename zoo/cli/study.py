"""Reruns a published experiment into a folder: results.json, CSV tables and report.html.
`zoo list studies` names them, and `zoo study NAME --settings` shows what --set can change.

Example: zoo study stroop --output=studies/stroop
"""

from absl import flags

from zoo import recipes
from zoo.cli import shared_flags
from zoo.errors import ZooError, listed
from zoo.reports.tables import aligned
from zoo.studies.catalog import STUDIES

TAKES_OPERANDS = True


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("output", None, "the folder to write; by default studies/NAME", values)
    flags.DEFINE_string("scale", "quick", "quick, for minutes, or full, the whole protocol", values)
    shared_flags.settings(values, "seed=1")
    flags.DEFINE_bool("settings", False, "show the study's settings and stop", values)


def run(
    operands: list[str], output: str | None, scale: str, set: list[str], settings: bool
) -> None:
    if len(operands) != 1:
        raise ZooError(f"Name one study, as in `zoo study xor`: {listed(STUDIES, 40)}.")
    from zoo.reports.findings import REPORT
    from zoo.studies.running import run_study, settings_of

    if settings:
        recipes.refuse_flags("--settings only shows the settings", output=output)
        chosen = settings_of(operands[0], scale, set)[0].model_dump(mode="json")
        print(aligned(recipes.flattened(chosen)))
        return
    folder, findings = run_study(operands[0], output, scale, set)
    print(*filter(None, [findings.notice, findings.lead, f"Report: {folder / REPORT}"]), sep="\n")
