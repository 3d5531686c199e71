"""The loop that every learning rule of these small models runs in.

Unlike the trainer, it takes examples in the order given, keeps every step and can be vmapped.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
from jax.typing import ArrayLike

WeightsT = TypeVar("WeightsT")


def learn(
    change: Callable[[WeightsT, Any], WeightsT],
    weights: WeightsT,
    examples: Any,
    rate: ArrayLike,
    *,
    epochs: int | None = None,
    constrain: Callable[[WeightsT], WeightsT] = lambda weights: weights,
    record: Callable[[WeightsT], Any] = lambda weights: weights,
) -> tuple[WeightsT, Any]:
    """Adds `rate * change(weights, example)` for each example, or `epochs` times without any.

    Returns the last weights, and what `record` made of the weights after each step.
    """

    def step(weights: WeightsT, example: Any) -> tuple[WeightsT, Any]:
        moved = jax.tree.map(lambda w, dw: w + rate * dw, weights, change(weights, example))
        moved = constrain(moved)
        return moved, record(moved)

    return jax.lax.scan(step, weights, examples, length=epochs)


def downhill(error: Callable[[Any, Any], jax.Array]) -> Callable[[Any, Any], Any]:
    """The change that gradient descent makes. Through a hidden layer, it is back-propagation."""
    return jax.grad(lambda weights, example: -error(weights, example))
