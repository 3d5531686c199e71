"""The small models in stock Flax layers, and a plain jitted training loop for them."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import optax
from cases import Case
from flax import linen as nn


class Stock(nn.Module):
    """An MLP with no `widths`, LeNet with two, and the small AlexNet with five."""

    num_classes: int = 10
    widths: tuple[int, ...] = ()
    hidden: tuple[int, ...] = ()

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        for index, width in enumerate(self.widths):
            size, padding = (5, 0 if index else 2) if len(self.widths) == 2 else (3, 1)
            x = nn.relu(nn.Conv(width, (size, size), padding=padding)(x))
            if index in (0, 1, 4):
                x = nn.max_pool(x, (2, 2), (2, 2))
        x = x.reshape(len(x), -1)
        for width in self.hidden:
            x = nn.relu(nn.Dense(width)(x))
        return nn.Dense(self.num_classes)(x)


def prepare(case: Case, precision: str) -> Callable[[int], Any]:
    """Returns a function that takes so many bare steps, on one fixed batch."""
    model, optimizer, key = Stock(**case.architecture), optax.adamw(1e-3), jax.random.key(0)
    shape = (case.batch_size, case.image_size, case.image_size, case.channels)
    batch = jax.random.normal(key, shape, precision), jnp.arange(case.batch_size) % 10

    def loss(params: Any, images: jax.Array, labels: jax.Array) -> jax.Array:
        logits = model.apply(jax.tree.map(lambda x: x.astype(precision), params), images)
        return optax.softmax_cross_entropy_with_integer_labels(jnp.float32(logits), labels).mean()

    @functools.partial(jax.jit, donate_argnums=(0, 1))
    def step(params: Any, moments: Any, *batch: jax.Array) -> Any:
        updates, moments = optimizer.update(jax.grad(loss)(params, *batch), moments, params)
        return optax.apply_updates(params, updates), moments

    params = jax.jit(model.init)(key, batch[0])
    state = params, jax.jit(optimizer.init)(params)

    def run(steps: int) -> None:
        nonlocal state
        for _ in range(steps):
            state = step(*state, *batch)
        jax.block_until_ready(state)

    return run
