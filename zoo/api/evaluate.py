"""`zoo.evaluate`: chooses the examples and the task, and scores them through the harness."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from zoo import recipes
from zoo.api.network import Network, as_network
from zoo.config import EvaluationConfig, Precision
from zoo.data.dataset import Examples
from zoo.data.inputs import naming_all_unreadable
from zoo.data.noise import under_noise
from zoo.data.sources import Spec
from zoo.data.templates import Templates
from zoo.errors import ZooError, get_logger, listed, unknown
from zoo.evaluation.harness import TASKS, Scores, choose_task
from zoo.evaluation.splits import NetworkData
from zoo.files import TABLE_ENDINGS, PathLike, check_output, guarded
from zoo.interpret.probing import fit_probes, usual_layer
from zoo.layers import matmul_precision
from zoo.reports import page, tables
from zoo.reports.scores import score_context

log = get_logger(__name__)


@guarded
def evaluate(
    checkpoint: Network | PathLike | None = None,
    dataset: Spec | None = None,
    *,
    split: str | None = None,
    batch_size: int | None = None,
    limit: int | None = None,
    precision: Precision | None = None,
    data_dir: PathLike | None = None,
    task: str | None = None,
    templates: Templates | None = None,
    noise: float | Sequence[float] | None = None,
    skip_unreadable: bool = False,
    predictions: PathLike | None = None,
    report: PathLike | None = None,
    output: PathLike | None = None,
    set: recipes.Settings = (),
) -> dict[str, Any]:
    """Scores a network, by default on its own held-out data. Keywords are the command's flags."""
    flags = {"batch_size": batch_size, "limit": limit, "precision": precision, "noise": noise}
    flags["data.skip_unreadable"] = skip_unreadable or None
    asked = recipes.merged(recipes.from_settings(flags), recipes.from_settings(set))
    config = recipes.validated(EvaluationConfig, asked)
    if task is not None and task not in TASKS:
        raise unknown("task", task, TASKS)
    reasons = {
        "probe": task != "probe" and "the task is not probe",
        "noise_seed": not config.noise and "no --noise is asked for",
    }
    recipes.refuse_unused(config, EvaluationConfig(), reasons)
    check_output(predictions, *TABLE_ENDINGS)
    check_output(report, ".html", ".htm")
    check_output(output, ".json")
    network, settings = as_network(checkpoint), asked.get("data", {})
    if settings.pop("image_size", None):
        network = network.resized(config.data.image_size or 0)
    opened = NetworkData(network.weights, dataset, settings, data_dir, split, task == "probe")
    data, dual = opened.dataset, network.description.tokenizer is not None
    if not data.doubt:
        task = choose_task(task, dual, data.select(opened.held_out_split))
    examples, split, left_out = chosen = opened.scored(config.limit, by_class=task != "retrieval")

    options = {"batch_size": config.batch_size, "keep_logits": predictions is not None}
    harness = network.harness(config.precision, **options)
    if predictions and task == "retrieval":
        raise ZooError("--predictions needs labelled data; retrieval has no class to guess.")
    if templates and task != "zero_shot":
        raise ZooError(f"--templates is for zero-shot classification, and the task is {task}.")
    classes, probes = data.classes or (), None
    if task == "probe":
        layer = config.probe.layer or usual_layer(harness)
        probes = fit_probes(harness, opened.shots(config.probe, chosen), classes, [layer])

    def score(shown: Examples) -> Scores:
        if probes:
            return probes.scores(shown)[layer]
        return harness.score(str(task), shown, classes, network.templates(templates))

    reading = network.description.preprocessing
    shown: Mapping[Any, Examples] = under_noise(examples, config.noise, config.noise_seed, reading)
    shown = shown or {None: examples}
    with naming_all_unreadable(examples):
        by_noise = {level: score(each) for level, each in shown.items()}
    first = next(iter(shown))
    scores = by_noise[first]
    if config.noise:
        breakdown = {f"{level:.12g}": each.metrics for level, each in by_noise.items()}
        scores = scores._replace(metrics=scores.metrics | {"by_noise": breakdown})

    origin = {"checkpoint": network.name, "step": network.description.step, "dataset": data.name}
    result = {**origin, "split": split, "task": task, **scores.metrics, "skipped": [*data.skipped]}
    products = matmul_precision() if config.precision == "float32" else config.precision
    result |= {"left_out": left_out, "matmul_precision": products}
    if strangers := scores.metrics.get("unknown_classes"):
        log.warning(
            "The model never saw these classes, so their %d examples count as wrong: %s.",
            sum(strangers.values()),
            listed(strangers),
        )
    if predictions:
        guesses = {level: each.guesses for level, each in by_noise.items() if each.guesses}
        tables.write_predictions(predictions, guesses, examples.identifying_columns())
    if report:
        context = score_context(split, shown[first], scores, reading)
        title = f"{network.name} on {Path(data.name).name}"
        page.write_page(report, "scores.html", title=title, **context)
    if output:
        tables.write_json(output, result)
    return result
