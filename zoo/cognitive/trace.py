"""TRACE, the interactive activation model of speech perception (McClelland and Elman, 1986).

Features, phonemes and words are copied along time. The rules and defaults are those of jTRACE
(Strauss, Harris and Magnuson, 2007), down to what happens in the last slice, but for any
inventory, lexicon and length of input. Noise, frequency effects and phoneme-to-feature feedback,
which are off in jTRACE's defaults, are left out.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from zoo import layers
from zoo.cognitive import settling
from zoo.cognitive.settling import Links, dot, output, total
from zoo.data.lexicons import Spoken
from zoo.data.phonemes import SILENCE, Form, Inventory
from zoo.errors import ZooError

SPACING = 6  # Feature slices, and so cycles, from one phoneme of the input to the next.
STRIDE = 3  # Feature slices to a slice of phonemes or words.
ONSET = 4  # The word slice that lines up with a word after one silence.
_LINK = np.array([0.75, 1, 0.75], np.float32) / 2.625  # Over three neighbouring phoneme slices.
_WINDOW = (1 - np.abs(np.arange(-5, 6, dtype=np.float32)) / 6) / (146 / 36)  # Over feature slices.


class Parameters(NamedTuple):
    input_to_feature: float = 1.0
    feature_to_phoneme: float = 0.02
    phoneme_to_word: float = 0.05
    word_to_phoneme: float = 0.03
    feature_inhibition: float = 0.04
    phoneme_inhibition: float = 0.04
    word_inhibition: float = 0.03
    feature_decay: float = 0.01
    phoneme_decay: float = 0.03
    word_decay: float = 0.05
    feature_rest: float = -0.1
    phoneme_rest: float = -0.1
    word_rest: float = -0.01
    floor: float = -0.3


PUBLISHED = Parameters()


class Network(NamedTuple):
    features: Array  # [phonemes, dimensions, values]
    sounds: Links  # To a phoneme in a position.
    lengths: Links  # To the word's length, less one.


class State(NamedTuple):
    features: Array  # [..., dimensions, values, feature slices]
    phonemes: Array  # [..., phonemes, slices]
    words: Array  # [..., words, slices]


def network(lexicon: Spoken) -> Network:
    features, words = lexicon.inventory.features, lexicon.indices()
    sounds = np.where(words >= 0, words + len(features) * np.arange(words.shape[1]), -1)
    lengths = (words >= 0).sum(axis=1, keepdims=True) - 1
    return Network(jnp.asarray(features), Links.of(sounds), Links.of(lengths))


def speech(inventory: Inventory, words: Sequence[str | Form]) -> np.ndarray:
    """Each string of phonemes between two silences: [words, dimensions, values, feature slices].

    There are 99 slices, or more if a word needs them.
    """
    forms = [inventory.split(word) if isinstance(word, str) else word for word in words]
    spoken = inventory.indices([(SILENCE, *form, SILENCE) for form in forms])
    peaks = SPACING * np.arange(1, spoken.shape[1] + 1)
    patterns = inventory.features[spoken] * (spoken >= 0)[..., None, None]
    distances = np.abs(np.arange(max(99, peaks[-1] + SPACING)) - peaks[:, None])
    ramps = (1 - distances / SPACING).clip(0).astype(np.float32)
    return (np.moveaxis(patterns, 1, -1) @ ramps).clip(max=1)


@functools.partial(layers.jit, static_argnames=("cycles", "history"))
def run(
    network: Network,
    speech: Array,
    parameters: Parameters = PUBLISHED,
    *,
    cycles: int = 90,
    watch: ArrayLike | None = None,
    history: bool = True,
) -> State:
    """Plays `speech`, of [..., dimensions, values, feature slices], at one slice a cycle.

    The leading axes, `watch` and `history` are as in `interactive_activation.run`.
    """
    if speech.shape[-3:-1] != network.features.shape[1:]:
        raise ZooError(
            f"This network takes {network.features.shape[1:]} dimensions and values, which speech "
            f"of the shape {speech.shape} lacks. Make it from the lexicon's own inventory."
        )
    p = parameters
    times = np.arange(speech.shape[-1])[:, None]
    slices, (words, longest) = len(times) // STRIDE, network.sounds.parts.shape
    count = len(network.features)
    # Words link to a list of the phoneme slices, each phoneme's with room to overhang the end.
    position, phoneme = np.divmod(np.arange(longest * count), count)
    sounds = network.sounds.renumbered(phoneme * (slices + 2 * longest) + 2 * position)
    lengths = network.lengths.renumbered(slices * np.arange(longest))
    network = Network(network.features, sounds, lengths)
    cells = lengths.up(jnp.asarray(_covers(longest, slices).sum(axis=1, keepdims=True)), slices)

    def simulate(speech: Array, watch: Array | None) -> State:
        def hear(features: Array, everyone: ArrayLike, cycle: ArrayLike) -> Array:
            rivals = everyone - output(features)
            net = p.input_to_feature * speech * (times == cycle) - p.feature_inhibition * rivals
            return settling.update(features, net, p.feature_rest, p.feature_decay, p.floor)

        def send(state: State) -> tuple[Array, ...]:
            sent = output(state.features)
            everyone = total(jnp.split(sent, sent.shape[1], axis=1))
            return everyone, _phoneme_net(network, state, p), *_for_words(network, state)

        def receive(state: State, sent: tuple[Array, ...], cycle: Array) -> State:
            everyone, net, offered, crowding = sent
            heard = sounds.up(offered, slices) * (np.arange(slices) < slices - 1)[:, None]
            rivals = lengths.up(crowding, slices) - _squared(state.words) * cells
            word_net = 2 * p.phoneme_to_word * heard - p.word_inhibition * rivals
            return State(
                hear(state.features, everyone, cycle),
                settling.update(state.phonemes, net, p.phoneme_rest, p.phoneme_decay, p.floor),
                settling.update(state.words, word_net, p.word_rest, p.word_decay, p.floor),
            )

        def record(state: State) -> State:
            return state._replace(words=settling.watched(state.words, watch))

        start = State(
            hear(jnp.full_like(speech, p.feature_rest), 0, 0),
            jnp.full((count, slices, speech.shape[-1]), p.phoneme_rest, speech.dtype),
            jnp.full((words, slices, speech.shape[-1]), p.word_rest, speech.dtype),
        )
        last, records = settling.time_course(start, send, receive, cycles, record)
        return records if history else record(last)

    units = words * slices + network.features[0].size * len(times)
    return settling.over_stimuli(simulate, speech, watch, 3, units)


def _smoothed(x: Array, weights: np.ndarray, count: int, stride: int = 1) -> Array:
    """Weighted sums along axis 1, around `count` places that are `stride` apart."""
    reach, span = len(weights) // 2, stride * count
    x = layers.keep(jnp.pad(x, ((0, 0), (reach, reach + max(span - x.shape[1], 0)), (0, 0))))
    return total(weight * x[:, at : at + span : stride] for at, weight in enumerate(weights))


def _phoneme_net(network: Network, state: State, p: Parameters) -> Array:
    count, slices, stimuli = state.phonemes.shape
    unit, cell = np.ogrid[:slices, : slices - 1]
    inner = unit < slices - 1

    features = output(state.features).reshape(-1, *state.features.shape[2:])
    nearby = layers.keep(_smoothed(features, _WINDOW, slices, STRIDE))
    heard = dot(network.features.reshape(count, -1), nearby.reshape(len(nearby), -1))

    support = network.sounds.down(state.words, count * (slices + 2 * network.sounds.parts.shape[1]))
    expected = _smoothed(support.reshape(count, -1, stimuli), _LINK, slices) * inner

    covers = ((cell == unit) | (cell == unit - 1)).astype(np.float32)
    sent = output(state.phonemes)
    by_slice = dot(np.ones((1, count), np.float32), sent.reshape(count, -1))
    everyone = layers.keep(dot(dot(covers, covers.T), by_slice.reshape(slices, stimuli)))
    rivals = everyone - sent * (covers.sum(axis=1, keepdims=True) * inner)
    return (
        p.feature_to_phoneme * layers.keep(heard).reshape(sent.shape)
        + p.word_to_phoneme * expected
        - p.phoneme_inhibition * rivals
    )


def _for_words(network: Network, state: State) -> tuple[Array, Array]:
    """What each phoneme offers at each slice, and what inhibits a word of each length there."""
    _, slices, stimuli = state.phonemes.shape
    longest = network.sounds.parts.shape[1]
    offered = _smoothed(output(state.phonemes), _LINK, slices + 2 * longest)
    covers = _covers(longest, slices)
    by_length = network.lengths.down(state.words, len(covers), _squared)
    crowding = jnp.minimum(dot(covers.T, by_length), 3)
    return offered.reshape(-1, stimuli), dot(covers, crowding)


def _covers(longest: int, slices: int) -> np.ndarray:
    """[a word's length and slice, cells]: the stretch of time for which that word competes."""
    length, unit, cell = np.ogrid[1 : longest + 1, :slices, :slices]
    end = np.where(unit + 2 * length > slices, slices - 1, unit + 2 * length)
    return ((unit <= cell) & (cell < end)).astype(np.float32).reshape(-1, slices)


def _squared(words: Array) -> Array:
    return output(words) ** 2


def fixations(activations: ArrayLike, scale: ArrayLike = 7.0) -> Array:
    """Looks to each of the pictured words, from their activations of [..., cycles, words].

    A softmax, scaled by how active the best word is against its peak (Allopenna et al., 1998).
    """
    activations = jnp.asarray(activations)
    best = output(activations.max(axis=-1, keepdims=True))
    readiness = best / jnp.maximum(best.max(axis=-2, keepdims=True), 1e-9)
    return readiness * jax.nn.softmax(scale * activations)
