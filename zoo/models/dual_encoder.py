"""The contrastive dual encoder of CLIP (Radford et al., 2021) and SigLIP (Zhai et al., 2023)."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from flax import linen as nn
from flax.core import FrozenDict

from zoo.errors import ZooError
from zoo.layers import NO_TAPS, Taps, Width, checks_taps
from zoo.models import registry
from zoo.models.calling import accepted
from zoo.models.text_transformer import TextTransformer
from zoo.models.transformer import Gelu


class DualEncoder(nn.Module):
    """An image tower and a text Transformer that embed in one space, and a learnt temperature.

    The tower is any image model of the registry, with its logits as the embedding. Its
    activations keep their names, and those of the text side start with `text.`.
    """

    tower_defaults: ClassVar[dict[str, dict[str, Any]]] = {}

    tower: str = "convnet"
    tower_options: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    embedding_size: Width = 256
    vocabulary: Width = 4096
    context_length: Width = 77
    text_width: Width = 128
    text_layers: Width = 1
    text_heads: Width = 4
    text_unit: Gelu = "quick_gelu"
    text_bag: bool = True  # A bag of words beside the Transformer, which CLIP does not have.
    sigmoid: bool = False  # SigLIP's starting temperature, and its bias.

    def __post_init__(self) -> None:
        if registry.lookup(self.tower).dual:
            raise ZooError(
                f"{self.tower} is itself a dual encoder, so it cannot be a tower. "
                "Choose an image model, such as convnet, resnet18, vit or clip_resnet."
            )
        if "num_classes" in self.tower_options:
            raise ZooError("A tower has no num_classes to set. Set embedding_size instead.")
        options = {**self.tower_defaults.get(self.tower, {}), **self.tower_options}
        options = registry.full_options(self.tower, options)
        options.pop("num_classes", None)
        self.tower_options = FrozenDict(options)  # Frozen, so that the module can be hashed.
        super().__post_init__()

    def setup(self) -> None:
        self.image = registry.create_model(
            self.tower, num_classes=self.embedding_size, **self.tower_options
        )
        self.text = TextTransformer(
            self.embedding_size,
            self.vocabulary,
            self.context_length,
            self.text_width,
            self.text_layers,
            self.text_heads,
            self.text_bag,
            self.text_unit,
        )
        scale = math.log(10 if self.sigmoid else 1 / 0.07)
        self.logit_scale = self.param("logit_scale", nn.initializers.constant(scale), ())
        if self.sigmoid:
            self.logit_bias = self.param("logit_bias", nn.initializers.constant(-10.0), ())

    @checks_taps
    def encode_image(
        self, images: jax.Array, *, train: bool = False, tap: Taps = NO_TAPS
    ) -> jax.Array:
        """Maps images to unit-length float32 rows."""
        return _unit_length(self.image(images, **accepted(self.image, train=train, tap=tap)))

    @checks_taps
    def encode_text(
        self, tokens: jax.Array, *, train: bool = False, tap: Taps = NO_TAPS
    ) -> jax.Array:
        """Maps ids [batch, length] to unit-length float32 rows. Padding may be cut off."""
        return _unit_length(self.text(tokens, _TextTaps(tap)))

    @checks_taps
    def __call__(
        self,
        images: jax.Array,
        tokens: jax.Array | None = None,
        *,
        train: bool = False,
        tap: Taps = NO_TAPS,
    ) -> jax.Array:
        """The images' embeddings or, given tokens, the logits [images, texts]."""
        embeddings = self.encode_image(images, train=train, tap=tap)
        if tokens is None:
            if self.is_initializing():
                self.encode_text(jnp.zeros((1, 1), jnp.int32))
            return embeddings
        cosines = embeddings @ self.encode_text(tokens, train=train, tap=tap).T
        return jnp.exp(self.logit_scale) * cosines + (self.logit_bias if self.sigmoid else 0.0)


class _OpenAISizes(DualEncoder):
    """The text side that OpenAI's two models share."""

    vocabulary: Width = 49408
    text_width: Width = 512
    text_layers: Width = 12
    text_heads: Width = 8
    text_bag: bool = False


class ClipRN50(_OpenAISizes):
    tower: str = "clip_resnet"
    embedding_size: Width = 1024


class ClipViTB32(_OpenAISizes):
    tower_defaults: ClassVar[dict[str, dict[str, Any]]] = {
        "vit": {"patch": 32, "grid": 7, "width": 768, "layers": 12, "heads": 12}
    }

    tower: str = "vit"
    embedding_size: Width = 512


def _unit_length(rows: jax.Array) -> jax.Array:
    rows = rows.astype(jnp.float32)
    # The floor keeps the value and the gradient finite for a row of zeros.
    return rows * jax.lax.rsqrt(jnp.maximum(jnp.square(rows).sum(-1, keepdims=True), 1e-12))


@dataclasses.dataclass(frozen=True)
class _TextTaps(Mapping[str, Callable[[jax.Array], jax.Array]]):
    """Shows the text tower the taps `text.NAME` as `NAME`, asking for each only when it does."""

    tap: Taps

    def __contains__(self, name: object) -> bool:
        return f"text.{name}" in self.tap

    def __getitem__(self, name: str) -> Callable[[jax.Array], jax.Array]:
        return self.tap[f"text.{name}"]

    def __iter__(self) -> Iterator[str]:
        return (name.removeprefix("text.") for name in self.tap if name.startswith("text."))

    def __len__(self) -> int:
        return sum(1 for _ in self)
