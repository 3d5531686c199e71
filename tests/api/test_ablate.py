import re
import shutil

import jax
import numpy as np
import pytest
from scipy.special import log_softmax

import zoo
from tests.support import ROOT, bands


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
    assert (effect["examples"], effect["before"]["accuracy"]) == (12, 1)
    assert effect["after"]["accuracy"] == pytest.approx(1 / 3)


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


def test_the_manual_runs(band_run, band_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(band_run, "runs/lenet")
    shutil.copytree(band_folder, "stimuli")
    shutil.copy("stimuli/a/0.png", "a.png")
    shutil.copy("stimuli/b/1.png", "b.png")
    names = {}
    for block in re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/instruments.md").read_text(), re.S
    ):
        exec(block, names)
    assert names["top_images"].shape == (8, 9)
    assert [each["units"] for each in names["every_unit"]] == [[unit] for unit in range(8)]
    assert len({each["after"]["loss"] for each in names["every_unit"]}) > 2
    assert names["saliency"].any()
    assert np.ptp(names["by_unit"], axis=0).min() > 0
