"""CORnet-RT (Kubilius et al., 2018), with optional top-down links (after Spoerer et al., 2017).

An area reads the one below within the same step, not a step later, so one step is exactly the
feed-forward network. Each norm has one group, not 32, so that any width works.
"""

from typing import Annotated

import jax
from annotated_types import Len
from flax import linen as nn

from zoo.layers import (
    NO_TAPS,
    Conv,
    Dense,
    Taps,
    Width,
    activate,
    by_fan_in,
    checks_taps,
    keep,
    relu,
    require_images,
    tapped,
)

AREAS = ("v1", "v2", "v4", "it")


class Stage(nn.Module):
    """A convolution, normalised over each example's whole map, so all steps can share it."""

    width: int
    kernel: int = 3
    stride: int = 1

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        shape = (self.width, self.kernel, self.stride, self.kernel // 2)
        x = keep(Conv(*shape, use_bias=False, unit=None, name="conv")(x))
        return nn.LayerNorm(1e-5, x.dtype, reduction_axes=(1, 2, 3), name="norm")(x)


class Area(nn.Module):
    width: int
    kernel: int
    stride: int

    def setup(self) -> None:
        self.bottom_up = Stage(self.width, self.kernel, self.stride)
        self.recurrent = Stage(self.width)
        self.top_down = Dense(4 * self.width, use_bias=False, kernel_init=by_fan_in(0.25))

    def drive(self, below: jax.Array) -> jax.Array:
        return keep(relu(self.bottom_up(below)))

    def __call__(
        self, drive: jax.Array, state: jax.Array | None, above: jax.Array | None
    ) -> jax.Array:
        """The next state before its ReLU, from this area's last state and that of the one above."""
        x = drive if state is None else drive + state
        if above is not None:  # Each unit above feeds the 2x2 units beneath it.
            _, rows, columns, _ = above.shape
            blocks = self.top_down(above).reshape(-1, rows, columns, 2, 2, self.width)
            spread = blocks.swapaxes(2, 3).reshape(-1, 2 * rows, 2 * columns, self.width)
            x += spread[:, : x.shape[1], : x.shape[2]]
        return self.recurrent(keep(x))


class CORnet(nn.Module):
    """An area for each width. `v2.t1` is V2 after the first step, and `v2` after the last.

    `stride` is that of V1; each later area halves the map.
    """

    num_classes: Width = 10
    widths: Annotated[tuple[Width, ...], Len(1, len(AREAS))] = (64, 128, 256, 512)
    steps: Width = 2
    stride: Width = 4
    top_down: bool = False

    @nn.compact
    @checks_taps
    def __call__(self, images: jax.Array, *, train: bool = False, tap: Taps = NO_TAPS) -> jax.Array:
        require_images(images, "cornet")
        areas = [
            Area(width, *((3, 2) if index else (7, self.stride)), name=AREAS[index])
            for index, width in enumerate(self.widths)
        ]
        seen = areas[0].drive(images)  # The image does not change, so neither does this.
        states: dict[int, jax.Array] = {}
        for step in range(1, self.steps + 1):
            for index, area in enumerate(areas):
                drive = area.drive(states[index - 1]) if index else seen
                x = area(drive, states.get(index), states.get(index + 1) if self.top_down else None)
                x = activate(x, relu, tap, area.name) if step == self.steps else relu(x)
                states[index] = keep(tapped(tap, f"{area.name}.t{step}", x))
        x = tapped(tap, "pool", states[len(areas) - 1].mean(axis=(1, 2)))
        return Dense(self.num_classes, name="logits")(x, tap)
