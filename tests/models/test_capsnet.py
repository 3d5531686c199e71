import jax
import numpy as np
import pytest
from scipy.special import expit, softmax

import zoo
from zoo.models.capsnet import route, squash

KEY = jax.random.key(0)


@pytest.mark.parametrize(("reconstruction", "count"), [(0.0, 6_804_224), (0.0005, 8_215_568)])
def test_the_published_counts(reconstruction, count):
    model = zoo.create_model("capsnet", reconstruction=reconstruction)
    params = jax.eval_shape(model.init, KEY, np.zeros((1, 28, 28, 1), np.float32))["params"]
    sizes = {name: sum(x.size for x in jax.tree.leaves(each)) for name, each in params.items()}
    assert sum(sizes.values()) == count
    assert sizes.pop("decoder", 0) == (1_411_344 if reconstruction else 0)
    assert sizes == {"conv1": 20_992, "primary": 5_308_672, "capsules": 1_474_560}


def test_squashing_keeps_the_direction_and_bounds_the_length():
    direction = np.float32([0.6, -0.8])
    found = jax.jit(squash)(np.outer(np.float32([0, 0.5, 1, 3]), direction))
    np.testing.assert_allclose(found, np.outer([0, 0.2, 0.5, 0.9], direction), atol=1e-6)


@pytest.mark.parametrize("passes", [1, 3])
def test_routing_is_the_papers_procedure(passes):
    votes = np.random.default_rng(0).normal(size=(2, 3, 5, 4)).astype(np.float32)
    priors = np.zeros(votes.shape[:3])
    for _ in range(passes):
        sums = (softmax(priors, axis=1)[..., None] * votes).sum(axis=2)
        norms = np.linalg.norm(sums, axis=-1, keepdims=True)
        priors += (votes * (sums * norms / (1 + norms**2))[:, :, None]).sum(axis=-1)
    with jax.default_matmul_precision("highest"):
        np.testing.assert_allclose(jax.jit(route, static_argnums=1)(votes, passes), sums, atol=1e-5)


def test_logits_are_lengths_and_the_decoder_sees_only_the_labels_capsule():
    model = zoo.create_model("capsnet", num_classes=3, width=2, primary=(2, 4), decoder=(8,))
    pixels = np.random.default_rng(0).integers(0, 2, (2, 9, 9, 1)).astype(np.float32)
    labels = np.array([2, 0])

    @jax.jit
    def outputs():
        variables, seen = model.init(KEY, pixels), {}

        def run(tap):
            images = 3 * pixels - 1
            return model.apply(variables, images, tap=tap, labels=labels, mutable="losses")

        logits, sown = run(
            {x: lambda y, x=x: seen.setdefault(x, y) for x in ("capsules", "decoder")}
        )
        error = jax.grad(
            lambda x: run({"capsules": lambda _: x})[1]["losses"]["reconstruction"][0].sum()
        )
        return logits, sown["losses"], seen, error(seen["capsules"])

    logits, losses, seen, gradient = jax.device_get(outputs())
    np.testing.assert_allclose(expit(logits), np.linalg.norm(seen["capsules"], axis=-1), atol=1e-4)
    expected = 0.0005 * np.square(seen["decoder"] - pixels).sum(axis=(1, 2, 3))
    np.testing.assert_allclose(losses["reconstruction"][0], expected, rtol=1e-4)
    np.testing.assert_array_equal(gradient.any(axis=-1), np.eye(3)[labels])
