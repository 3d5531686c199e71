"""The interactive activation model of letter perception (McClelland and Rumelhart, 1981).

Segments excite letters, letters excite the words that contain them, words inhibit one another
and excite their own letters. The defaults are those of the authors' 1987 program.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from zoo import layers
from zoo.cognitive import settling
from zoo.cognitive.settling import Links, output
from zoo.data import fonts
from zoo.data.lexicons import Written
from zoo.errors import ZooError


class Parameters(NamedTuple):
    feature_to_letter: float = 0.005
    feature_to_letter_inhibition: float = 0.15
    letter_to_word: float = 0.07
    letter_to_word_inhibition: float = 0.04
    word_to_letter: float = 0.3
    word_to_letter_inhibition: float = 0.0
    word_inhibition: float = 0.21
    letter_inhibition: float = 0.0
    decay: float = 0.07
    floor: float = -0.2
    frequency_gain: float = 0.05  # A word rests at this times its log frequency score.
    averaging_rate: float = 0.05
    letter_scale: float = 10.0
    word_scale: float = 20.0


PUBLISHED = Parameters()


class Network(NamedTuple):
    shapes: Array  # [letters, segments]
    mask: Array  # [positions, segments]
    scores: Array  # [words]
    links: Links


class State(NamedTuple):
    letters: Array  # [..., positions, letters]
    words: Array  # [..., words]


def network(lexicon: Written) -> Network:
    font = lexicon.font
    letters = np.array([[font.letters.index(each) for each in word] for word in lexicon.words])
    links = Links.of(letters + len(font.letters) * np.arange(lexicon.length))
    mask = font.display(fonts.MASK * lexicon.length)
    return Network(jnp.asarray(font.shapes), jnp.asarray(mask), jnp.asarray(lexicon.scores), links)


def dimmed(key: Array, display: ArrayLike, clarity: ArrayLike) -> Array:
    """A display in which each segment is made out with the probability `clarity`."""
    return jax.random.bernoulli(key, clarity, np.shape(display)) * jnp.asarray(display)


@functools.partial(layers.jit, static_argnames=("cycles", "history"))
def run(
    network: Network,
    display: Array,
    parameters: Parameters = PUBLISHED,
    *,
    cycles: int = 40,
    exposure: ArrayLike = np.inf,
    watch: ArrayLike | None = None,
    history: bool = True,
) -> State:
    """Shows `display`, of [..., positions, segments], for `exposure` cycles and then the mask.

    The state has the display's leading axes, and then one for cycles 0 to `cycles`. To save
    memory, `watch` of [..., some] lists the only words to record, and without `history` the
    result is just the last state.
    """
    if display.shape[-2:] != network.mask.shape:
        raise ZooError(
            f"This network takes displays of {network.mask.shape} positions and segments, not "
            f"{display.shape}. Use its font, and fill a short display with blanks (_)."
        )
    p = parameters
    rest = p.frequency_gain * network.scores[:, None]
    masked = _evidence(network, network.mask[..., None], p)

    def simulate(display: Array, watch: Array | None) -> State:
        shown = _evidence(network, display, p)

        def send(state: State) -> Array:
            support = network.links.down(state.words[:, None], shown[..., 0].size)
            return support.reshape(shown.shape)

        def receive(state: State, support: Array, cycle: Array) -> State:
            evidence = jnp.where(cycle <= exposure, shown, masked)
            return _updated(network.links, state, evidence, support, rest, p)

        def record(state: State) -> State:
            return state._replace(words=settling.watched(state.words, watch))

        start = State(jnp.zeros_like(shown), jnp.broadcast_to(rest, (len(rest), shown.shape[-1])))
        last, records = settling.time_course(start, send, receive, cycles, record)
        return records if history else record(last)

    return settling.over_stimuli(simulate, display, watch, 2, len(rest))


def _evidence(network: Network, display: Array, p: Parameters) -> Array:
    """Each letter's input from the detectors that agree and disagree with it."""
    active = jnp.abs(display).sum(axis=1, keepdims=True)
    balance = jnp.einsum("ls,psb->plb", network.shapes, display, precision="highest")
    agreeing, disagreeing = (active + balance) / 2, (active - balance) / 2
    return p.feature_to_letter * agreeing - p.feature_to_letter_inhibition * disagreeing


def _updated(
    links: Links, state: State, evidence: Array, support: Array, rest: Array, p: Parameters
) -> State:
    """`support` is, for each letter, the output of the words that have it."""
    letters = output(state.letters)
    all_words = layers.keep(support[0].sum(axis=0))  # Each word has exactly one first letter.
    by_position = layers.keep(letters.sum(axis=1, keepdims=True))
    letter_net = (
        evidence
        + p.word_to_letter * support
        - p.word_to_letter_inhibition * (all_words - support)
        - p.letter_inhibition * (by_position - letters)
    )
    # Every word gets the same inhibition, and is then given back its own share.
    common = (
        p.letter_to_word_inhibition * by_position.sum(axis=(0, 1)) + p.word_inhibition * all_words
    )
    own = links.up(letters.reshape(-1, letters.shape[-1]))[:, 0]
    word_net = (
        (p.letter_to_word + p.letter_to_word_inhibition) * own
        + p.word_inhibition * output(state.words)
        - layers.keep(common)
    )
    return State(
        settling.update(state.letters, letter_net, 0, p.decay, p.floor),
        settling.update(state.words, word_net, rest, p.decay, p.floor),
    )


@layers.jit
def responses(history: State, parameters: Parameters = PUBLISHED) -> State:
    """The probability of reporting each letter and each recorded word, at each cycle."""

    def chosen(activations: Array, axis: int, scale: float) -> Array:
        def follow(average: Array, now: Array) -> tuple[Array, Array]:
            average += parameters.averaging_rate * (now - average)
            return average, average

        by_cycle = jnp.moveaxis(activations, axis, 0)
        averages = lax.scan(follow, by_cycle[0], by_cycle)[1]
        return jax.nn.softmax(scale * jnp.moveaxis(averages, 0, axis))

    return State(
        chosen(history.letters, -3, parameters.letter_scale),
        chosen(history.words, -2, parameters.word_scale),
    )


@layers.jit
def two_choice(letters: Array, position: ArrayLike, right: ArrayLike, wrong: ArrayLike) -> Array:
    """Accuracy at each cycle, from the letters of `responses`. If neither is seen, it guesses."""

    def one(letters: Array, position: Array, right: Array, wrong: Array) -> Array:
        return 0.5 + (letters[:, position, right] - letters[:, position, wrong]) / 2

    return jnp.vectorize(one, signature="(c,p,l),(),(),()->(c)")(letters, position, right, wrong)
