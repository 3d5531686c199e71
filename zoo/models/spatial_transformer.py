"""A spatial transformer (Jaderberg et al., 2015) in front of LeNet."""

import jax
import jax.numpy as jnp
from flax import linen as nn

from zoo.layers import (
    NO_TAPS,
    Conv,
    Dense,
    Pool,
    Rate,
    Taps,
    Width,
    flatten,
    keep,
    relu,
    require_images,
    tapped,
)
from zoo.layers.sampling import warp
from zoo.models.lenet import LeNet

_SMALLEST_VIEW = 12  # What LeNet needs.


def _about_identity(change: jax.Array) -> jax.Array:
    return change + jnp.eye(2, 3, dtype=change.dtype).ravel()


class SpatialTransformer(nn.Module):
    """A small network chooses an affine warp for each image, and LeNet classifies the result.

    The warp starts as the identity, so without it this is `lenet` with the same options.
    """

    num_classes: Width = 10
    widths: tuple[Width, Width] = (6, 16)
    hidden: tuple[Width, ...] = (120, 84)
    dropout: Rate = 0.0
    locator: tuple[Width, Width, Width] = (8, 8, 32)  # Two convolutions and a dense layer.
    view: Width | None = None  # The warped image's side, if not the input's.

    @nn.compact
    def __call__(self, images: jax.Array, *, train: bool = False, tap: Taps = NO_TAPS) -> jax.Array:
        require_images(images, "spatial_transformer", smallest=4)
        x = Conv(self.locator[0], 5, padding=2, pool=Pool("locate1"), name="locate1")(images, tap)
        x = Conv(self.locator[1], 3, padding=1, pool=Pool("locate2"), name="locate2")(x, tap)
        x = Dense(self.locator[2], relu, name="locate3")(flatten(x), tap)
        theta = Dense(6, _about_identity, kernel_init=nn.initializers.zeros, name="theta")(x, tap)

        shape = tuple(max(self.view or side, _SMALLEST_VIEW) for side in images.shape[1:3])
        seen = warp(images.astype(x.dtype), theta.reshape(-1, 2, 3), shape)
        seen = tapped(tap, "warp", keep(seen))

        classifier = LeNet(self.num_classes, self.widths, self.hidden, self.dropout)
        nn.share_scope(self, classifier)  # So that its layers keep LeNet's names.
        return classifier(seen, train=train, tap=tap)
