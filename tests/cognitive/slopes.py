"""Checks a model's gradient, under jit and vmap at once."""

import jax
import numpy as np


def slope_and_difference(fun, at, step):
    """The gradient of `fun` at a number, and its central difference there."""
    quickly = {"xla_backend_optimization_level": 0}  # Compiling is all the work.
    both = jax.jit(jax.vmap(jax.value_and_grad(fun)), compiler_options=quickly)
    values, slopes = jax.device_get(both(np.float32([at - step, at, at + step])))
    return slopes[1], (values[2] - values[0]) / (2 * step)
