"""Which units prefer which concept, judged on stimuli that had no part in choosing them."""

from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from zoo.interpret.rsa import p_value

PAIRINGS = 9999


class Halves(NamedTuple):
    """Preferences, [concepts, units], on the stimuli that choose and on those that confirm."""

    choosing: np.ndarray
    confirming: np.ndarray


def preferences(responses: np.ndarray, labels: np.ndarray, concepts: int) -> np.ndarray:
    """The chance that a unit answers more to one of a concept's stimuli than to another's.

    This is the area under the ROC curve, [concepts, units]; 0.5 is no preference. A concept
    without stimuli gets NaN.
    """
    members = labels == np.arange(concepts)[:, None]
    own = members.sum(axis=1, keepdims=True)
    wins = members @ rankdata(responses, axis=0) - own * (own + 1) / 2
    pairs = own * (len(labels) - own)
    return wins / np.where(pairs > 0, pairs, np.nan)


def confirming(labels: np.ndarray) -> np.ndarray:
    """Marks the later half of each concept's stimuli."""
    members = labels == np.unique(labels)[:, None]
    return (members & (2 * members.cumsum(axis=1) > members.sum(axis=1, keepdims=True))).any(axis=0)


def halves(responses: np.ndarray, labels: np.ndarray, concepts: int) -> Halves:
    later = confirming(labels)
    return Halves(*(preferences(responses[x], labels[x], concepts) for x in (~later, later)))


def search(pictures: list[Halves], names: Halves) -> tuple[np.ndarray, np.ndarray]:
    """For each concept's pictures and each concept's name, the unit that best prefers them all.

    A unit is as good as its weakest kind of stimulus. Returns the units and that preference on
    the confirming half, both [pictured, named]. Among thousands of units some will like a frog
    and the look of the word "truck", so the mismatched pairs show what chance gives.
    """
    seen = Halves(*np.fmin.reduce(np.array(pictures)))
    # Perfect scores tie in small samples; the stronger kind then decides.
    units = np.stack(
        [
            (np.minimum(own, names.choosing) + 1e-6 * (own + names.choosing)).argmax(axis=1)
            for own in seen.choosing
        ]
    )
    pictured, named = np.indices(units.shape)
    return units, np.minimum(seen.confirming[pictured, units], names.confirming[named, units])


def transfer(photos: Halves, names: Halves, count: int) -> np.ndarray:
    """How the `count` best units for each concept's photos like each name, [pictured, named]."""
    best = np.argsort(-np.mean(photos, axis=0), axis=1, kind="stable")[:, :count]
    return np.mean(names, axis=0)[:, best].mean(axis=2).T


def matched_p(scores: np.ndarray, rng: np.random.Generator) -> float:
    """Tests the diagonal of [pictured, named] against names dealt to the pictures at random."""
    rows = np.arange(len(scores))
    dealt = rng.permuted(np.tile(rows, (PAIRINGS, 1)), axis=1)
    return p_value(scores.diagonal().mean(), scores[rows, dealt].mean(axis=1))


def members(split: Halves, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """Puts each unit in the group that it prefers most, if by enough: chosen, and confirmed."""
    favourite = split.choosing.argmax(axis=0) == np.arange(len(split.choosing))[:, None]
    chosen = favourite & (split.choosing >= threshold)
    return chosen, chosen & (split.confirming >= threshold)
