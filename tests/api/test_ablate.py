import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import linen as nn
from scipy.special import log_softmax

import zoo
from tests.support import bands
from zoo.interpret import interventions
from zoo.layers import NO_TAPS, Dense, flatten


@pytest.fixture(scope="module")
def net(band_run):
    return zoo.load(band_run)


def test_the_loss_per_class_is_that_of_a_net_without_those_weights(net):
    images, labels = bands(9, seed=4)
    data = images, np.array(net.classes)[labels]
    hidden, head = net.activations(images, "fc1")["fc1"], net.variables["params"]["logits"]
    units = np.argsort(-hidden.std(axis=0))[:3]
    for value, stand_in in ((0.0, 0.0), ("mean", hidden.mean(axis=0)[units])):
        changed = hidden.copy()
        changed[:, units] = stand_in
        logs = log_softmax(changed @ np.array(head["kernel"]) + np.array(head["bias"]), axis=1)
        expected = [-logs[labels == each, each].mean() for each in range(3)]
        effect = zoo.ablate(net, "fc1", units, data, value=value)
        after = effect["after"]["per_class_loss"]
        np.testing.assert_allclose(list(after.values()), expected, rtol=0.03, atol=1e-5)
        assert effect["change"]["loss"] == effect["after"]["loss"] - effect["before"]["loss"] > 0


def test_without_a_whole_layer_it_is_at_chance_on_its_held_out_data(net):
    effect = zoo.ablate(net, "conv2")
    assert (effect["examples"], effect["before"]["accuracy"]) == (16, 1)
    assert sorted(effect["after"]["per_class_accuracy"].values()) == [0, 0, 1]


def test_a_patch_has_the_gradient_of_its_units_weights(net):
    inputs = net.preprocess(bands(1)[0])

    def logit(value, unit):
        return net.apply(inputs, tap={"fc1": zoo.replace_units(unit, value)})[0, 2]

    both = jax.jit(jax.vmap(jax.value_and_grad(logit), (None, 0)))
    logits, slopes = both(1.0, np.arange(25))
    weights = net.variables["params"]["logits"]["kernel"]
    np.testing.assert_allclose(slopes[:24], weights[:, 2], atol=1e-3)
    assert np.isnan(logits).tolist() == [False] * 24 + [True]


def test_mistakes(net):
    inputs = net.preprocess(bands(1)[0])
    for tap, message in (
        ({"conv": abs}, "Did you mean 'conv2'"),
        ({"conv2": zoo.replace_units(8)}, "0 to 7"),
        ({"conv2": zoo.replace_units(1, np.ones(3))}, r"shape \(3,\)"),
    ):
        with pytest.raises(zoo.ZooError, match=message):
            jax.eval_shape(lambda x, tap=tap: net.apply(x, tap=tap), inputs)
    with pytest.raises(zoo.ZooError, match="for one example"):
        zoo.ablate(net, "fc1", 0, value=np.zeros((12, 24)))


def test_a_sweep_from_the_layer_equals_whole_runs_and_compiles_once(net):
    every = zoo.ablate(net, "conv2", each=True, value="mean")
    assert [each["units"] for each in every] == [[unit] for unit in range(8)]
    assert len({each["after"]["loss"] for each in every}) > 2
    programs = interventions._replacing.cache_info().misses
    assert zoo.ablate(net, "conv2", "3-7", each=True, value="mean") == every[3:]
    assert interventions._replacing.cache_info().misses == programs
    for unit in (0, 5):
        alone = zoo.ablate(net, "conv2", unit, value="mean")["after"]["per_class_loss"]
        assert every[unit]["after"]["per_class_loss"] == pytest.approx(alone, rel=0.03, abs=1e-5)


def test_a_sweep_runs_the_whole_network_where_a_path_goes_around_the_layer(tmp_path):
    @zoo.register_model("bypassed")
    class Bypassed(nn.Module):
        num_classes: int

        @nn.compact
        def __call__(self, x, tap=NO_TAPS):
            x = flatten(x)
            both = jnp.concatenate([Dense(4, name="side")(x, tap), jnp.where(x > 0, x, 0)], axis=1)
            return Dense(self.num_classes, name="logits")(both, tap)

    data = bands(30)
    net = zoo.train("bypassed", data, workdir=tmp_path, steps=2, batch_size=8)
    harness, examples = net.harness(), net.examples(data[0])
    assert interventions.as_layer_values(harness, examples, "side") is None
    assert len(interventions.as_layer_values(harness, examples, "logits")) == 30
