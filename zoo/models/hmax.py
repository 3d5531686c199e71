"""HMAX (Riesenhuber and Poggio, 1999), with the filters and prototypes of Serre et al. (2007).

S layers match templates, and C layers pool over position and scale. The departures let any image
fit: its edge pixels continue outwards, and C1 is silent beyond its edge. The read-out is a softmax
on standardised C2 units, not an SVM.
"""

from typing import Annotated, Literal

import jax
import jax.numpy as jnp
import numpy as np
from annotated_types import Gt, Le, MinLen
from flax import linen as nn

from zoo.errors import ZooError
from zoo.layers import (
    NO_TAPS,
    BatchNorm,
    Conv,
    Dense,
    Pool,
    Taps,
    Width,
    checks_taps,
    keep,
    pool,
    require_images,
    tapped,
    uniform,
)

Pooling = Literal["max", "sum"]

ORIENTATIONS = 4
SIZES_A_BAND = 2
ASPECT = 0.3
_TINY = 1e-12  # Lets an empty patch give 0, with a finite gradient.


def gabor_wave(
    x: np.ndarray, y: np.ndarray, angle: float, wavelength: float, sigma: float, aspect: float
) -> np.ndarray:
    """A complex grating in a Gaussian window. The real part is even, and the imaginary odd."""
    across, along = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    window = -(across**2 + (aspect * along) ** 2) / (2 * sigma**2)
    return np.exp(window + 2j * np.pi * across / wavelength)


def scale_of(index: int) -> tuple[int, float, float]:
    """The size, wavelength and sigma of the filters at one of Serre's 16 scales."""
    size = 7 + 2 * index
    wavelength = 2 * size / (4 - 0.05 * index)
    return size, wavelength, 0.8 * wavelength


def gabor(index: int, angle: float) -> np.ndarray:
    """An S1 filter: cut to a circle, with mean zero and unit length. At angle 0 it is upright."""
    size, wavelength, sigma = scale_of(index)
    y, x = np.indices((size, size)) - size // 2
    wave = gabor_wave(x, y, angle, wavelength, sigma, ASPECT).real * (np.hypot(x, y) <= size / 2)
    return (wave - wave.mean()) / np.linalg.norm(wave - wave.mean())


def gabor_bank(scales: int) -> np.ndarray:
    """One kernel for all the filters, with the orientation varying fastest."""
    angles = np.arange(ORIENTATIONS) * np.pi / ORIENTATIONS
    filters = [np.pad(gabor(i, angle), scales - 1 - i) for i in range(scales) for angle in angles]
    return np.stack(filters, axis=-1, dtype=np.float32)[:, :, None]


class S1(nn.Module):
    """The absolute cosine between each filter and each patch of a grey image."""

    scales: int

    @nn.compact
    def __call__(self, grey: jax.Array) -> jax.Array:
        bank = gabor_bank(self.scales)
        reach = len(bank) // 2
        padded = keep(jnp.pad(grey, ((0, 0), (reach, reach), (reach, reach), (0, 0)), "edge"))
        options = {"use_bias": False, "unit": None, "kernel_init": lambda *_: jnp.asarray(bank)}
        responses = Conv(bank.shape[-1], len(bank), name="gabors", **options)(padded)  # type: ignore

        def boxes(length: int) -> np.ndarray:
            """[scale, output, padded input]: whether a filter covers that row or column."""
            offsets = np.arange(length + 2 * reach) - reach - np.arange(length)[:, None]
            covered = [abs(offsets) <= scale_of(i)[0] // 2 for i in range(self.scales)]
            return np.array(covered, np.float32)

        down, across = map(boxes, grey.shape[1:3])
        energy = jnp.einsum("nhw,sih,sjw->nijs", padded[..., 0] ** 2, down, across)
        gains = keep(jax.lax.rsqrt(energy + _TINY)).repeat(ORIENTATIONS, axis=-1)
        return jnp.abs(responses) * gains


def c1_bands(s1: jax.Array, pooling: Pooling) -> jax.Array:
    """Pools each band over its two sizes and a window. The maps are stacked, finest on top.

    Coarser maps are filled out with zeros to the size of the finest.
    """
    maps: list[jax.Array] = []
    for band, pair in enumerate(jnp.split(s1, s1.shape[-1] // (SIZES_A_BAND * ORIENTATIONS), -1)):
        small, large = jnp.split(pair, SIZES_A_BAND, -1)
        x = jnp.maximum(small, large) if pooling == "max" else (small + large) / 2
        # Windows overlap by half, so each is 2x2 blocks that do not overlap.
        stride, kind = 4 + band, "max" if pooling == "max" else "mean"
        spare = [stride + -side % stride for side in x.shape[1:3]]
        x = jnp.pad(x, ((0, 0), *((each // 2, each - each // 2) for each in spare), (0, 0)))
        x = keep(x).reshape(-1, x.shape[1] // stride, stride, x.shape[2] // stride, stride, 4)
        x = pool(_pooled(x, (2, 4), pooling), Pool(window=2, stride=1, kind=kind))  # type: ignore
        rows, columns = (maps[0] if maps else x).shape[1:3]
        maps.append(jnp.pad(x, ((0, 0), (0, rows - x.shape[1]), (0, columns - x.shape[2]), (0, 0))))
    return jnp.concatenate(maps, axis=1)


def _pooled(x: jax.Array, axes: tuple[int, ...], pooling: Pooling) -> jax.Array:
    """A sum is divided by its count, which keeps it in the range of a maximum."""
    return x.max(axes) if pooling == "max" else x.mean(axes)


class Prototypes(nn.Module):
    """Gaussian tuning to blocks of C1 units, which are cut from the maps that `init` is given."""

    count: int
    size: int
    sharpness: float

    @nn.compact
    def __call__(self, maps: jax.Array) -> jax.Array:
        margin = ((self.size - 1) // 2, self.size // 2)
        padded = keep(jnp.pad(maps, ((0, 0), margin, margin, (0, 0))))
        rows, columns = maps.shape[1:3]
        cells = [padded[:, i : i + rows, j : j + columns] for i, j in np.ndindex((self.size,) * 2)]
        blocks = keep(jnp.concatenate(cells, axis=-1))
        shape = (blocks.shape[-1], self.count)

        def cut(key: jax.Array) -> jax.Array:
            if not self.is_initializing():  # Flax also asks for the shape on every later call.
                return jnp.zeros(shape)
            # Places are drawn in proportion to their activity, so that none is blank.
            activity = jnp.cumsum(maps.sum(axis=-1).ravel())
            draws = 0.5 + uniform(key, (self.count,), 12**-0.5)
            return blocks.reshape(-1, shape[0])[jnp.searchsorted(activity, draws * activity[-1])].T

        prototypes = self.param("kernel", cut).astype(jnp.float32)
        lengths = jnp.square(prototypes).sum(axis=0)
        # The terms nearly cancel, so a GPU's rounded products would not do.
        overlaps = jnp.matmul(blocks, prototypes, precision="highest")
        distances = keep(jnp.square(blocks).sum(axis=-1, keepdims=True)) - 2 * overlaps + lengths
        return jnp.exp(jnp.maximum(distances, 0) * (-self.sharpness / (lengths.mean() + _TINY)))


class S2(nn.Module):
    """An equal share of the prototypes at each size, matched at every place of every band."""

    bands: int
    count: int
    sizes: tuple[int, ...]
    sharpness: float

    @nn.compact
    def __call__(self, c1: jax.Array) -> list[jax.Array]:
        maps = c1.reshape(-1, c1.shape[1] // self.bands, *c1.shape[2:])
        counts = map(len, np.array_split(np.arange(self.count), len(self.sizes)))
        return [
            Prototypes(count, size, self.sharpness, name=f"size{size}")(maps).reshape(
                *c1.shape[:3], count
            )
            for count, size in zip(counts, self.sizes, strict=True)
        ]


class HMAX(nn.Module):
    """Give `init` real images, as the prototypes come from them. The recipe freezes S1 and S2.

    A block as far from a prototype as the average prototype is from silence gives the response
    exp(-`sharpness`). Colour channels are averaged.
    """

    num_classes: Width = 10
    bands: Annotated[int, Gt(0), Le(8)] = 2
    prototypes: Width = 1000
    prototype_sizes: Annotated[tuple[Width, ...], MinLen(1)] = (4,)
    sharpness: Annotated[float, Gt(0)] = 3.0
    pooling: Pooling = "max"

    @nn.compact
    @checks_taps
    @jax.default_matmul_precision("highest")  # A GPU would otherwise round to 10 bits.
    def __call__(self, images: jax.Array, *, train: bool = False, tap: Taps = NO_TAPS) -> jax.Array:
        require_images(images, "hmax")
        sizes = tuple(sorted(set(self.prototype_sizes)))
        if self.prototypes < len(sizes):
            raise ZooError(f"hmax needs at least {len(sizes)} prototypes, one for each size.")
        grey = images.astype(jnp.float32).mean(axis=-1, keepdims=True)
        s1 = tapped(tap, "s1", S1(SIZES_A_BAND * self.bands, name="s1")(grey))
        c1 = tapped(tap, "c1", c1_bands(s1, self.pooling))
        s2 = S2(self.bands, self.prototypes, sizes, self.sharpness, name="s2")(c1)
        if "s2" in tap:  # Otherwise this largest of the layers is never held whole.
            s2 = [tapped(tap, "s2", jnp.concatenate(s2, axis=-1))]
        c2 = jnp.concatenate([_pooled(each, (1, 2), self.pooling) for each in s2], axis=-1)
        x = BatchNorm(use_scale=False, name="norm")(tapped(tap, "c2", c2), train=train)
        x = tapped(tap, "norm", x.astype(jnp.result_type(images, jnp.bfloat16)))
        return Dense(self.num_classes, kernel_init=nn.initializers.zeros, name="logits")(x, tap)
