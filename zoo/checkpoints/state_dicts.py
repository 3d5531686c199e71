"""Reading a PyTorch state dict, one tensor at a time, without running anything in the file."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors

from zoo.errors import ZooError

_WRAPPERS = re.compile(r"^(module\.|_orig_mod\.)+")  # Of DataParallel and of torch.compile.


class StateDict(NamedTuple):
    shapes: dict[str, tuple[int, ...]]
    take: Callable[[str], np.ndarray]  # Gives a tensor, once, so that its memory can be freed.


def open_state_dict(path: Path) -> StateDict:
    """Opens a `.safetensors` file, or any other as a file of `torch.save`."""
    stored = _read_safetensors(path) if path.suffix.lower() == ".safetensors" else _read_torch(path)
    keys = {_WRAPPERS.sub("", key): key for key in stored.shapes}
    if len(keys) < len(stored.shapes):
        return stored  # Two networks, of which neither may be chosen silently.
    shapes = {key: stored.shapes[whole] for key, whole in keys.items()}
    return StateDict(shapes, lambda key: stored.take(keys[key]))


def open_safetensors(path: Path) -> Any:
    import ml_dtypes  # noqa: F401  # Teaches NumPy bfloat16.

    path.open("rb").close()  # safetensors reports every refusal by the system as a missing file.
    # Mapped pages would stay resident until the file is closed, which would double the peak.
    return safetensors.safe_open(path, "numpy", backend="pread")


def require_torch(name: str) -> None:
    try:
        import torch  # noqa: F401
    except ImportError:
        raise ZooError(
            f"{name} is in PyTorch's own format, which only PyTorch reads safely. "
            "Run `pip install torch`, or use a .safetensors file."
        ) from None


def _read_safetensors(path: Path) -> StateDict:
    try:
        file = open_safetensors(path)
        shapes = {key: tuple(file.get_slice(key).get_shape()) for key in file.offset_keys()}
        return StateDict(shapes, file.get_tensor)
    except safetensors.SafetensorError as error:
        raise ZooError(
            f"{path} is not a whole safetensors file ({error}). Download or write it again."
        ) from None


def _read_torch(path: Path) -> StateDict:
    require_torch(str(path))
    import torch

    remedy = "Save the model's state_dict() alone, with torch.save or as .safetensors."
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # What a damaged pickle raises depends on its bytes.
        path.open("rb").close()  # The system's own error, if that is the cause.
        if refused := re.search(r"Unsupported global: GLOBAL (\S+)", str(error)):
            raise ZooError(
                f"{path} holds more than tensors ({refused[1]}), and loading that could run code. "
                f"{remedy}"
            ) from None
        raise ZooError(
            f"{path} is damaged or holds more than tensors, so it was not loaded "
            f"({type(error).__name__}). {remedy}"
        ) from None
    tensors = stored.get("state_dict", stored) if isinstance(stored, dict) else None
    if not isinstance(tensors, dict) or not all(
        isinstance(key, str) and torch.is_tensor(tensor) for key, tensor in tensors.items()
    ):
        raise ZooError(f"{path} does not hold a dict of named tensors. {remedy}")

    def take(key: str) -> np.ndarray:
        tensor = tensors.pop(key).detach()
        return (tensor.float() if tensor.is_floating_point() else tensor).numpy()

    return StateDict({key: tuple(tensor.shape) for key, tensor in tensors.items()}, take)
