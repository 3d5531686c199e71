"""Shows what the zoo has: models, weights, datasets, configs or studies; by default, all.

Example: zoo list models
"""

from absl import flags

from zoo import recipes
from zoo.checkpoints.catalog import PUBLISHED
from zoo.data.catalog import DATASETS
from zoo.errors import unknown
from zoo.models import registry
from zoo.reports.tables import aligned
from zoo.studies.catalog import STUDIES

TAKES_OPERANDS = True


def _models() -> list[list[str]]:
    rows = [["model", "published weights", "what it is"]]
    for name, entry in registry.entries().items():
        weights = [tag for tag, each in PUBLISHED.items() if each.model == name]
        rows.append([name, ", ".join(weights), entry.summary])
    return rows


def _weights() -> list[list[str]]:
    rows = [[name, each.licence, each.source] for name, each in PUBLISHED.items()]
    return [["weights", "licence", "source"], *rows]


def _datasets() -> list[list[str]]:
    return [
        ["dataset", "what it is"],
        *([name, entry.summary] for name, entry in DATASETS.items()),
        ["tfds:NAME", "any image dataset of tensorflow-datasets"],
        ["PATH", "a folder of images, a .csv or .tsv table, or an .npz file"],
    ]


def _configs() -> list[list[str]]:
    files = recipes.builtin_files().items()
    rows = [[name, path.read_text("utf-8").splitlines()[0].lstrip("# ")] for name, path in files]
    return [["config", "what it is"], *rows]


def _studies() -> list[list[str]]:
    return [["study", "what it shows"], *map(list, STUDIES.items())]


KINDS = {
    "models": _models,
    "weights": _weights,
    "datasets": _datasets,
    "configs": _configs,
    "studies": _studies,
}


def define_flags(values: flags.FlagValues) -> None:
    pass


def run(operands: list[str]) -> None:
    for kind in operands:
        if kind not in KINDS:
            raise unknown("list", kind, KINDS)
    print("\n\n".join(aligned(KINDS[kind]()) for kind in operands or KINDS))
