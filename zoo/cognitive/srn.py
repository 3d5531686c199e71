"""A simple recurrent network (Elman, 1990) that learns to name the word it is hearing.

It gets the features of one phoneme at each step, and its own hidden units from the step before.
Unlike Elman's, it learns by backpropagation through the whole word, and has a unit for each word.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array, lax
from jax.typing import ArrayLike

from zoo import layers
from zoo.cognitive.units import net_input
from zoo.data.phonemes import SILENCE, Inventory

_BATCH = 128


class Weights(NamedTuple):
    input: Array  # [features, hidden]
    context: Array  # [hidden, hidden]
    hidden_bias: Array
    output: Array  # [hidden, words]
    word_bias: Array


def sequences(inventory: Inventory, words: np.ndarray) -> np.ndarray:
    """[words, steps, features] for rows of `Inventory.indices`, with silence after each word."""
    padded = np.pad(words, ((0, 0), (0, 1)), constant_values=-1)
    features = inventory.features.reshape(len(inventory.symbols), -1)
    return features[np.where(padded < 0, inventory.places[SILENCE], padded)]


def _hidden(weights: Weights, inputs: Array) -> Array:
    def step(context: Array, drive: Array) -> tuple[Array, Array]:
        hidden = jnp.tanh(drive + net_input(context, weights.context))
        return hidden, hidden

    drives = net_input(jnp.moveaxis(inputs, -2, 0), weights.input) + weights.hidden_bias
    return jnp.moveaxis(lax.scan(step, jnp.zeros_like(drives[0]), drives)[1], 0, -2)


def _read_out(weights: Weights, hidden: Array) -> Array:
    return jax.nn.log_softmax(net_input(hidden, weights.output) + weights.word_bias)


@layers.jit
def log_probabilities(weights: Weights, inputs: Array) -> Array:
    """[..., steps, words] for `inputs` of [..., steps, features]."""
    return _read_out(weights, _hidden(weights, inputs))


@functools.partial(layers.jit, static_argnames=("hidden", "steps"))
def learn(
    key: Array,
    inputs: Array,
    lengths: Array,
    *,
    hidden: int = 128,
    steps: int = 800,
    learning_rate: ArrayLike = 0.01,
    mishearing: ArrayLike = 0.1,
) -> tuple[Weights, Array]:
    """Learns `sequences` of those `lengths`, a share of whose phonemes it mishears.

    Returns the weights, and at each step the share of a batch that it named right at the end.
    """
    words, _, features = inputs.shape
    keys = jax.random.split(key, (steps + 1, 3))
    shapes = (features, hidden), (hidden, hidden), (hidden, words)
    first, context, last = map(layers.by_fan_in(1.0), keys[0], shapes)
    weights = Weights(first, context, jnp.zeros(hidden), last, jnp.zeros(words))
    optimizer = optax.chain(
        optax.clip_by_global_norm(1.0),
        optax.adam(lambda step: learning_rate * (1 - step / steps)),
    )

    def fractions(key: Array, shape: tuple[int, ...]) -> Array:
        return layers.uniform(key, shape, 12**-0.5) + 0.5

    def drawn(key: Array, below: ArrayLike) -> Array:
        return jnp.minimum(fractions(key, (_BATCH,)) * below, below - 1).astype(int)

    def loss(weights: Weights, keys: Array) -> tuple[Array, Array]:
        chosen = drawn(keys[0], words)
        said = inputs[chosen]
        misheard = fractions(keys[1], said.shape[:2]) < mishearing
        misheard &= jnp.arange(said.shape[1]) < lengths[chosen, None]
        # In its place comes the phoneme that another word of the batch has there.
        heard = jnp.where(misheard[..., None], jnp.roll(said, 1, axis=0), said)
        # The read-out is most of the work, so it is asked only at one phoneme and at the silence.
        asked = jnp.stack([drawn(keys[2], lengths[chosen]), lengths[chosen]])
        logs = _read_out(weights, _hidden(weights, heard)[jnp.arange(_BATCH), asked])
        right = jax.nn.one_hot(chosen, words)
        return -(logs * right).sum(axis=-1).mean(), (logs[1].argmax(axis=1) == chosen).mean()

    def step(state: tuple[Weights, optax.OptState], keys: Array) -> tuple[tuple, Array]:
        weights, moments = state
        gradient, accuracy = jax.grad(loss, has_aux=True)(weights, keys)
        changes, moments = optimizer.update(gradient, moments)
        return (optax.apply_updates(weights, changes), moments), accuracy

    (weights, _), accuracies = lax.scan(step, (weights, optimizer.init(weights)), keys[1:])
    return weights, accuracies
