"""Single files for other programs: safetensors, which `zoo.load` reads back, and StableHLO."""

import json
from pathlib import Path

import jax
import numpy as np
import safetensors.numpy
from flax import linen as nn
from flax.traverse_util import flatten_dict, unflatten_dict

from zoo.checkpoints.description import Weights, parse_description
from zoo.checkpoints.state_dicts import open_safetensors
from zoo.errors import ZooError
from zoo.models.calling import accepted

DESCRIPTION_KEY = "neural_zoo"
_TORCH_ENDINGS = (".pt", ".pth", ".ckpt", ".bin", ".tar")


def write_safetensors(weights: Weights, path: Path) -> None:
    """An export is for sharing, so it holds no local path and no record of examples."""
    flat = flatten_dict(weights.variables, sep="/")
    tensors = {name: np.asarray(leaf, order="C") for name, leaf in flat.items()}
    metadata = {DESCRIPTION_KEY: weights.description.for_sharing().model_dump_json()}
    try:
        safetensors.numpy.save_file(tensors, path, metadata)
    except safetensors.SafetensorError as error:
        raise OSError(str(error)) from None


def read_safetensors(path: Path) -> Weights:
    try:
        with open_safetensors(path) as file:
            stored = (file.metadata() or {}).get(DESCRIPTION_KEY)
            if stored is None:
                raise ZooError(
                    f"{path} does not say which model it holds. Name it, as in resnet18:{path}."
                )
            description = parse_description(json.loads(stored), path)
            tensors = {name: file.get_tensor(name) for name in file.offset_keys()}
    except ZooError:
        raise
    except (safetensors.SafetensorError, ValueError, KeyError) as error:
        if path.suffix.lower() in _TORCH_ENDINGS:
            raise ZooError(
                f"{path} is named as a PyTorch file, which does not say which model it holds. Name "
                f"the model, as in resnet18:{path}."
            ) from None
        if path.suffix.lower() != ".safetensors":
            raise ZooError(
                f"{path} is not a checkpoint. Give a run's folder, a .safetensors export, or "
                "published weights."
            ) from None
        raise ZooError(f"{path} is damaged, or is not a safetensors file: {error}") from None
    return Weights(description, unflatten_dict(tensors, sep="/"))


def write_stablehlo(module: nn.Module, weights: Weights, path: Path) -> None:
    """The module with its weights built in: preprocessed inputs to outputs, at any batch size."""
    (batch,) = jax.export.symbolic_shape("batch")
    inputs = jax.ShapeDtypeStruct((batch, *weights.description.preprocessing.shape), np.float32)
    variables, keywords = jax.device_get(weights.variables), accepted(module, train=False)
    forward = jax.jit(lambda x: module.apply(variables, x, **keywords))
    exported = jax.export.export(forward, platforms=("cpu", "cuda", "tpu"))(inputs)
    path.write_bytes(exported.serialize())
