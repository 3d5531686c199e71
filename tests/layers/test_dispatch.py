"""A tuned method under JAX's transformations, and lowered for other platforms."""

import functools
import os
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import zoo
from zoo.layers import Pool
from zoo.layers.convolution import convolve
from zoo.layers.dispatch import run
from zoo.layers.windows import Window
from zoo.layers.winograd import PooledWinograd

METHOD = PooledWinograd(Window(3, 1, 1), 2, 2)
RNG = np.random.default_rng(0)
X, KERNEL = np.float32(RNG.normal(size=(2, 4, 5, 3))), np.float32(RNG.normal(size=(3, 3, 3, 2)))


def loss(layer):
    return lambda x, kernel: jnp.sin(layer(x, kernel) / 4).sum()


TRANSFORMATIONS = {
    "eager gradient": lambda f: jax.grad(f, (0, 1))(X, KERNEL),
    "jacfwd": lambda f: jax.jit(jax.jacfwd(f, 1))(X, KERNEL),
    "gradient of each example": lambda f: jax.jit(jax.vmap(jax.grad(f, 1), (0, None)))(
        X[:, None], KERNEL
    ),
    "gradient of an ensemble": lambda f: jax.jit(
        jax.grad(lambda kernels: jax.vmap(f, (None, 0))(X, kernels).sum())
    )(np.stack([KERNEL, -KERNEL])),
    "gradient penalty": lambda f: jax.jit(
        jax.grad(lambda kernel: jnp.square(jax.grad(f)(X, kernel)).sum())
    )(KERNEL),
    "jvp of jvp": lambda f: jax.jit(
        lambda x: jax.jvp(lambda x: jax.jvp(f, (x, KERNEL), (X, KERNEL))[1], (x,), (X,))
    )(X),
    "remat": lambda f: jax.jit(jax.grad(jax.checkpoint(f), 1))(X, KERNEL),
    "loop": lambda f: jax.lax.fori_loop(0, 2, lambda _, k: k - jax.grad(f, 1)(X, k) / 9, KERNEL),
}


@pytest.mark.parametrize("name", TRANSFORMATIONS)
def test_transformation_agrees_with_stock(name):
    with jax.default_device(jax.devices("cpu")[0]):
        tuned = TRANSFORMATIONS[name](loss(functools.partial(run, METHOD)))
        stock = TRANSFORMATIONS[name](loss(METHOD.stock))
    jax.tree.map(functools.partial(np.testing.assert_allclose, rtol=1e-4, atol=1e-4), tuned, stock)


@pytest.mark.parametrize("platform", ["cpu", "cuda", "tpu"])
def test_each_platform_gets_its_own_path(platform):
    step = jax.jit(jax.grad(loss(functools.partial(run, METHOD)), (0, 1)))
    text = jax.export.export(step, platforms=[platform])(X, KERNEL).mlir_module()
    assert ("stablehlo.convolution" in text) == (platform != "cpu")
    assert "stablehlo.select_and_scatter" not in text
    assert ("stablehlo.gather" in text) == (platform == "cpu")


def test_export_with_any_batch_size():
    layer = jax.jit(lambda x: convolve(x, KERNEL, METHOD.window, Pool()))
    shape = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, 4, 5, 3"), jnp.float32)
    exported = jax.export.export(layer)(shape)
    np.testing.assert_allclose(exported.call(X), layer(X), atol=2e-2)


SHARDED = """
import jax, numpy as np, zoo
from jax.sharding import Mesh, NamedSharding, PartitionSpec
model = zoo.create_model("alexnet_small", widths=(8, 48, 64, 8, 8), hidden=())
x = np.float32(np.random.default_rng(0).normal(size=(32, 16, 16, 3)))
shapes = jax.eval_shape(model.init, jax.random.key(0), x)
rng = np.random.default_rng(1)
variables = jax.tree.map(lambda each: np.float32(rng.normal(0, 0.1, each.shape)), shapes)
gradient = jax.jit(jax.grad(lambda variables, x: (model.apply(variables, x) ** 2).mean()))
shards = jax.device_put(x, NamedSharding(Mesh(jax.devices(), ["data"]), PartitionSpec("data")))
assert len(shards.addressable_shards) == 2
for one, two in zip(*(jax.tree.leaves(gradient(variables, each)) for each in (x, shards))):
    assert np.linalg.norm(np.array(one) - np.array(two)) < 1e-2 * np.linalg.norm(one)
"""


def test_a_sharded_batch_gives_the_same_gradient():
    env = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2"}
    subprocess.run([sys.executable, "-c", SHARDED], env=env, check=True)


@pytest.mark.parametrize("layer", ["conv1", "conv3"])
def test_a_jitted_derivative_along_one_channel_is_the_plain_one(layer):
    model = zoo.create_model("convnet")
    images = np.random.default_rng(0).normal(size=(16, 16, 16, 3)).astype(np.float32)
    variables = jax.jit(model.init)(jax.random.key(0), images)

    def slope(images):
        def logits(rise):
            return model.apply(variables, images, tap={layer: lambda x: x.at[..., 1].add(rise)})

        return jax.jvp(logits, (0.0,), (1.0,))[1]

    np.testing.assert_allclose(jax.jit(slope)(images), slope(images), atol=1e-3)
