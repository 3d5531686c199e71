"""The size of the gradient in each layer of a deep network, and whether the network learns."""

from typing import Any

import jax
import numpy as np
import optax
from flax import linen as nn

from zoo import layers
from zoo.config import OptimizerConfig
from zoo.memory import require_memory
from zoo.models.calling import Caller
from zoo.reports.figures import panels
from zoo.reports.findings import Chapter, Plot, Table
from zoo.studies.depth import training
from zoo.studies.depth.settings import Gradients
from zoo.studies.samples import Sample
from zoo.training.objectives import Classification

KINDS = {"sigmoid": "sigmoid", "relu": "ReLU", "residual": "residual ReLU"}
# Variances of the initial weights, times the number of inputs to a unit. Training starts from He's.
GAINS = {"lecun": 1.0, "he": 2.0}
TITLES = {"lecun": "Initial variance 1/n (LeCun's)", "he": "Initial variance 2/n (He's)"}
MEASURED_EXAMPLES = 256
SMALLEST = float(np.finfo(np.float32).tiny)  # A smaller gradient is computed as zero.


class Deep(nn.Module):
    """`depth` square layers between an input layer and the read-out. One array holds them all."""

    kind: str
    depth: int
    width: int
    num_classes: int

    @nn.compact
    def __call__(self, images: jax.Array) -> jax.Array:
        unit = layers.unit_named("sigmoid" if self.kind == "sigmoid" else "relu")
        shape, deviation = (self.depth, self.width, self.width), (GAINS["he"] / self.width) ** 0.5
        kernels = self.param("kernels", layers.uniform, shape, deviation)
        biases = self.param("biases", nn.initializers.zeros, shape[:2])

        def layer(x: jax.Array, weights: Any) -> tuple[jax.Array, None]:
            y = layers.matmul(unit(x), weights[0]) + weights[1]
            # Scaled so that the sum of all the branches does not grow with their number.
            return x + y / self.depth**0.5 if self.kind == "residual" else y, None

        x = layers.Dense(self.width, name="input")(layers.flatten(images))
        x, _ = jax.lax.scan(layer, x, (kernels, biases))
        return layers.Dense(self.num_classes, name="logits")(unit(x))


def gradient_sizes(caller: Caller, batch: Sample, seeds: range) -> dict[str, list[float]]:
    """For each initial variance, each layer's gradient norm: the geometric mean over `seeds`."""

    @layers.jit
    def gradient(seed: jax.Array, scale: float, images: jax.Array, labels: jax.Array) -> jax.Array:
        params = training.drawn(caller, seed)["params"]

        def loss(kernels: jax.Array) -> jax.Array:
            logits = caller.images({"params": params | {"kernels": kernels}}, images)
            return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()

        return jax.grad(loss)(scale * params["kernels"])

    draws = np.array(seeds).astype(np.uint32)

    def typical(gain: float) -> list[float]:
        scale = (gain / GAINS["he"]) ** 0.5
        # In float64, as the square of a vanishing gradient is too small for float32.
        grads = (np.float64(gradient(seed, scale, batch.images, batch.labels)) for seed in draws)
        sizes = np.array([np.linalg.norm(each, axis=(1, 2)) for each in grads])
        return np.exp(np.log(sizes.clip(SMALLEST)).mean(axis=0)).tolist()

    return {name: typical(gain) for name, gain in GAINS.items()}


def measure(settings: Gradients, train: Sample, scored: Sample, seed: int) -> dict[str, Any]:
    batch = Sample(
        train.images[:MEASURED_EXAMPLES], train.labels[:MEASURED_EXAMPLES], train.classes
    )
    # Not Adam, which would scale a small gradient up.
    sgd = OptimizerConfig(name="sgd", learning_rate=settings.learning_rate, weight_decay=0.0)
    results = {}
    for kind in KINDS:
        size = 4 * 4 * settings.depth * settings.width**2  # Weights, gradients and two moments.
        require_memory(size, "This network", "Use a smaller gradients.width or gradients.depth.")
        module = Deep(kind, settings.depth, settings.width, len(train.classes))
        caller = training.caller_for(module, train.examples)
        runner, variables = training.trained(
            caller,
            Classification(),
            train.examples,
            sgd,
            steps=settings.steps,
            seed=seed,
            label=f"the {KINDS[kind]} network",
        )
        sizes = gradient_sizes(caller, batch, range(seed, seed + settings.draws))
        results[kind] = {
            "sizes": sizes,
            "first_over_last": sizes["he"][0] / sizes["he"][-1],
            "accuracy": training.accuracy(
                runner.embeddings(variables, scored.examples), scored.examples
            ),
        }
    return results


def sentence(results: dict[str, Any]) -> str:
    sigmoid, relu, residual = (results[kind] for kind in KINDS)
    lost = sigmoid["sizes"]["he"][0] < 2 * SMALLEST
    return (
        f"The gradient in the first of {len(relu['sizes']['he'])} layers is {'under ' * lost}"
        f"{sigmoid['first_over_last']:.2g} times that in the last with sigmoids, "
        f"{relu['first_over_last']:.2g} with ReLUs and {residual['first_over_last']:.2g} with "
        f"shortcuts; trained, they score {sigmoid['accuracy']:.0%}, {relu['accuracy']:.0%} and "
        f"{residual['accuracy']:.0%}."
    )


def chapter(results: dict[str, Any]) -> Chapter:
    figure, grid = panels(1, 2, sharey=True)
    for axes, (gain, title) in zip(grid, TITLES.items(), strict=True):
        for kind, label in KINDS.items():
            sizes = results[kind]["sizes"][gain]
            axes.semilogy(range(1, len(sizes) + 1), sizes, marker=".", label=label)
        axes.set(title=title, xlabel="layer, from the input")
        axes.locator_params(axis="x", integer=True)
    grid[0].set_ylabel("norm of the weights' gradient")
    grid[1].legend(frameon=False)
    text = (
        "On its way back, the error is multiplied at each layer by the weights and by the slope of "
        "the units. A sigmoid's slope is at most a quarter. A ReLU passes the error whole or not "
        "at all, so its gradients keep their size only if the weights make up for the silent half. "
        "A shortcut carries the error past the layer, whatever the weights."
    )
    rows = [[KINDS[kind], x["first_over_last"], x["accuracy"]] for kind, x in results.items()]
    caption = "From He's variance, with plain gradient descent and momentum."
    table = Table("gradients", ["network", "first layer over last", "accuracy"], rows, caption)
    return Chapter(
        "Gradients by layer", [text, Plot("gradients", figure, "Before training."), table]
    )
