"""Whether tensors are exactly those that a module takes. No key is ever skipped or filled in."""

from collections.abc import Mapping

import jax
import numpy as np
from flax import linen as nn
from flax.traverse_util import flatten_dict

from zoo.checkpoints.description import Weights
from zoo.errors import ZooError, listed
from zoo.models.calling import Variables, initialize

Shapes = Mapping[str, tuple[int, ...]]


def variable_shapes(module: nn.Module, input_shape: tuple[int, ...]) -> Variables:
    inputs = jax.ShapeDtypeStruct((1, *input_shape), np.float32)
    return jax.eval_shape(lambda inputs: initialize(module, jax.random.key(0), inputs), inputs)


def check_shapes(found: Shapes, wanted: Shapes, what: str, remedy: str) -> None:
    faults = {
        "Missing": [key for key in wanted if key not in found],
        "Surplus": [key for key in found if key not in wanted],
        "Misshapen": [
            f"{key} is {list(found[key])}, not {list(shape)}"
            for key, shape in wanted.items()
            if found.get(key, shape) != shape
        ],
    }
    if any(faults.values()):
        lines = [f"  {kind}: {listed(keys)}" for kind, keys in faults.items() if keys]
        raise ZooError("\n".join([f"{what}: the tensors do not fit the model.", *lines, remedy]))


def check_fit(module: nn.Module, weights: Weights, what: str, remedy: str) -> None:
    expected = variable_shapes(module, weights.description.preprocessing.shape)
    check_variables(weights.variables, expected, what, remedy)


def check_variables(variables: Variables, expected: Variables, what: str, remedy: str) -> None:
    found, wanted = (
        {path: np.shape(leaf) for path, leaf in flatten_dict(tree, sep="/").items()}
        for tree in (variables, expected)
    )
    check_shapes(found, wanted, what, remedy)
