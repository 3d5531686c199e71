"""Hebb's rule: as a memory, as Oja's principal component, and as the maker of cortical columns."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from zoo.cognitive.learning import learn
from zoo.cognitive.units import net_input

_ROUNDING = 1e-6  # A sum this small beside its terms is a tie, and so is grey.


@jax.jit
def store(patterns: ArrayLike, rate: ArrayLike | None = None) -> jax.Array:
    """The sum of the outer products of [patterns, pixels], times `rate` or else 1 / patterns."""
    patterns = jnp.asarray(patterns)
    return net_input(patterns.T, patterns) * (1 / len(patterns) if rate is None else rate)


@jax.jit
def echo(weights: ArrayLike, cues: ArrayLike) -> jax.Array:
    """The net input that each pixel gets from a cue, or from each of [cues, pixels]."""
    return net_input(cues, jnp.asarray(weights).T)


@jax.jit
def recall(weights: ArrayLike, cues: ArrayLike) -> jax.Array:
    """The sign of the echo: white 1, black -1, or grey 0."""
    weights, cues = jnp.asarray(weights), jnp.asarray(cues)
    net = echo(weights, cues)
    return jnp.sign(net) * (jnp.abs(net) > _ROUNDING * echo(jnp.abs(weights), jnp.abs(cues)))


@jax.jit
def recall_error(patterns: ArrayLike, cues: ArrayLike, stored: int) -> jax.Array:
    """The share of pixels recalled wrongly from each pattern's cue, with `stored` to a memory.

    The patterns fill as many memories as they can, in order. Going through the overlaps of cues
    and patterns gives what `recall(store(...))` does, without a matrix for each memory.
    """
    patterns = jnp.asarray(patterns)
    memory = jnp.arange(len(patterns)) // stored
    overlaps = net_input(cues, patterns.T) * (memory[:, None] == memory)
    wrong = jnp.sign(net_input(overlaps, patterns)) != patterns
    return wrong.mean(axis=1).mean(where=memory < len(patterns) // stored)


@jax.jit
def oja(
    weights: ArrayLike, inputs: ArrayLike, rate: ArrayLike = 0.005, decay: ArrayLike = 1.0
) -> jax.Array:
    """A linear unit's weights after each of [steps, inputs]. `decay=0` is Hebb's plain rule."""

    def change(weights: jax.Array, x: jax.Array) -> jax.Array:
        y = net_input(x, weights)
        return y * (x - decay * y * weights)

    return learn(change, jnp.asarray(weights) * 1.0, jnp.asarray(inputs), rate)[1]


def _blurred(sheets: jax.Array, sigma: ArrayLike) -> jax.Array:
    """A Gaussian blur of [rows, columns, eyes], whose opposite edges meet."""

    def blur(size: int) -> jax.Array:
        gap = jnp.abs(jnp.arange(size)[:, None] - jnp.arange(size))
        return jax.nn.softmax(-0.5 * jnp.square(jnp.minimum(gap, size - gap) / sigma))

    down, across = map(blur, sheets.shape[:2])
    return jnp.einsum("ir,rce,jc->ije", down, sheets, across, precision="highest")


@jax.jit
def ocular_dominance(
    weights: ArrayLike,
    activity: ArrayLike,
    rate: ArrayLike = 0.2,
    reach: ArrayLike = 1.5,
    inhibition: ArrayLike = 0.8,
) -> jax.Array:
    """A sheet's weights [rows, columns, 2 eyes] after each step of [steps, moments, 2 eyes].

    After Miller, Keller and Stryker (1989), with one input an eye. Cells excite each other over
    `reach` and inhibit each other over three times that. What one eye's weight gains the other's
    loses, and both stay between 0 and 1.
    """

    def change(weights: jax.Array, moments: jax.Array) -> jax.Array:
        # A cell's output is linear in the eyes' activity, so its mean product with that activity
        # needs only their correlations.
        effective = _blurred(weights, reach) - inhibition * _blurred(weights, 3 * reach)
        growth = net_input(effective, store(moments))
        return growth - growth.mean(axis=-1, keepdims=True)

    start, activity = jnp.asarray(weights) * 1.0, jnp.asarray(activity)
    return learn(change, start, activity, rate, constrain=lambda w: jnp.clip(w, 0, 1))[1]
