"""The Neighborhood Activation Model (Luce and Pisoni, 1998), without confusion matrices.

`words` and `heard` are as in `cohort`. The model has no time course.
"""

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from zoo.cognitive.cohort import aligned


def neighbours(words: Array, heard: Array) -> Array:
    """Whether each word differs from `heard` by one phoneme: replaced, added or dropped."""
    words, heard = aligned(words, heard)
    mismatches = jnp.cumsum(words != heard, axis=1)
    so_far_alike = mismatches[:, :-1] == 0
    added = (so_far_alike | (words[:, 1:] == heard[:-1])).all(axis=1)
    dropped = (so_far_alike | (words[:, :-1] == heard[1:])).all(axis=1)
    return (mismatches[:, -1] == 1) | ((mismatches[:, -1] > 1) & (added | dropped))


def probabilities(words: Array, heard: Array, weights: ArrayLike) -> Array:
    """The chance of reporting each word. `heard` and its neighbours share it by their `weights`.

    The weights are usually log frequencies.
    """
    same = jnp.equal(*aligned(words, heard)).all(axis=1)
    strengths = (same | neighbours(words, heard)) * weights
    return strengths / jnp.where(strengths.sum() > 0, strengths.sum(), 1)
