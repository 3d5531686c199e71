"""`zoo.probe`: a linear probe for each layer of each checkpoint."""

import os
from collections.abc import Sequence
from typing import Any

from zoo import recipes
from zoo.api.network import Network, as_network
from zoo.config import ProbingConfig
from zoo.data.sources import Spec
from zoo.errors import ZooError
from zoo.evaluation.harness import choose_task
from zoo.evaluation.splits import NetworkData
from zoo.files import TABLE_ENDINGS, PathLike, check_output, guarded
from zoo.interpret.activations import Layers, chosen_layers
from zoo.interpret.probing import fit_probes
from zoo.models.calling import Pooling
from zoo.reports.tables import write_csv

Checkpoint = Network | PathLike


@guarded
def probe(
    checkpoints: Checkpoint | Sequence[Checkpoint],
    layers: Layers = None,
    dataset: Spec | None = None,
    *,
    shots: int | None = None,
    pool: Pooling | None = None,
    seed: int | None = None,
    output: PathLike | None = None,
    split: str | None = None,
    limit: int | None = None,
    data_dir: PathLike | None = None,
    set: recipes.Settings = (),
) -> list[dict[str, Any]]:
    """A row for each checkpoint and layer, by default every layer. `output` is a .csv or .tsv file.

    Each probe learns from the same `shots` examples a class, and is scored on held-out data.
    """
    flags = recipes.from_settings({"probe.shots": shots, "probe.seed": seed, "limit": limit})
    asked = recipes.merged(flags, recipes.from_settings(set))
    config = recipes.validated(ProbingConfig, asked)
    recipes.refuse_unused(config, ProbingConfig(), {"probe.layer": layers and "`layers` is given"})
    check_output(output, *TABLE_ENDINGS)
    several = [checkpoints] if isinstance(checkpoints, Network | str | os.PathLike) else checkpoints
    rows, opened_for = [], None
    for network in map(as_network, several):
        description, harness = network.description, network.harness()
        names = chosen_layers(harness, layers or config.probe.layer)
        if opened_for != (
            run := (description.recipe, description.data_fingerprint, description.source_checksum)
        ):
            settings = asked.get("data", {})
            opened = NetworkData(network.weights, dataset, settings, data_dir, split, probing=True)
            if not opened.dataset.doubt:
                choose_task("probe", False, opened.dataset.select(opened.held_out_split))
            scored, opened_for = opened.scored(config.limit), run
            training = opened.shots(config.probe, scored)
        probes = fit_probes(harness, training, opened.dataset.classes or (), names, pool)
        for layer, scores in probes.scores(scored.examples).items():
            found = scores.metrics
            rows.append(
                {"checkpoint": network.name, "step": description.step, "layer": layer}
                | {key: found[key] for key in ("accuracy", "loss", "examples", "probe_examples")}
                | dict(zip(("accuracy_low", "accuracy_high"), found["accuracy_ci95"], strict=True))
                | {"split": scored.split, "left_out": scored.left_out}
            )
    if not rows:
        raise ZooError("The list of checkpoints is empty.")
    if output is not None:
        write_csv(output, [*rows[0]], ([*row.values()] for row in rows))
    return rows
