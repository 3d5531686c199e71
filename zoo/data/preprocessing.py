"""How raw inputs become a model's input. Checkpoints store this, so its fields are a format."""

from typing import Literal, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from zoo.errors import ZooError

ArrayT = TypeVar("ArrayT")


class Preprocessing(BaseModel):
    """Fitting to `shape` happens on the host and keeps uint8; `normalize` runs on the device."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    shape: tuple[int, ...]  # (height, width, channels), or (features,).
    mean: tuple[float, ...]  # One a channel or feature, after division by `scale`.
    std: tuple[float, ...]
    scale: float = 255.0
    interpolation: Literal["bilinear", "bicubic"] = "bilinear"
    crop_fraction: float = 1.0  # The central share of the short side that the model sees.
    draft: bool = False  # Large JPEGs may be decoded at reduced size; published weights say no.
    columns: tuple[str, ...] | None = None  # The features' names, from a numeric table.
    # Drawn or scanned digits are prepared as MNIST's were.
    digit: bool = Field(default=False, exclude_if=lambda digit: not digit)
    # The white of the training files, if their format does not fix it: 32-bit TIFFs.
    white: float | None = Field(default=None, exclude_if=lambda white: white is None)
    crop: bool = Field(default=True, exclude=True, repr=False)  # A reader's choice; never stored.

    def uncropped(self) -> "Preprocessing":
        """The same, but each whole image is stretched to `shape`, so that no edge is lost."""
        return self.model_copy(update={"crop": False, "crop_fraction": 1.0, "digit": False})

    def resized(self, side: int) -> "Preprocessing":
        if len(self.shape) != 3:
            raise ZooError(f"data.image_size is for images, and the model takes {self.describe()}.")
        return self.model_copy(update={"shape": (side, side, self.shape[-1])})

    def normalize(self, inputs: ArrayT) -> ArrayT:
        """Maps fitted inputs, a NumPy or JAX array, to the float32 values that the module takes."""
        mean, std = np.array(self.mean, np.float32), np.array(self.std, np.float32)
        return (inputs.astype(np.float32) - mean * self.scale) * (1 / (std * self.scale))  # type: ignore

    @property
    def takes_pixels(self) -> bool:
        """Whether inputs are brightnesses from 0 to 255, rather than numbers in other units."""
        return len(self.shape) == 3 and self.shape[2] in (1, 3) and self.scale == 255

    @property
    def is_dark(self) -> bool:
        """Whether the model learnt from pixels of at most 1 in 255, and expects them unscaled."""
        return max(self.mean) + max(self.std) < 1.5 / 255

    def describe(self) -> str:
        """The inputs in words, for messages."""
        if len(self.shape) == 1:
            return f"rows of {self.shape[0]} numbers"
        kind = "images" if self.takes_pixels else "float arrays, in its training data's units,"
        return f"{kind} of {'x'.join(map(str, self.shape))}"
