"""Facets: the direction, in a lower layer, from ordinary images to those of one theme."""

import numpy as np

from zoo.data.dataset import Examples
from zoo.evaluation.harness import Harness
from zoo.evaluation.probe import fit_probe
from zoo.interpret.activations import collect

MOST_IMAGES = 256  # Of a theme, and of the ordinary ones.


def facet_weights(
    harness: Harness, layer: str, themes: list[Examples], ordinary: Examples | None, seed: int
) -> np.ndarray:
    """A linear probe for each theme, at a mean square of 1.

    It tells the theme from `ordinary` images or, without them, from the other themes.
    """
    rng = np.random.default_rng(seed)

    def features(examples: Examples) -> np.ndarray:
        sample = examples.take(np.sort(rng.permutation(len(examples))[:MOST_IMAGES]))
        return collect(harness, sample, [layer], "mean")[layer]

    own = [features(theme) for theme in themes]
    usual = None if ordinary is None else features(ordinary)
    weights = []
    for theme in own:
        others = np.concatenate([x for x in own if x is not theme]) if usual is None else usual
        labels = np.repeat([0, 1], [len(others), len(theme)])
        probe = fit_probe(np.concatenate([others, theme]), labels, 2)
        # The probe is affine, so its weights are its answers to each unit less that to none.
        odds = probe(np.eye(theme.shape[1] + 1, theme.shape[1], dtype=np.float32)) @ [-1, 1]
        slopes = odds[:-1] - odds[-1]
        weights.append(slopes / (np.sqrt(np.square(slopes).mean()) or 1))
    return np.array(weights, np.float32)
