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
        hidden = jnp.tanh(drive + context @ weights.context)
        return hidden, hidden

    drives = jnp.moveaxis(inputs, -2, 0) @ weights.input + weights.hidden_bias
    return jnp.moveaxis(lax.scan(step, jnp.zeros_like(drives[0]), drives)[1], 0, -2)


def _read_out(weights: Weights, hidden: Array) -> Array:
    return jax.nn.log_softmax(hidden @ weights.output + weights.word_bias)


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
    steps: int = 1000,
    learning_rate: ArrayLike = 0.01,
    noise: ArrayLike = 0.35,
) -> tuple[Weights, Array]:
    """Learns `sequences` of those `lengths`, heard through noise with that standard deviation.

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

    def drawn(key: Array, below: ArrayLike) -> Array:
        fraction = layers.uniform(key, (_BATCH,), 12**-0.5) + 0.5
        return jnp.minimum(fraction * below, below - 1).astype(int)

    def loss(weights: Weights, keys: Array) -> tuple[Array, Array]:
        chosen = drawn(keys[0], words)
        heard = inputs[chosen] + noise * layers.uniform(keys[1], (_BATCH, *inputs.shape[1:]), 1.0)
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
