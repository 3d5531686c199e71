"""Optimizers and schedules, from a recipe."""

from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
import optax

from zoo.config import OptimizerConfig, Rule
from zoo.training.freezing import ParamPath, select

Params = dict[ParamPath, jax.Array]

MUON_MOMENTUM = 0.6
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


def make_schedule(config: OptimizerConfig, steps: int) -> optax.Schedule:
    """A linear warm-up to the learning rate, then the decay. No step has a rate of zero."""
    warmup = int(config.warmup * steps)
    decay = {
        "cosine": optax.cosine_decay_schedule(1.0, steps - warmup),
        "linear": optax.linear_schedule(1.0, 0.0, steps - warmup),
        "constant": optax.constant_schedule(1.0),
    }[config.schedule]

    def schedule(step: Any) -> jax.Array:
        share = jnp.where(step < warmup, (step + 1) / (warmup + 1), decay(step - warmup))
        return config.learning_rate * share

    return schedule


def make_optimizer(
    config: OptimizerConfig, rule: Rule, schedule: optax.Schedule, paths: Iterable[ParamPath]
) -> optax.GradientTransformation:
    """`paths` names every parameter; the optimizer is given only those that are not frozen."""
    if rule != "gradient":
        return optax.sgd(schedule)  # The classic rules are exactly their objectives' gradients.
    paths = list(paths)
    scales = {
        path: scale for glob, scale in config.rate_scale.items() for path in select(glob, paths)
    }
    rescale = optax.stateless(
        lambda updates, _: jax.tree.map_with_path(
            lambda place, each: scales.get(place[0].key, 1.0) * each, updates
        )
    )
    # Biases, gains and the temperature take no decay.
    decay = optax.add_decayed_weights(
        config.weight_decay, lambda params: {path: each.ndim > 1 for path, each in params.items()}
    )
    momentum = optax.trace(config.momentum, nesterov=config.name != "momentum")
    stages = [optax.clip_by_global_norm(config.clip_norm)] if config.clip_norm else []
    match config.name:
        case "adamw":
            stages += [optax.scale_by_adam(config.momentum), decay, rescale]
        case "sgd" | "momentum":
            stages += [decay, momentum, rescale]
        case "muon":
            rest = optax.chain(rescale, optax.add_decayed_weights(config.weight_decay), momentum)
            filters = optax.chain(
                optax.trace(MUON_MOMENTUM, nesterov=True),
                optax.stateless_with_tree_map(lambda update, _: _orthogonalized(update)),
                rescale,
            )
            stages += [optax.partition({"filters": filters, "rest": rest}, _kinds)]
    stages += [optax.scale_by_learning_rate(schedule)]
    if config.name == "muon":
        stages += [optax.stateless_with_tree_map(_renormalized)]
    return optax.chain(*stages)


def _kinds(params: Params) -> dict[ParamPath, str]:
    return {path: "filters" if each.ndim == 4 else "rest" for path, each in params.items()}


def _orthogonalized(update: jax.Array) -> jax.Array:
    """Three Newton-Schulz steps push the singular values of the filters' update towards 1.

    optax's Muon also rescales by shape and pairs with Adam, which the record's recipe does not.
    """
    a, b, c = NEWTON_SCHULZ
    x = update.reshape(-1, update.shape[-1])
    x /= jnp.linalg.norm(x) + 1e-7
    for _ in range(3):
        gram = x.T @ x
        x = a * x + x @ (b * gram + c * gram @ gram)
    return x.reshape(update.shape)


def _renormalized(update: jax.Array, weights: Any) -> jax.Array:
    """Also resets each bank of filters to an average filter of unit length, as airbench does."""
    if update.ndim != 4:
        return update
    return update + weights * (weights.shape[-1] ** 0.5 / jnp.linalg.norm(weights.ravel()) - 1)
