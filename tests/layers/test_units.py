import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose

import zoo
from zoo import layers
from zoo.cognitive.xor import INPUTS, TARGETS
from zoo.layers.weighted_units import singles_and_pairs

KEY = jax.random.key(0)
TYPES = ["threshold", "stochastic", "radial_basis", "sigma_pi", "cubic"]


def test_the_pointwise_units_have_their_textbook_values():
    gains = np.array([0.5, 1, 2])

    @jax.jit
    def values():
        slope = jax.vmap(jax.grad(layers.sigmoid), (None, 0))
        return (
            layers.threshold(np.array([0, 1, 2]), 1),
            layers.piecewise_linear(np.array([0, 2, 3.5, 9]), 1, 3),
            layers.sigmoid(1, gains),
            slope(0.0, gains),
            layers.gaussian(np.array([1, 3, -1]), 1, 2),
        )

    expected = [0, 1, 1], [0, 0.5, 1, 1], [0.6225, 0.7311, 0.8808], gains / 4, [1, 0.6065, 0.6065]
    for found, wanted in zip(values(), expected, strict=True):
        assert_allclose(found, wanted, atol=5e-5)


def test_a_stochastic_unit_goes_from_a_step_to_a_coin_as_it_warms():
    temperatures = np.array([[1e-6], [0.5], [1], [2], [1e6]])
    fired = np.array(jax.jit(layers.stochastic)(np.ones((5, 100_000)), KEY, temperatures))
    assert set(fired.ravel()) == {0, 1}
    assert fired[0].all()
    assert_allclose(fired.mean(axis=1), [1, 0.8808, 0.7311, 0.6225, 0.5], atol=0.005)


def test_a_radial_basis_unit_answers_to_distance():
    x, centres = np.array([[1.0, 2], [1, 4], [3, 2]]), np.array([[1.0, 0], [2, 0]])
    one, several = jax.jit(lambda: [layers.radial_basis(x, c, 2) for c in (x[0], centres)])()
    assert_allclose(one, [1, 0.6065, 0.6065], atol=5e-5)
    assert_allclose(several, np.c_[one, np.exp(-np.square(x).sum(axis=1) / 8)], rtol=1e-5)


def test_one_sigma_pi_unit_computes_xor():
    xor = jax.jit(lambda x: layers.sigma_pi(x, [1, 1, -2], [(0,), (1,), (0, 1)]))
    assert xor(INPUTS).tolist() == [0, 1, 1, 0]
    with pytest.raises(zoo.ZooError, match="names input 2"):
        layers.sigma_pi(INPUTS, [1], [(0, 2)])


def test_a_sigma_pi_layer_takes_all_pairs_of_few_inputs_and_few_pairs_of_many():
    assert singles_and_pairs(3) == [(0,), (1,), (2,), (0, 1), (1, 2), (0, 2)]
    assert len(singles_and_pairs(5000)) == 10_000


def test_a_cubic_unit_holds_any_truth_table_and_interpolates():
    tables = np.arange(16)[:, None] >> np.arange(4) & 1
    assert (jax.jit(layers.cubic)(INPUTS, tables[:, None]) == tables).all()
    inside = jax.jit(layers.cubic)(np.array([0.25, 0.5]), np.array([0, 2, 8, 16]))
    assert inside == 0.75 * 1 + 0.25 * 12
    with pytest.raises(zoo.ZooError, match="needs 4 values"):
        layers.cubic(INPUTS, np.ones(3))


@pytest.mark.parametrize("unit", TYPES)
def test_the_hidden_layer_of_an_mlp_learns_xor_with_each_type(unit):
    model = zoo.create_model("mlp", num_classes=2, hidden=[8], unit=unit, gain=2)
    x, labels, optimizer = 2 * INPUTS - 1, TARGETS["XOR"].astype(int), optax.adam(0.05)

    def loss(variables, key):
        logits = model.apply(variables, x, train=True, rngs={"dropout": key})
        return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()

    def step(state, key):
        updates, moments = optimizer.update(jax.grad(loss)(state[0], key), state[1])
        return (optax.apply_updates(state[0], updates), moments), None

    @jax.jit
    def trained(key):
        start = model.init(key, x)
        end = jax.lax.scan(step, (start, optimizer.init(start)), jax.random.split(key, 300))[0][0]
        return start["params"]["fc1"], end["params"]["fc1"], model.apply(end, x)

    start, end, logits = jax.device_get(trained(jax.random.key(0, impl="unsafe_rbg")))
    assert (logits.argmax(axis=1) == labels).all()
    assert all(np.abs(end[name] - start[name]).max() > 0.01 for name in start)


@pytest.mark.parametrize("unit", [*TYPES, "piecewise_linear", "gaussian"])
def test_each_type_keeps_the_precision_and_the_names_of_activations(unit):
    model, seen = zoo.create_model("mlp", hidden=[6, 5], unit=unit), {}
    tap = {name: lambda x, name=name: seen.setdefault(name, x) for name in ("fc1.pre", "fc2")}
    images = jax.ShapeDtypeStruct((2, 3, 3, 1), jnp.bfloat16)
    logits, variables = jax.eval_shape(lambda x: model.init_with_output(KEY, x, tap=tap), images)
    assert (logits.dtype, seen["fc1.pre"].shape, seen["fc2"].shape) == ("bfloat16", (2, 6), (2, 5))
    assert list(variables["params"]) == ["fc1", "fc2", "logits"]
    assert {leaf.dtype.name for leaf in jax.tree.leaves(variables)} == {"float32"}


@pytest.mark.parametrize(("unit", "gain"), [("sigmoid", 1), ("sigmoid", 3), ("stochastic", 3)])
def test_gain_scales_the_net_input_and_only_training_is_stochastic(unit, gain):
    model = zoo.create_model("mlp", num_classes=2, hidden=[2], unit=unit, gain=gain)
    layer = {"kernel": np.eye(2, dtype=np.float32), "bias": np.zeros(2, np.float32)}
    variables = {"params": {"fc1": layer, "logits": layer}}

    @jax.jit
    def both(key):
        return [model.apply(variables, INPUTS, train=x, rngs={"dropout": key}) for x in (0, 1)]

    inferred, training = both(KEY)
    assert_allclose(inferred, 1 / (1 + np.exp(-gain * INPUTS)), atol=1e-3)
    assert np.isin(training, (0, 1)).all() == (unit == "stochastic")


def test_an_mlp_names_the_nearest_type_of_unit():
    with pytest.raises(zoo.ZooError, match="Did you mean 'radial_basis'"):
        zoo.create_model("mlp", unit="radial").init(KEY, INPUTS)
