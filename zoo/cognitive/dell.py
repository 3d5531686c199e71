"""The two-step model of picture naming (Dell et al., 1997; Foygel and Dell, 2000).

Activation spreads both ways between semantic features, words and phonemes. The most active word
is selected and given a jolt, and then the most active phonemes are said. Noise makes the errors.
"""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from zoo import layers
from zoo.cognitive.settling import dot, output, total
from zoo.data.naming import CAT, CATEGORIES, FEATURES_A_WORD, Word
from zoo.layers.noise import random_bits

STEPS = 8  # Before each of the two selections.
_TRIALS_AT_ONCE = 5000
# Taylor's series, good to 4e-6 within a right angle. XLA does not vectorise `sin` on a CPU.
_SINE = [(-1) ** n / math.factorial(2 * n + 1) for n in range(4, -1, -1)]


class Parameters(NamedTuple):
    semantic: float = 0.04  # The weight between features and words.
    phonological: float = 0.04  # The weight between words and phonemes.
    decay: float = 0.6
    intrinsic_noise: float = 0.01
    activation_noise: float = 0.16
    feature_jolt: float = 10.0
    word_jolt: float = 100.0
    mixed_share: float = 0.2  # Of trials on which RAT stands in for HAT.


PUBLISHED = Parameters()
WEIGHT_DECAY = Parameters(0.1, 0.1, 0.5, mixed_share=0.1)  # The version of 1997.


class Network(NamedTuple):
    meanings: Array  # [features, words]. The target is word 0.
    sounds: Array  # [phonemes, words]
    slots: Array  # [positions, phonemes]: which are onsets, which vowels and so on.
    present: Array  # [2, words]: on ordinary trials, and on mixed ones.
    categories: Array  # [words]


class Trials(NamedTuple):
    words: Array  # [trials, steps, words]: activations at the start and after each step.
    phonemes: Array  # [trials, steps, phonemes]
    selected: Array  # [trials]: the word that won the first selection.
    said: Array  # [trials, positions]: places in `phoneme_units`.
    category: Array  # [trials]: a place in `CATEGORIES`, for what was said.


class _Layers(NamedTuple):
    words: Array  # [words, trials]
    others: Array  # [features and phonemes, trials]. Both touch only words, so they are one array.
    # What each sends is worked out at the end of a step, so that the next can overwrite them.
    from_words: Array
    for_words: Array


def phoneme_units(words: Sequence[Word] = CAT) -> list[tuple[int, str]]:
    """A unit for each phoneme in each position."""
    units = dict.fromkeys(unit for word in words for unit in enumerate(word.phonemes))
    return sorted(units, key=lambda unit: unit[0])


def category_of(word: Word, target: Word) -> str:
    if word == target:
        return "correct"
    if any(own == other for own, other in zip(word.phonemes, target.phonemes, strict=True)):
        return "mixed" if word.shared_features else "formal"
    return "semantic" if word.shared_features else "unrelated"


def network(words: Sequence[Word] = CAT) -> Network:
    """Neighbours share different features of the target's, as far as its ten go round."""
    meanings = np.zeros((FEATURES_A_WORD * len(words), len(words)), np.float32)
    lent = 0
    for place, word in enumerate(words):
        shared = word.shared_features if place else 0
        meanings[FEATURES_A_WORD * place + np.arange(shared, FEATURES_A_WORD), place] = 1
        meanings[np.arange(lent, lent + shared) % FEATURES_A_WORD, place] = 1
        lent += shared
    units = phoneme_units(words)
    replaced = {word.replaces for word in words}
    present = [[not word.replaces for word in words], [word.word not in replaced for word in words]]
    return Network(
        jnp.asarray(meanings[meanings.any(axis=1)]),
        jnp.array([[word.phonemes[at] == sound for word in words] for at, sound in units], float),
        jnp.array([[at == slot for at, _ in units] for slot in range(len(words[0].phonemes))]),
        jnp.array(present),
        jnp.array([CATEGORIES.index(category_of(word, words[0])) for word in words]),
    )


def _normal(key: Array, variance: Array) -> Array:
    """Normal numbers by Box and Muller's method, far quicker on a CPU than `jax.random`'s."""
    bits = random_bits(key, variance.shape)
    uniform = ((bits >> 10).astype(jnp.int32) + 0.5) / 2**22
    angle = ((bits & 1023).astype(jnp.int32) - 511.5) * (math.pi / 1024)
    sine = angle * functools.reduce(lambda inner, term: inner * angle**2 + term, _SINE)
    return jnp.sqrt(1e-30 - 2 * jnp.log(uniform) * variance) * sine  # A root has no slope at 0.


@functools.partial(layers.jit, static_argnames="trials")
def name(
    key: Array, network: Network, parameters: Parameters = PUBLISHED, trials: int = 1
) -> Trials:
    """Names the target `trials` times. Activations are differentiable in the parameters."""
    p, features = parameters, len(network.meanings)
    keys = jax.random.split(key, (2, STEPS + 1, 2))
    mixed = layers.uniform(keys[0, 0, 0], (trials,), 12**-0.5) + 0.5 < p.mixed_share
    present = jnp.where(mixed, network.present[1, :, None], network.present[0, :, None])
    weights = jnp.concatenate([p.semantic * network.meanings, p.phonological * network.sounds])

    def noisy(key: Array, own: Array, net: Array) -> Array:
        mean = (1 - p.decay) * own + net
        # The two noises are independent, so one draw serves.
        variance = p.intrinsic_noise**2 + (p.activation_noise * output(mean)) ** 2
        return mean + _normal(key, variance)

    def step(state: _Layers, keys: Array) -> tuple[_Layers, tuple[Array, Array]]:
        from_words = total(map(jnp.outer, weights.T, state.from_words))
        words = present * noisy(keys[0], state.words, state.for_words)
        others = noisy(keys[1], state.others, from_words)
        return layers_of(words, others), (words, others[features:])

    def layers_of(words: Array, others: Array) -> _Layers:
        return _Layers(words, others, output(words), dot(weights.T, output(others)))

    pictured = jnp.pad(p.feature_jolt * network.meanings[:, :1], ((0, len(network.sounds)), (0, 0)))
    start = layers_of(jnp.zeros(present.shape), jnp.tile(pictured, trials))
    state, first = lax.scan(step, start, keys[0, 1:])
    selected = jnp.where(present, state.words, -jnp.inf).argmax(axis=0)
    jolt = p.word_jolt * jax.nn.one_hot(selected, len(present), axis=0)
    state, second = lax.scan(step, layers_of(state.words + jolt, state.others), keys[1, 1:])

    available = network.slots[..., None] & (network.sounds @ present > 0)
    said = jnp.where(available, state.others[features:], -jnp.inf).argmax(axis=1)
    matches = (network.sounds[said] > 0).all(axis=0) & present.T
    scored = network.categories[matches.argmax(axis=1)]
    category = jnp.where(matches.any(axis=1), scored, CATEGORIES.index("nonword"))
    words, phonemes = (
        jnp.concatenate([0 * one[:1], one, two]).transpose(2, 0, 1)
        for one, two in zip(first, second, strict=True)
    )
    return Trials(words, phonemes, selected, said.T, category)


@layers.jit
def proportions(
    key: Array, network: Network, parameters: Parameters = PUBLISHED, trials: ArrayLike = 100_000
) -> Array:
    """The share of the responses in each of `CATEGORIES`. Memory does not grow with `trials`."""

    def count(part: Array, counts: Array) -> Array:
        category = name(
            jax.random.fold_in(key, part), network, parameters, _TRIALS_AT_ONCE
        ).category
        wanted = part * _TRIALS_AT_ONCE + jnp.arange(_TRIALS_AT_ONCE) < trials
        return counts + ((category == jnp.arange(len(counts))[:, None]) & wanted).sum(axis=1)

    parts = -(-jnp.asarray(trials) // _TRIALS_AT_ONCE)
    return lax.fori_loop(0, parts, count, jnp.zeros(len(CATEGORIES), int)) / trials
