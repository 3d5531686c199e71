import math

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from zoo.config import OptimizerConfig
from zoo.training.contrastive import Contrastive, repeated, sigmoid_loss, softmax_loss
from zoo.training.objectives import Classification
from zoo.training.optimizers import make_optimizer, make_schedule

NO_REPEATS = np.zeros((4, 4), bool)


@pytest.mark.parametrize(
    ("rule", "label", "errors"),
    [
        ("perceptron", 1, [-1, 1]),
        ("perceptron", 0, [0, 0]),
        ("delta", 1, [-2, 0.5]),
        ("hebb", 0, [0.5, -0.5]),
    ],
)
def test_a_classic_rule_moves_the_weights_as_its_formula_says(rule, label, errors):
    inputs, weights = jnp.float32([[1, 2]]), jnp.float32([[2, 0.5], [0, 0]])

    def loss(weights):
        return Classification(rule).loss(
            {}, inputs @ weights, jnp.array([label]), jnp.array([0]), None
        )[0]

    np.testing.assert_allclose(-jax.grad(loss)(weights), np.outer(inputs, errors), atol=1e-6)


def test_the_margin_loss_is_on_each_logits_sigmoid():
    lengths = np.float32([[0.95, 0.05, 0.1], [0.5, 0.7, 0.05]])
    logits, first = np.log(lengths / (1 - lengths)), np.zeros(2, int)
    loss, metrics = Classification(kind="margin").loss({}, logits, first, np.arange(2), None)
    assert loss == pytest.approx((0 + 0.4**2 + 0.5 * 0.6**2) / 2, abs=1e-6)
    assert metrics["accuracy"] == 0.5


def test_contrastive_losses_have_their_closed_forms():
    assert softmax_loss(jnp.ones((4, 4)), NO_REPEATS) == pytest.approx(math.log(4))
    assert softmax_loss(jnp.eye(4), NO_REPEATS) == pytest.approx(0.7437, abs=1e-4)
    expected = math.log(2) + 3 * 4.54e-5
    assert sigmoid_loss(10 * jnp.eye(4) - 10, NO_REPEATS) == pytest.approx(expected, abs=1e-6)


def test_repeated_images_and_captions_are_not_negatives():
    repeats = repeated(np.array([0, 0, 1, 2]), np.array([0, 1, 1, 2]))
    assert np.argwhere(repeats).tolist() == [[0, 1], [1, 0], [1, 2], [2, 1]]
    rivals = np.array([2, 1, 2, 3])
    assert softmax_loss(jnp.eye(4), repeats) == pytest.approx(np.log(1 + rivals / np.e).mean())
    expected = np.log(1 + 1 / np.e) + np.log(2) * rivals.mean()
    assert sigmoid_loss(jnp.eye(4), repeats) == pytest.approx(expected)


def test_the_temperature_is_capped_and_takes_no_decay():
    params = {("logit_scale",): jnp.float32(9), ("kernel",): jnp.full((2, 2), 9.0)}
    capped = Contrastive(None).constrain(params)
    assert 99.99 < np.exp(capped["logit_scale",]) <= 100
    assert (capped["kernel",] == 9).all()
    optimizer = make_optimizer(OptimizerConfig(weight_decay=1.0), "gradient", lambda _: 0.1, params)
    updates, _ = optimizer.update(optax.tree.zeros_like(params), optimizer.init(params), params)
    assert updates["logit_scale",] == 0
    np.testing.assert_allclose(updates["kernel",], -0.9, rtol=1e-6)


@pytest.mark.parametrize("steps", [1, 2, 50])
@pytest.mark.parametrize("kind", ["cosine", "linear", "constant"])
def test_a_schedule_peaks_at_the_rate_and_wastes_no_step(kind, steps):
    rates = make_schedule(OptimizerConfig(schedule=kind, learning_rate=0.5), steps)(
        np.arange(steps)
    )
    assert rates.max() == pytest.approx(0.5)
    assert rates.min() > 0
    assert steps < 50 or (rates[-1] < 0.02) == (kind != "constant")


@pytest.mark.parametrize("name", ["adamw", "sgd", "muon"])
def test_an_optimizer_starts_from_zeros_and_reaches_a_minimum(name):
    target = {("filters",): jnp.eye(4).reshape(1, 1, 4, 4), ("bias",): jnp.ones(4)}
    params = {("filters",): jnp.full((1, 1, 4, 4), 0.5), ("bias",): jnp.zeros(4)}
    config = OptimizerConfig(name=name, learning_rate=0.1, weight_decay=0.0)
    optimizer = make_optimizer(config, "gradient", make_schedule(config, 300), params)
    state = optimizer.init(params)
    assert not any(leaf.any() for leaf in jax.tree.leaves(state))  # The trainer relies on this.

    def step(_, carry):
        updates, state = optimizer.update(optax.tree.sub(carry[0], target), carry[1], carry[0])
        return optax.apply_updates(carry[0], updates), state

    found, _ = jax.lax.fori_loop(0, 300, step, (params, state))
    assert optax.tree.norm(optax.tree.sub(found, target)) < 0.02
