"""Exact models ask for true float32 products, which a GPU or a TPU would otherwise round."""

import re

import jax
import numpy as np
import pytest

import zoo
from zoo.cognitive import hebb, srn

ONES = np.ones((4, 4), np.float32)


def hmax():
    model, images = zoo.create_model("hmax", prototypes=8), np.ones((1, 28, 28, 1), np.float32)
    return model.apply, jax.eval_shape(model.init, jax.random.key(0), images), images


@pytest.mark.parametrize(
    "make",
    [
        hmax,
        lambda: (hebb.ocular_dominance, np.ones((4, 4, 2)), np.ones((3, 5, 2))),
        lambda: (
            srn.log_probabilities,
            srn.Weights(ONES, ONES, ONES[0], ONES, ONES[0]),
            ONES[None],
        ),
    ],
)
def test_every_product_is_at_the_highest_precision(make):
    function, *arguments = make()
    text = jax.jit(function).trace(*arguments).lower(lowering_platforms=("cuda",)).as_text()
    products = re.findall(r"stablehlo\.(?:dot_general|convolution).*", text)
    assert products and all("HIGHEST" in line for line in products)


def test_results_record_the_precision_of_products(band_run):
    with jax.default_matmul_precision("tensorfloat32"):
        assert zoo.evaluate(band_run)["matmul_precision"] == "tensorfloat32"
    assert zoo.evaluate(band_run, precision="bfloat16")["matmul_precision"] == "bfloat16"
