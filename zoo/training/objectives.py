"""What a classifier minimises. The trainer knows an objective only through `Objective`."""

import dataclasses
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import optax

from zoo.config import ClassLoss, Rule
from zoo.models.calling import Variables
from zoo.training.optimizers import Params

Metrics = dict[str, jax.Array]


class Objective(Protocol):
    def loss(
        self,
        variables: Variables,
        outputs: jax.Array,
        targets: Any,
        rows: jax.Array,
        key: jax.Array,
    ) -> tuple[jax.Array, Metrics]:
        """Scores a batch's outputs. `targets` covers all the examples; `rows` are the batch's."""

    def labels(self, targets: Any, rows: jax.Array) -> jax.Array | None:
        """The batch's classes, if it has any, for a module whose own loss needs them."""

    def constrain(self, params: Params) -> Params:
        """Puts parameters back within their bounds after a step."""


def margin_loss(logits: jax.Array, wanted: jax.Array) -> jax.Array:
    """Sabour et al.'s (2017): the wanted sigmoid should pass 0.9, and the rest stay under 0.1."""
    presence = jax.nn.sigmoid(logits)
    short, over = jax.nn.relu(0.9 - presence), jax.nn.relu(presence - 0.1)
    return (wanted * short**2 + 0.5 * (1 - wanted) * over**2).sum(axis=1)


_CLASS_LOSSES = {"softmax": optax.softmax_cross_entropy, "margin": margin_loss}


@dataclasses.dataclass(frozen=True)
class Classification:
    """A loss on the logits, or the function whose gradient is one of the classic learning rules."""

    rule: Rule = "gradient"
    label_smoothing: float = 0.0
    kind: ClassLoss = "softmax"

    def loss(
        self,
        variables: Variables,
        outputs: jax.Array,
        targets: Any,
        rows: jax.Array,
        key: jax.Array,
    ) -> tuple[jax.Array, Metrics]:
        labels, guesses, classes = targets[rows], outputs.argmax(axis=1), outputs.shape[1]
        wanted = jax.nn.one_hot(labels, classes)
        match self.rule:
            case "gradient":
                smoothed = optax.smooth_labels(wanted, self.label_smoothing)
                losses = _CLASS_LOSSES[self.kind](outputs, smoothed)
            case "perceptron":  # Add the input to the right class, take it from the guessed one.
                losses = ((jax.nn.one_hot(guesses, classes) - wanted) * outputs).sum(axis=1)
            case "delta":  # Add the input in proportion to each output's error.
                losses = optax.l2_loss(outputs, wanted).sum(axis=1)
            case "hebb":  # Add the input times the target, whatever the output was.
                losses = -((wanted - 1 / classes) * outputs).sum(axis=1)
        return losses.mean(), {"accuracy": jnp.mean(guesses == labels)}

    def labels(self, targets: Any, rows: jax.Array) -> jax.Array:
        return targets[rows]

    def constrain(self, params: Params) -> Params:
        return params
