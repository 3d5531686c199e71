"""What the interactive activation model and TRACE share: the update, the links and the loop.

Inside the models the stimulus is the last axis of every array. A link then moves a whole row of
numbers, which on a CPU is several times as fast as a product with a matrix that is mostly zeros.
"""

import functools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from zoo import layers

StateT = TypeVar("StateT")
SentT = TypeVar("SentT")

_UNITS_AT_ONCE = 2**20  # Over all the stimuli of one part of a batch.

dot = functools.partial(jnp.dot, precision="highest")  # A GPU would otherwise round to 10 bits.


def update(
    activation: Array, net: ArrayLike, rest: ArrayLike, decay: ArrayLike, floor: ArrayLike
) -> Array:
    """Excitation drives a unit towards 1, inhibition towards `floor`, and decay towards `rest`."""
    room = jnp.where(jnp.greater(net, 0), 1 - activation, activation - floor)
    moved = activation + net * room - decay * (activation - rest)
    return jnp.where(moved > 1, 1, jnp.where(moved < floor, floor, moved))


def output(activation: Array) -> Array:
    """Only a unit above zero sends anything."""
    return jnp.where(activation < 0, 0, activation)  # On a CPU, `maximum` takes more steps.


def total(terms: Iterable[Array]) -> Array:
    """A sum of a few arrays, term by term, which XLA fuses with its neighbours, unlike `sum`."""
    return functools.reduce(jnp.add, terms)


class Links(NamedTuple):
    """Two-way links between words and their parts, such as a letter in a position."""

    parts: Array  # [words, slots]: the part in each slot, or -1.
    bundles: Array  # [bundles, size]: words that have one part in common, or -1.
    owners: Array  # [bundles]: that part.

    @classmethod
    def of(cls, parts: np.ndarray) -> "Links":
        used = np.unique(parts[parts >= 0])
        size = 16 if (parts >= 0).sum() > 32 * len(used) else 8
        words = [np.nonzero(parts == part)[0] for part in used]
        bundles = [np.append(own, [-1] * (-len(own) % size)).reshape(-1, size) for own in words]
        owners = used.repeat([len(each) for each in bundles])
        return cls(*(jnp.asarray(x, jnp.int32) for x in (parts, np.concatenate(bundles), owners)))

    def renumbered(self, places: ArrayLike) -> "Links":
        """The same links, with each part's number looked up in `places`."""
        places = jnp.asarray(places, jnp.int32)
        parts = jnp.where(self.parts < 0, -1, places[self.parts])
        return Links(parts, self.bundles, places[self.owners])

    def up(self, parts: Array, copies: int = 1) -> Array:
        """For each word, the sum over its parts: [parts, stimuli] to [words, copies, stimuli].

        Each further copy of a word, as TRACE has along time, takes its parts one row further on.
        """
        parts = layers.keep(parts)
        rows = jax.vmap(lambda start: _slice(parts, start, copies))
        return _sum_over(self.parts, rows)

    def down(self, words: Array, count: int, send: Callable[[Array], Array] = output) -> Array:
        """The reverse of `up`, for what the words `send`, to `count` parts."""
        rows = jax.vmap(lambda word: send(_slice(words, word, 1)[0]))
        return lax.scatter_add(
            jnp.zeros((count, words.shape[-1]), words.dtype),
            self.owners[:, None],
            layers.keep(_sum_over(self.bundles, rows)),
            lax.ScatterDimensionNumbers((1, 2), (), (0,)),
        )


_slice = functools.partial(lax.dynamic_slice_in_dim, allow_negative_indices=False)


def _sum_over(indices: Array, rows: Callable[[Array], Array]) -> Array:
    return total(rows(column) * (column >= 0)[:, None, None] for column in indices.T)


def time_course(
    start: StateT,
    send: Callable[[StateT], SentT],
    receive: Callable[[StateT, SentT, Array], StateT],
    cycles: int,
    record: Callable[[StateT], StateT],
) -> tuple[StateT, StateT]:
    """The last state, and the records of cycles 0 to `cycles`, which cost nothing if unused.

    A cycle ends with the sending, so that the next can overwrite the state without a copy. Cycle 0
    only sends, but does so inside the loop, which is then all there is to compile.
    """

    def cycle(before: tuple[StateT, SentT], number: Array) -> tuple[Any, StateT]:
        state = jax.tree.map(
            functools.partial(jnp.where, number > 0), receive(*before, number), before[0]
        )
        return (state, send(state)), record(state)

    nothing = jax.tree.map(jnp.zeros_like, jax.eval_shape(send, start))
    (last, _), records = lax.scan(cycle, (start, nothing), jnp.arange(cycles + 1))
    return last, records


def watched(words: Array, watch: Array | None) -> Array:
    """Of [words, ..., stimuli], the words that `watch` of [some, stimuli] lists for each."""
    if watch is None:
        return words
    return jnp.take_along_axis(words, jnp.expand_dims(watch, range(1, words.ndim - 1)), axis=0)


def over_stimuli(
    fun: Callable[[Array, Any], StateT], stimuli: Array, watch: Any, rank: int, units: int
) -> StateT:
    """Calls `fun(stimuli, watch)` on parts of a batch, and moves the batch's axes to the front.

    One stimulus has `rank` axes and takes `units` numbers of state.
    """
    batch = stimuli.shape[:-rank]
    count = int(np.prod(batch))
    parts = -(-count // max(1, _UNITS_AT_ONCE // units))
    size = -(-count // parts)
    size += -size % 8 if size > 8 else 0  # Whole vector registers.
    parts = -(-count // size)

    def split(x: Array, rank: int) -> Array:
        one = x.shape[-rank:]
        x = jnp.broadcast_to(x, batch + one).reshape(count, *one)
        x = jnp.pad(x, [(0, parts * size - count)] + [(0, 0)] * rank)
        return jnp.moveaxis(x.reshape(parts, size, *one), 1, -1)

    def joined(x: Array) -> Array:
        one = x.shape[1:-1]
        return jnp.moveaxis(x, -1, 1).reshape(parts * size, *one)[:count].reshape(batch + one)

    inputs = split(stimuli, rank), None if watch is None else split(jnp.asarray(watch), 1)
    return jax.tree.map(joined, lax.map(lambda part: fun(*part), inputs))
