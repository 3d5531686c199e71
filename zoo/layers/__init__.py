"""The blocks that models are made of, and the only place that knows which back end runs."""

from zoo.layers.backend import Heap, jit
from zoo.layers.blocks import Conv, Dense, flatten, require_images
from zoo.layers.dropout import Dropout
from zoo.layers.fusion import keep
from zoo.layers.hidden import Gain, hidden_layer
from zoo.layers.noise import by_fan_in, uniform
from zoo.layers.normalization import BatchNorm
from zoo.layers.options import Rate, Width
from zoo.layers.pooling import Pool, adaptive_mean_pool, pool
from zoo.layers.precision import has_native_bfloat16, matmul_precision
from zoo.layers.products import matmul
from zoo.layers.taps import NO_TAPS, Taps, checks_taps, tapped
from zoo.layers.units import (
    Unit,
    activate,
    gaussian,
    gelu,
    piecewise_linear,
    relu,
    sigmoid,
    stochastic,
    threshold,
    unit_named,
)
from zoo.layers.weighted_units import Cubic, RadialBasis, cubic, radial_basis, sigma_pi

__all__ = [
    "NO_TAPS",
    "BatchNorm",
    "Conv",
    "Cubic",
    "Dense",
    "Dropout",
    "Gain",
    "Heap",
    "Pool",
    "RadialBasis",
    "Rate",
    "Taps",
    "Unit",
    "Width",
    "activate",
    "adaptive_mean_pool",
    "by_fan_in",
    "checks_taps",
    "cubic",
    "flatten",
    "gaussian",
    "gelu",
    "has_native_bfloat16",
    "hidden_layer",
    "jit",
    "keep",
    "matmul",
    "matmul_precision",
    "piecewise_linear",
    "pool",
    "radial_basis",
    "relu",
    "require_images",
    "sigma_pi",
    "sigmoid",
    "stochastic",
    "tapped",
    "threshold",
    "uniform",
    "unit_named",
]
