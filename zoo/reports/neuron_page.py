"""The page of one unit, from what was measured of it."""

import dataclasses
import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from zoo.data.dataset import Examples
from zoo.data.lettering import drawn
from zoo.data.preprocessing import Preprocessing
from zoo.interpret.spectrum import Shares, Spectrum
from zoo.reports.figures import literal, panels
from zoo.reports.findings import Chapter, Findings, Gallery, Plot, Table
from zoo.reports.stimuli import Stimuli

if TYPE_CHECKING:
    from matplotlib.figure import Figure

IN_A_ROW = 8
MOST_COLOURS = 10
SHOWN_TEXTS = 10
SOURCES = {
    "dataset": "The categories are the dataset's labels.",
    "model": "The categories are model-labelled: {} chose among them zero-shot, and may be wrong.",
    "sheet": "The categories come from the sheet {}, which shows no activations.",
}


class Labelling(NamedTuple):
    source: str  # A key of SOURCES.
    by: str
    categories: dict[int, str]  # By row.


@dataclasses.dataclass(frozen=True)
class Profile:
    about: dict[str, Any]  # The checkpoint, layer, unit, pool and dataset.
    examples: Examples
    classes: Sequence[str] | None
    reading: Preprocessing
    spectrum: Spectrum
    labelling: Labelling | None
    optimized: Stimuli | None
    words: dict[str, float]  # These three are best first, and may be empty.
    phrases: dict[str, float]
    written: dict[str, float]

    def describe(self, row: int) -> dict[str, Any]:
        examples, labels = self.examples, self.examples.labels
        named = {"file": examples.names[row]} if examples.names else {"index": examples.rows[row]}
        label = {"label": self.classes[labels[row]]} if self.classes and labels is not None else {}
        value = {"activation": self.spectrum.values[row], "deviations": self.spectrum.scores[row]}
        return named | label | value


def findings_of(profile: Profile) -> Findings:
    about, spectrum, labelling = profile.about, profile.spectrum, profile.labelling
    bands = spectrum.bands(IN_A_ROW)
    shares = spectrum.shares(labelling.categories) if labelling else None
    chapters = [
        _optimized(profile),
        _examples(profile, bands),
        _range(profile, shares),
        _texts(profile),
        _written(profile),
    ]
    return Findings(
        title=f"Unit {about['unit']} of {about['layer']} in {Path(about['checkpoint']).name}",
        lead=_lead(profile, shares),
        results=about | _results(profile, bands, shares),
        chapters=[chapter for chapter in chapters if chapter],
    )


def _results(
    profile: Profile, bands: dict[str, np.ndarray], shares: Shares | None
) -> dict[str, Any]:
    spectrum, made, labelling = profile.spectrum, profile.optimized, profile.labelling
    results: dict[str, Any] = {
        "examples": len(spectrum.values),
        "lowest": spectrum.values.min(),
        "highest": spectrum.values.max(),
        "mean": spectrum.values.mean(),
        "standard_deviation": spectrum.deviation,
        "bands": {name: list(map(profile.describe, rows)) for name, rows in bands.items()},
        "bucket_edges": spectrum.edges,
        "bucket_examples": np.bincount(spectrum.buckets, minlength=spectrum.bucket_count),
    }
    if shares and labelling:
        results["categories"] = {
            "source": labelling.source,
            "by": labelling.by,
            "labelled": shares.counts.sum(axis=1),
            "shares": dict(zip(shares.categories, shares.shares.T, strict=True)),
        }
    if made:
        pairs = zip(made.labels, made.activations, strict=True)
        results["optimized"] = [{"label": label, "activation": value} for label, value in pairs]
    texts = {"words": profile.words, "phrases": profile.phrases, "written_words": profile.written}
    return results | {key: dict([*x.items()][:SHOWN_TEXTS]) for key, x in texts.items() if x}


def _lead(profile: Profile, shares: Shares | None) -> str:
    scores, data = profile.spectrum.scores, Path(profile.about["dataset"]).name
    lead = (
        f"Over {len(scores):,} examples of “{data}”, the unit runs from "
        f"{scores.min():+.1f} to {scores.max():+.1f} standard deviations, and is above zero for "
        f"{np.mean(scores > 0):.1%} of them."
    )
    if shares and (top := shares.counts[-1]).max() > 1:
        commonest = shares.categories[top.argmax()]
        marked = (
            " (model-labelled)" if profile.labelling and profile.labelling.source == "model" else ""
        )
        lead += f" In the highest bucket, {top.max()} of {top.sum()} are “{commonest}”{marked}."
    if profile.phrases:
        lead += f" The best text found for it is “{next(iter(profile.phrases))}”."
    return lead


def _optimized(profile: Profile) -> Chapter | None:
    if (made := profile.optimized) is None:
        return None
    columns = min(len(made.images), 4)
    rows = math.ceil(len(made.images) / columns)
    figure, grid = panels(rows, columns, min(3.0 * columns, 9.6), 3.0 * rows)
    for axes in grid:
        axes.set_axis_off()
    scores = made.activations / profile.spectrum.deviation
    for axes, image, label, score in zip(grid, made.images, made.labels, scores, strict=False):
        axes.imshow(image, cmap="gray", vmin=0, vmax=255)
        axes.set_title(f"{literal(label)}\n{_deviations(score)}", fontsize="medium")
    caption = "Each shows only one extreme facet of the unit."
    return Chapter("Optimised images", [Plot("optimized", figure, caption)])


def _examples(profile: Profile, bands: dict[str, np.ndarray]) -> Chapter:
    blocks: list[str | Table | Gallery] = []
    for name, rows in bands.items():
        captions = [_caption(profile.describe(row)) for row in rows]
        if profile.reading.takes_pixels:
            images = profile.examples.read(rows, profile.reading)
            blocks += [name, Gallery(list(zip(images, captions, strict=True)))]
        else:
            blocks.append(f"{name}: {'; '.join(captions)}.")
    everything = [[*profile.describe(row).values()] for row in range(len(profile.examples))]
    blocks.append(Table("activations", [*profile.describe(0)], everything, shown=0))
    return Chapter("Examples across the range", blocks)


def _deviations(score: float) -> str:
    return f"{score:+.2f}\N{NO-BREAK SPACE}SD"


def _caption(example: dict[str, Any]) -> str:
    name = Path(example["file"]).name if "file" in example else f"example {example['index']}"
    label = f", “{example['label']}”" if "label" in example else ""
    return f"{_deviations(example['deviations'])}{label}, {name}"


def _range(profile: Profile, shares: Shares | None) -> Chapter:
    spectrum, about = profile.spectrum, profile.about
    over = f"{about['pool']} over the map" if about["pool"] else "value"
    caption = (
        f"The activation is the unit's {over} at {about['layer']}. One standard deviation (SD) is "
        f"{spectrum.deviation:.4g}, and the mean is not subtracted."
    )
    plot = Plot("range", range_figure(spectrum, shares), caption)
    if shares is None or profile.labelling is None:
        advice = (
            "These examples have no labels. For each category's share across the range, name "
            "categories for CLIP to choose from with --categories, or write a sheet for a person "
            "with --sheet."
        )
        return Chapter("Density", [plot, advice])
    source = SOURCES[profile.labelling.source].format(profile.labelling.by)
    reading = (
        "A bar says what an example is likely to be, given its activation; the number on it is "
        "how many were labelled. The density shows how rare each activation is."
    )
    rows = [
        [*spectrum.edges[bucket : bucket + 2], shares.categories[category], count, share]
        for (bucket, category), count in np.ndenumerate(shares.counts)
        if (share := shares.shares[bucket, category])
    ]
    table = Table("shares", ["from_sd", "to_sd", "category", "examples", "share"], rows, shown=0)
    return Chapter("What each activation means", [f"{source} {reading}", plot, table])


def range_figure(spectrum: Spectrum, shares: Shares | None) -> "Figure":
    """The conditional-probability plot, if there are categories, above the density."""
    heights = [2.2, 1] if shares else [1]
    figure, grid = panels(
        len(heights), height=1.2 + 1.4 * sum(heights), sharex=True, height_ratios=heights
    )
    if shares:
        _stack(grid[0], spectrum.edges, shares)
    fineness = 4 if len(spectrum.scores) > 1000 else 2
    grid[-1].hist(spectrum.scores, fineness * spectrum.bucket_count, log=True, color="#5b6575")
    grid[-1].set(xlabel="activation, in standard deviations from zero", ylabel="examples")
    grid[-1].set_ylim(bottom=0.6)
    if spectrum.edges[0] < 0 < spectrum.edges[-1]:
        for axes in grid:
            axes.axvline(0, color="black", linewidth=0.8, linestyle=":")
    return figure


def _stack(axes: Any, edges: np.ndarray, shares: Shares) -> None:
    parts, names = shares.shares, shares.categories
    colours = [f"C{number}" for number in range(len(names))]
    if len(names) > MOST_COLOURS:
        kept = np.sort(np.argsort(-parts.sum(axis=0), kind="stable")[: MOST_COLOURS - 1])
        rest = np.delete(parts, kept, axis=1).sum(axis=1)
        names = [f"{len(names) - len(kept)} others", *(names[each] for each in kept)]
        parts, colours = np.column_stack([rest, parts[:, kept]]), ["#e3e6eb", *colours]
    bottoms, style = parts.cumsum(axis=1) - parts, {"align": "edge", "edgecolor": "white"}
    bars = [
        axes.bar(edges[:-1], part, np.diff(edges), bottom, color=colour, **style)
        for part, bottom, colour in zip(parts.T, bottoms.T, colours, strict=False)
    ]
    for middle, count in zip((edges[:-1] + edges[1:]) / 2, shares.counts.sum(axis=1), strict=True):
        axes.text(middle, 1.01, count, ha="center", va="bottom", fontsize="small")
    axes.set(ylabel="share of the bucket", ylim=(0, 1.08))
    labels = [literal(textwrap.fill(name, 24, max_lines=2, placeholder="…")) for name in names]
    axes.legend(bars[::-1], labels[::-1], loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)


def _texts(profile: Profile) -> Chapter | None:
    if not profile.words:
        return None
    method = (
        "The logit is treated as bilinear in the unit and the text's embedding, which is an "
        "approximation. A text's score is the cosine between its embedding and the direction in "
        f"which the unit moves an image's. {len(profile.words):,} words were scored, and the best "
        "grown into phrases."
    )
    words = list(profile.words.items())
    columns = zip(profile.phrases.items(), words, reversed(words), strict=False)
    rows = [[cell for pair in row for cell in pair] for row in columns][:SHOWN_TEXTS]
    header = ["best text", "text's score", "best word", "word's score", "worst word", "its score"]
    tables = [Table("texts", header, rows), Table("words", ["word", "score"], words, shown=0)]
    return Chapter("The text that it speaks for", [method, *tables])


def _written(profile: Profile) -> Chapter | None:
    if not profile.written:
        return None
    rows = [(word, x, x / profile.spectrum.deviation) for word, x in profile.written.items()]
    shown = [
        (drawn(word, profile.reading.shape), f"{word}: {_deviations(x)}")
        for word, _, x in rows[:IN_A_ROW]
    ]
    caption = (
        f"The best of {len(rows)} words, drawn in black on white and shown to the network. Their "
        f"median is {np.median([row[2] for row in rows]):+.1f} SD."
    )
    if rows[0][1] <= 0:
        caption += " None takes the unit above zero."
    if len(rows) < len(profile.words):
        caption += " Half were the best by the text's score, and half a spread of the rest."
    table = Table("written_words", ["word", "activation", "deviations"], rows, shown=0)
    return Chapter("Written words that excite it most", [Gallery(shown, caption), table])
