"""The Cohort model (Marslen-Wilson and Welsh, 1978): a word is out at its first mismatch.

`words` is `lexicon.indices()` and `heard` one more such row: phonemes, and then -1 for silence.
"""

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike


def aligned(words: Array, heard: Array) -> tuple[Array, Array]:
    """Both at one width, with silence at the end of even the longest."""
    width = max(words.shape[1], len(heard)) + 1
    return (
        jnp.pad(words, ((0, 0), (0, width - words.shape[1])), constant_values=-1),
        jnp.pad(heard, (0, width - len(heard)), constant_values=-1),
    )


def members(words: Array, heard: Array) -> Array:
    """[n, words]: whether each is still a candidate after n = 0, 1, 2... phonemes or silences."""
    words, heard = aligned(words, heard)
    return jnp.pad(jnp.cumsum(words != heard, axis=1) == 0, ((0, 0), (1, 0)), constant_values=1).T


def probabilities(words: Array, heard: Array, frequencies: ArrayLike) -> Array:
    """[n, words]: each one's share of the cohort's frequency, or zeros once the cohort is empty."""
    weights = members(words, heard) * frequencies
    whole = weights.sum(axis=1, keepdims=True)
    return weights / jnp.where(whole > 0, whole, 1)


def uniqueness_point(words: Array, heard: Array) -> Array:
    """The first n that leaves one word, or -1 if none does."""
    alone = members(words, heard).sum(axis=1) == 1
    return jnp.where(alone.any(), alone.argmax(), -1)
