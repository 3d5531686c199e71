"""What a dual encoder minimises: CLIP's softmax loss, or SigLIP's sigmoid loss."""

import dataclasses
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from zoo.data.captions import Captions
from zoo.data.tokenizer import Tokenizer
from zoo.models.calling import Caller, Variables
from zoo.training.objectives import Metrics
from zoo.training.optimizers import Params
from zoo.training.parts import in_parts

# The float32 just below ln 100, whose exponential cannot round up past 100.
LARGEST_LOG_SCALE = float(np.nextafter(np.float32(math.log(100)), np.float32(0)))


def softmax_loss(logits: jax.Array, repeats: jax.Array) -> jax.Array:
    """The mean of both directions' cross-entropies. `repeats` pairs take no part in it."""
    rivals = jnp.where(repeats, -jnp.inf, logits)
    totals = jax.nn.logsumexp(rivals, axis=1) + jax.nn.logsumexp(rivals, axis=0)
    return jnp.mean(totals / 2 - logits.diagonal())


def sigmoid_loss(logits: jax.Array, repeats: jax.Array) -> jax.Array:
    signs = 2 * jnp.eye(len(logits)) - 1
    return -jnp.where(repeats, 0, jax.nn.log_sigmoid(signs * logits)).sum() / len(logits)


def repeated(images: jax.Array, texts: jax.Array) -> jax.Array:
    """Marks pairs that share an image or a text with a true pair, and so are not negatives."""
    same = (images[:, None] == images) | (texts[:, None] == texts)
    return same & ~jnp.eye(len(images), dtype=bool)


class CaptionTargets(NamedTuple):
    tokens: np.ndarray  # The distinct texts.
    choices: np.ndarray  # Example i's texts are choices[first[i] : first[i] + number[i]].
    first: np.ndarray  # This also identifies the image or, with labels, the class.
    number: np.ndarray

    @classmethod
    def of(cls, captions: Captions, tokenizer: Tokenizer) -> "CaptionTargets":
        tokens, choices, _ = captions.distinct_tokens(tokenizer)
        return cls(tokens, choices, captions.first, captions.count)


@dataclasses.dataclass(frozen=True)
class Contrastive:
    caller: Caller
    parts: int = 1

    def loss(
        self,
        variables: Variables,
        outputs: jax.Array,
        targets: CaptionTargets,
        rows: jax.Array,
        key: jax.Array,
    ) -> tuple[jax.Array, Metrics]:
        first = targets.first[rows]
        chosen = targets.choices[
            first + jax.random.randint(key, rows.shape, 0, targets.number[rows])
        ]
        if len(targets.tokens) <= len(rows) // self.parts:  # A few prompts: encode each once.
            texts = self.caller.texts(variables, jnp.asarray(targets.tokens))[chosen]
        else:
            texts = in_parts(
                lambda tokens, _: self.caller.texts(variables, tokens),
                targets.tokens[chosen],
                self.parts,
            )
        params = variables["params"]
        scale, repeats = jnp.exp(params["logit_scale"]), repeated(first, chosen)
        logits = scale * outputs @ texts.T
        if "logit_bias" in params:
            loss = sigmoid_loss(logits + params["logit_bias"], repeats)
        else:
            loss = softmax_loss(logits, repeats)
        matched = jnp.where(repeats, -jnp.inf, logits).argmax(axis=1) == jnp.arange(len(rows))
        return loss, {"accuracy": matched.mean(), "logit_scale": scale}

    def labels(self, targets: CaptionTargets, rows: jax.Array) -> None:
        return None

    def constrain(self, params: Params) -> Params:
        """Clamps the parameter and not its use, so that it can come back down from the cap."""
        return {
            path: each.clip(0, LARGEST_LOG_SCALE) if path == ("logit_scale",) else each
            for path, each in params.items()
        }
