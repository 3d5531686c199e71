"""A spatial transformer (Jaderberg et al., 2015) in front of LeNet."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn

from zoo.layers import (
    NO_TAPS,
    Conv,
    Dense,
    Pool,
    Rate,
    Taps,
    Width,
    checks_taps,
    flatten,
    keep,
    require_images,
    tapped,
)
from zoo.layers.sampling import warp
from zoo.models.lenet import LeNet

_SMALLEST_VIEW = 12  # What LeNet needs.


def _about_identity(change: jax.Array) -> jax.Array:
    return change + jnp.eye(2, 3, dtype=change.dtype).ravel()


def _landmarks(maps: jax.Array) -> jax.Array:
    """The (x, y) of the centre of each map's softmax, from -1 to 1.

    The paper has a dense layer here. On large canvases its units can all die before the warp has
    begun to help, which leaves the identity for good.
    """
    batch, height, width, channels = maps.shape
    shares = keep(jax.nn.softmax(maps.reshape(batch, height * width, channels).swapaxes(1, 2)))
    places = np.stack(np.meshgrid(np.linspace(-1, 1, width), np.linspace(-1, 1, height)), -1)
    return flatten(shares @ jnp.asarray(places.reshape(-1, 2), maps.dtype))


class SpatialTransformer(nn.Module):
    """A small network chooses an affine warp for each image, and LeNet classifies the result.

    The warp starts as the identity, so without it this is `lenet` with the same options.
    """

    num_classes: Width = 10
    widths: tuple[Width, Width] = (6, 16)
    hidden: tuple[Width, ...] = (120, 84)
    dropout: Rate = 0.0
    locator: tuple[Width, Width, Width] = (8, 8, 8)
    view: Width | None = None  # The warped image's side, if not the input's.

    @nn.compact
    @checks_taps
    def __call__(self, images: jax.Array, *, train: bool = False, tap: Taps = NO_TAPS) -> jax.Array:
        require_images(images, "spatial_transformer", smallest=4)
        x = Conv(self.locator[0], 5, padding=2, pool=Pool("locate1"), name="locate1")(images, tap)
        x = Conv(self.locator[1], 3, padding=1, pool=Pool("locate2"), name="locate2")(x, tap)
        x = Conv(self.locator[2], 3, padding=1, unit=None, name="locate3")(x, tap)
        x = tapped(tap, "landmarks", _landmarks(x))
        theta = Dense(6, _about_identity, kernel_init=nn.initializers.zeros, name="theta")(x, tap)

        shape = tuple(max(self.view or side, _SMALLEST_VIEW) for side in images.shape[1:3])
        seen = warp(images.astype(x.dtype), theta.reshape(-1, 2, 3), shape)
        seen = tapped(tap, "warp", keep(seen))

        classifier = LeNet(self.num_classes, self.widths, self.hidden, self.dropout)
        nn.share_scope(self, classifier)  # So that its layers keep LeNet's names.
        return classifier(seen, train=train, tap=tap)
