"""The seeded, stratified draw of a validation split."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from zoo.data.dataset import Examples

_log = logging.getLogger(__name__)


def hold_out(examples: Examples, share: float, seed: int) -> tuple[Examples, Examples]:
    """Divides examples into those to train on and about `share` of each class to validate on.

    Copies of one image stay together, and a class with two images or more is on both sides.
    """
    held = _draw(examples, examples.store.identities(examples.rows), share, seed)
    if not held.any():
        held = _draw(examples, examples.names or range(len(examples)), share, seed)
        if held.any():
            _log.warning("Each class is copies of one image, so validation repeats training.")
    return examples.take(np.flatnonzero(~held)), examples.take(np.flatnonzero(held))


def _draw(examples: Examples, identities: Sequence[object], share: float, seed: int) -> np.ndarray:
    copies = defaultdict(list)
    for index, identity in enumerate(identities):
        copies[identity].append(index)
    classes = defaultdict(list)
    for group in copies.values():
        classes[None if examples.labels is None else examples.labels[group[0]]].append(group)
    held = np.zeros(len(examples), bool)
    for groups in classes.values():
        # A hash, because NumPy does not promise the same draws in its next release.
        groups.sort(key=lambda group: hashlib.sha256(b"%d %d" % (seed, group[0])).digest())
        count = min(max(1, round(share * len(groups))), len(groups) - 1)
        held[[index for group in groups[:count] for index in group]] = True
    return held
