"""Keeps a vocabulary's embeddings, which are the same for every unit's page."""

import jax
import numpy as np

from zoo import cache
from zoo.evaluation.harness import Harness
from zoo.interpret import wording


def word_embeddings(harness: Harness, words: list[str]) -> np.ndarray:
    if len(words) <= wording.TEXTS_AT_ONCE:
        return wording.embedded(harness, words)
    details = words, harness.description.architecture, harness.description.tokenizer
    key = cache.key_of(
        *details, cache.checksums(jax.tree.leaves(harness.variables["params"]["text"]))
    )
    if stored := cache.load("words", key):
        return stored["embeddings"]
    embeddings = wording.embedded(harness, words)
    cache.store("words", key, embeddings=embeddings)
    return embeddings
