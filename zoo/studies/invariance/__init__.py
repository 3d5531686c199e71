"""Can an architecture do what more data does? Transformers, capsules and a moving fovea against
a plain CNN, on search displays and on shifted and cluttered digits."""

from zoo.errors import ZooError
from zoo.models import registry
from zoo.reports.findings import Chapter, Findings
from zoo.studies.invariance import report
from zoo.studies.invariance.measuring import Outcome, measure
from zoo.studies.invariance.settings import QUICK, Settings
from zoo.studies.invariance.tasks import make_task
from zoo.studies.workspace import Workspace

__all__ = ["QUICK", "Settings", "run"]


def run(settings: Settings, workspace: Workspace) -> Findings:
    for model in settings.rivals:
        if registry.lookup(model).dual:
            raise ZooError(f"rivals must be classifiers, and {model} is a dual encoder.")
    # All of them first, so that a bad setting is refused before any training.
    tasks = {name: make_task(name, settings, settings.seed) for name in settings.tasks}
    outcomes = {}
    for name, task in tasks.items():
        replicates = [measure(task, settings.seed, workspace)]
        for seed in range(settings.seed + 1, settings.seed + settings.replicates):
            replicates.append(measure(make_task(name, settings, seed), seed, workspace))
        outcomes[name] = Outcome(task, replicates)

    results = {name: outcome.results() for name, outcome in outcomes.items()}
    lead = " ".join(report.conclusion(outcomes[name], results[name]) for name in outcomes)
    lead += " Each network was trained only once." * (settings.replicates == 1)
    chapters = [report.chapter(name, outcomes[name], results[name]) for name in outcomes]
    title = "Can an architecture do what more data does?"
    return Findings(
        title, lead, {"tasks": results}, [Chapter("The question", report.METHOD), *chapters]
    )
