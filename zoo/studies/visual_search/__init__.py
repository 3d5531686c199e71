"""Does a convolutional network's search get worse with set size, as people's does?"""

import functools
from typing import Any

from zoo.config import DataConfig
from zoo.data.dataset import Dataset
from zoo.data.sources import open_dataset
from zoo.errors import get_logger
from zoo.reports.findings import Findings
from zoo.studies.visual_search import heads, report
from zoo.studies.visual_search.features import Backbone
from zoo.studies.visual_search.settings import QUICK, Condition, Settings, conditions
from zoo.studies.workspace import Workspace

__all__ = ["QUICK", "Settings", "run"]

log = get_logger(__name__)


def run(settings: Settings, workspace: Workspace) -> Findings:
    design = conditions(settings)
    # Every request is checked before hours are spent on the first.
    datasets = [
        open_dataset(f"search:{each.stimulus}", DataConfig(search=each.displays)) for each in design
    ]
    backbone = Backbone(settings.backbone, settings.image_size, settings.layer)
    outcomes = [
        report.Outcome(each, displays, _replicates(each, displays, backbone, settings, workspace))
        for each, displays in zip(design, datasets, strict=True)
    ]
    return report.findings(outcomes, settings, backbone.layer)


def _replicates(
    condition: Condition,
    displays: Dataset,
    backbone: Backbone,
    settings: Settings,
    workspace: Workspace,
) -> list[dict[str, Any]]:
    @functools.cache
    def inputs() -> heads.Inputs:
        return heads.as_inputs(displays, backbone.features(displays, workspace))

    def train(seed: int) -> dict[str, Any]:
        number = seed - settings.seed + 1
        log.info("%s, %s: replicate %d", condition.experiment, condition.stimulus, number)
        return heads.train_head(inputs(), condition, settings, seed)

    data = [backbone.identity, displays.fingerprint, settings.centred, settings.feature_length]
    head = [settings.hidden, condition.rate, condition.epochs, condition.patience]
    return [
        workspace.remember("replicate", [data, head, seed], functools.partial(train, seed))
        for seed in range(settings.seed, settings.seed + settings.replicates)
    ]
