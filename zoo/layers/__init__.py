"""The blocks that models are made of, and the only place that knows which back end runs."""

from zoo.layers.backend import jit
from zoo.layers.blocks import Conv, Dense, flatten, require_images
from zoo.layers.dropout import Dropout
from zoo.layers.fusion import keep
from zoo.layers.noise import by_fan_in, uniform
from zoo.layers.normalization import BatchNorm
from zoo.layers.options import Rate, Width
from zoo.layers.pooling import Pool, adaptive_mean_pool, pool
from zoo.layers.precision import has_native_bfloat16
from zoo.layers.products import matmul
from zoo.layers.taps import NO_TAPS, Taps, tapped
from zoo.layers.units import Unit, activate, gelu, relu, unit_named

__all__ = [
    "NO_TAPS",
    "BatchNorm",
    "Conv",
    "Dense",
    "Dropout",
    "Pool",
    "Rate",
    "Taps",
    "Unit",
    "Width",
    "activate",
    "adaptive_mean_pool",
    "by_fan_in",
    "flatten",
    "gelu",
    "has_native_bfloat16",
    "jit",
    "keep",
    "matmul",
    "pool",
    "relu",
    "require_images",
    "tapped",
    "uniform",
    "unit_named",
]
