"""`zoo.neuron`: one unit over its whole range, as a page."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from zoo import recipes
from zoo.api.choosing import open_examples
from zoo.api.network import Network, as_network
from zoo.api.visualize import Facets, optimized, unused_optimization
from zoo.api.word_cache import word_embeddings
from zoo.config import DataConfig, Section
from zoo.data.dataset import Examples
from zoo.data.templates import Templates
from zoo.errors import ZooError, get_logger, listed
from zoo.files import PathLike, check_output, guarded, local_path
from zoo.interpret import wording
from zoo.interpret.activations import before_nonlinearity, row_shapes, shape_of
from zoo.interpret.objectives import Objective, Targets
from zoo.interpret.optimizing import Optimization
from zoo.interpret.spectrum import Spectrum, unit_values
from zoo.interpret.units import one_hot, unit_numbers
from zoo.layers import matmul_precision
from zoo.models.calling import Pooling
from zoo.reports import sheets
from zoo.reports.findings import REPORT, checked_folder, read_results, write_findings
from zoo.reports.neuron_page import Labelling, Profile, findings_of

log = get_logger(__name__)

USUAL_LABELLER = "clip_vit_b32.openai"
LINEARIZED_AT = 16  # Examples, evenly spaced in rank.


class Settings(Section):
    buckets: Annotated[int, Field(ge=2, le=40)] = 12
    per_bucket: PositiveInt = 30
    vocabulary: PositiveInt = 5000
    written: NonNegativeInt = 128
    seed: NonNegativeInt = 0
    visualize: Optimization = Field(default_factory=Optimization)
    data: DataConfig = Field(default_factory=DataConfig)


@guarded
def neuron(
    checkpoint: Network | PathLike | None = None,
    layer: str | None = None,
    unit: int | None = None,
    dataset: Any = None,
    *,
    output: PathLike | None = None,
    pool: Pooling = "mean",
    categories: wording.Words | None = None,
    labeller: Network | PathLike | None = None,
    templates: Templates | None = None,
    sheet: PathLike | None = None,
    labels: PathLike | None = None,
    words: wording.Words | None = None,
    steps: int | None = None,
    variations: int | None = None,
    facet: Facets = (),
    seed: int | None = None,
    split: str | None = None,
    limit: int | None = None,
    data_dir: PathLike | None = None,
    skip_unreadable: bool = False,
    set: recipes.Settings = (),
) -> dict[str, Any]:
    """Writes the page into the folder `output`, and returns what its results.json holds.

    Keywords are the command's flags. The unit is read before its nonlinearity, if it has one.
    """
    passed_on = {"steps": steps or None, "variations": variations, "seed": seed}
    flags = {"seed": seed} | {f"visualize.{name}": value for name, value in passed_on.items()}
    asked = recipes.merged(recipes.from_settings(flags), recipes.from_settings(set))
    settings = recipes.validated(Settings, asked)
    network = as_network(checkpoint)
    harness, reading = network.harness(), network.description.preprocessing
    layer, unit = _named_unit(network, layer, unit)
    row_shapes(harness, [layer], pool)
    folder = checked_folder(
        output or Path("neurons") / f"{layer}-{unit}", lambda old: "unit" in old
    )
    sheet_folder = None if sheet is None else local_path(sheet)
    if sheet_folder:
        check_output(sheet_folder / sheets.TABLE)
        check_output(sheet_folder / sheets.PAGE)
        sheets.refuse_to_replace(sheet_folder)
    if not reading.takes_pixels and any([sheet, categories, words, facet]):
        raise ZooError(
            "--sheet, --categories, --words and --facet are for images, and the model takes "
            f"{reading.describe()}."
        )
    _refuse_unused(network, settings, words, facet, optimizing=reading.takes_pixels and steps != 0)
    judge = _judge(network, categories, labeller, templates, labels)
    candidates = [] if words is None else wording.read_words(words)
    data_settings = {"data": asked.get("data", {})}
    examples, classes, name = open_examples(
        network, dataset, split, limit, data_dir, skip_unreadable, data_settings
    )
    subject, labelling = f"the {pool} of unit {unit} of {layer}", None
    if labels is not None:
        given = sheets.read_sheet(local_path(labels), examples, subject)
        labelling = Labelling("sheet", Path(labels).name, given)

    spectrum = Spectrum(unit_values(harness, examples, layer, unit, pool), settings.buckets)
    sample = spectrum.sample(settings.per_bucket, settings.seed)
    if judge:
        labelling = judge(examples, sample)
    elif labelling is None and classes and examples.labels is not None:
        labelling = Labelling(
            "dataset", name, {row: classes[examples.labels[row]] for row in sample}
        )
    made = None
    if reading.takes_pixels and steps != 0:
        signs = np.array([-1, 1], np.float32)
        targets = Targets(one_hot([unit, unit], shape_of(harness, layer)[-1]), signs)
        objective, names = Objective.at(harness, layer, pool), ["minimised", "maximised"]
        made = optimized(
            network, objective, targets, names, settings.visualize, facet, lambda: examples
        )
    by_rank = np.argsort(spectrum.values, kind="stable")
    typical = examples.take(by_rank[np.linspace(0, len(by_rank) - 1, LINEARIZED_AT, dtype=int)])
    texts = _texts(network, layer, unit, pool, typical, candidates, settings)

    about = {"checkpoint": network.name, "layer": layer, "unit": unit, "dataset": name}
    about["matmul_precision"] = matmul_precision()
    about["pool"] = pool if len(shape_of(harness, layer)) > 1 else None
    profile = Profile(about, examples, classes, reading, spectrum, labelling, made, *texts)
    findings = findings_of(profile)
    write_findings(folder, findings)
    if sheet_folder:
        sheets.write_sheet(sheet_folder, examples, sample, reading, subject)
        log.info(
            "Fill in %s, then run this again with --labels for --sheet.",
            sheet_folder / sheets.TABLE,
        )
    return read_results(folder) | {"summary": findings.lead, "report": str(folder / REPORT)}


def _refuse_unused(
    network: Network, settings: Settings, words: Any, facet: Facets, optimizing: bool
) -> None:
    idle = not optimizing and "no image is optimised"
    unused = unused_optimization(settings.visualize, facet, idle)
    reasons = {f"visualize.{key}": reason for key, reason in unused.items()}
    if settings.visualize.seed == settings.seed:  # --seed sets both.
        reasons.pop("visualize.seed", None)
    if words is not None or not _reads_text(network):
        reasons["vocabulary"] = "no words are taken from a tokenizer"
    if words is None and not _reads_text(network):
        reasons["written"] = "there are no --words to write"
    recipes.refuse_unused(settings, Settings(), reasons)
    if idle:
        recipes.refuse_flags(idle, facet=facet)


def _named_unit(network: Network, layer: str | None, unit: int | None) -> tuple[str, int]:
    if layer is None:
        raise ZooError(f"Name a --layer of: {listed(network.layers, 40)}.")
    count = shape_of(network.harness(), layer)[-1]
    chosen, *more = unit_numbers([] if unit is None else unit, count, layer)
    if more:
        raise ZooError("A page is for one unit. `zoo visualize` takes several.")
    return before_nonlinearity(network.harness(), layer), chosen


def _judge(
    network: Network,
    categories: wording.Words | None,
    labeller: Network | PathLike | None,
    templates: Templates | None,
    labels: PathLike | None,
) -> Callable[[Examples, np.ndarray], Labelling] | None:
    """What labels some rows zero-shot, if that is asked for."""
    if categories is None:
        if labeller or templates:
            raise ZooError("--labeller and --templates need --categories, as in cat,dog,other.")
        return None
    if labels is not None:
        raise ZooError("Give --categories for a model to label, or a sheet's --labels, not both.")
    if len(names := wording.read_words(categories)) < 2:
        raise ZooError("Give two or more --categories to choose from, as in cat,dog,other.")
    reader = as_network(labeller or (network if _reads_text(network) else USUAL_LABELLER))
    if not _reads_text(reader):
        raise ZooError(f"{reader.name} reads no text. A --labeller is such as {USUAL_LABELLER}.")
    prompts = reader.templates(templates)

    def judge(examples: Examples, rows: np.ndarray) -> Labelling:
        guesses = reader.predict(examples.take(rows), names, prompts).argmax(axis=1)
        chosen = {row: names[guess] for row, guess in zip(rows, guesses, strict=True)}
        return Labelling("model", reader.name, chosen)

    return judge


def _reads_text(network: Network) -> bool:
    return network.description.tokenizer is not None


def _texts(
    network: Network,
    layer: str,
    unit: int,
    pool: Pooling,
    typical: Examples,
    candidates: list[str],
    settings: Settings,
) -> list[dict[str, float]]:
    """The scores of words and of phrases, and the activations of written words."""
    harness, reading = network.harness(), network.description.preprocessing
    words, phrases, written = {}, {}, {}
    if harness.tokenizer:
        candidates = candidates or wording.vocabulary(harness.tokenizer, settings.vocabulary)
        # After the nonlinearity, since most examples leave a selective unit shut.
        direction = wording.embedding_direction(harness, typical, layer.removesuffix(".pre"), unit)
        words = wording.text_scores(direction, candidates, word_embeddings(harness, candidates))
        phrases = wording.climb(harness, direction, words)
    shown = wording.shortlist(list(words) or candidates, settings.written)
    if shown and reading.takes_pixels:
        values = unit_values(harness, wording.written(shown, reading.shape), layer, unit, pool)
        written = wording.best_first(dict(zip(shown, values.tolist(), strict=True)))
    return [words, phrases, written]
