"""Calls any Linen module, the zoo's or a user's, in one way."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal

import jax
import jax.numpy as jnp
from flax import linen as nn
from flax.traverse_util import flatten_dict

from zoo.config import Precision
from zoo.data.preprocessing import Preprocessing
from zoo.layers.taps import NO_TAPS, Taps, tapped

Variables = dict[str, Any]
LOSSES = "losses"  # The collection in which a module may sow terms of its own for training.
Pooling = Literal["mean", "max"]
# The names under which a module may take its mode, and the value of each in training.
MODE_KEYWORDS = {
    **dict.fromkeys(("train", "training", "is_training", "is_train"), True),
    **dict.fromkeys(("deterministic", "use_running_average"), False),
}


def accepted(module: nn.Module, **keywords: Any) -> dict[str, Any]:
    """The keywords that the module's `__call__` takes. A user's module may take none."""
    parameters = inspect.signature(type(module).__call__).parameters
    if "train" in keywords:
        keywords |= {name: keywords["train"] == on for name, on in MODE_KEYWORDS.items()}
    return {name: value for name, value in keywords.items() if name in parameters}


def initialize(module: nn.Module, key: jax.Array, inputs: jax.Array) -> Variables:
    kept = nn.DenyList(["intermediates", LOSSES])
    return dict(module.init(key, inputs, mutable=kept, **accepted(module, train=False)))


def pooled(x: jax.Array, pool: Pooling | None) -> jax.Array:
    """One value a channel, over all places or tokens. A dense layer is left as it is."""
    return x if pool is None else getattr(x, pool)(axis=tuple(range(1, x.ndim - 1)))


def layer_names(activations: Iterable[str]) -> list[str]:
    """The activations without those before a nonlinearity."""
    return [name for name in activations if not name.endswith(".pre")]


def recording(names: Iterable[str], tap: Taps = NO_TAPS) -> tuple[Taps, dict[str, jax.Array]]:
    """Taps that act as `tap` does, and the dict in which they leave what passes on at `names`."""
    seen: dict[str, jax.Array] = {}

    def record(name: str, x: jax.Array) -> jax.Array:
        seen[name] = tapped(tap, name, x)
        return seen[name]

    return {**tap, **{name: functools.partial(record, name) for name in names}}, seen


class _EveryName(Mapping[str, Callable[[jax.Array], jax.Array]]):
    """A tap on everything, which notes each activation's shape in the order that they come."""

    def __init__(self) -> None:
        self.shapes: dict[str, tuple[int, ...]] = {}

    def __getitem__(self, name: str) -> Callable[[jax.Array], jax.Array]:
        def note(x: jax.Array) -> jax.Array:
            self.shapes[name] = x.shape[1:]
            return x

        return note

    def __iter__(self) -> Iterator[str]:
        return iter(self.shapes)

    def __len__(self) -> int:
        return len(self.shapes) + 1  # Never empty, so that `if tap:` holds.


@dataclasses.dataclass(frozen=True, eq=False)
class Caller:
    """A module with its preprocessing and precision. Outputs are always float32."""

    module: nn.Module
    preprocessing: Preprocessing
    precision: Precision = "float32"
    entry: str | None = None  # If set, inputs are this layer's activations and not images.
    entry_shape: tuple[int, ...] = ()

    @property
    def reading(self) -> Preprocessing:
        """How examples are read for this caller."""
        if self.entry is None:
            return self.preprocessing
        return Preprocessing(shape=self.entry_shape, mean=(0.0,), std=(1.0,), scale=1.0)

    @property
    def dual(self) -> bool:
        return hasattr(self.module, "encode_text")

    def images(self, variables: Variables, inputs: jax.Array, tap: Taps = NO_TAPS) -> jax.Array:
        """Maps fitted inputs to logits, or to a dual encoder's embeddings, in inference mode."""
        return self._images(variables, inputs, tap, train=False).astype(jnp.float32)

    def train_images(
        self, variables: Variables, inputs: jax.Array, key: jax.Array, labels: Any = None
    ) -> tuple[jax.Array, dict[str, jax.Array], Variables]:
        """The same in training mode, with the mean of each sown loss and the updated statistics."""
        outputs, updated = self._images(
            variables,
            inputs,
            NO_TAPS,
            train=True,
            labels=labels,
            rngs={"dropout": key, "params": jax.random.fold_in(key, 1)},
            mutable=[name for name in variables if name != "params"] + [LOSSES],
        )
        losses = {
            name: jnp.float32([jnp.mean(each) for each in jax.tree.leaves(sown)]).sum()
            for name, sown in flatten_dict(updated.pop(LOSSES, {}), sep=".").items()
        }
        return outputs.astype(jnp.float32), losses, updated

    def texts(self, variables: Variables, tokens: jax.Array) -> jax.Array:
        return self.module.apply(self._cast(variables), tokens, method="encode_text")  # type: ignore

    def activations(
        self,
        variables: Variables,
        inputs: jax.Array,
        names: tuple[str, ...],
        pool: Pooling | None = None,
    ) -> dict[str, jax.Array]:
        """Named activations. Under `jit`, nothing after the last of them is computed."""
        tap, seen = recording(names)
        self.images(variables, inputs, tap)
        return {name: pooled(seen[name].astype(jnp.float32), pool) for name in names}

    def activation_shapes(self, variables: Variables) -> dict[str, tuple[int, ...]]:
        """One example's shape at every named activation, `.pre` included, in forward order."""
        tap = _EveryName()
        inputs = jax.ShapeDtypeStruct((1, *self.preprocessing.shape), jnp.float32)
        jax.eval_shape(lambda variables, x: self.images(variables, x, tap), variables, inputs)
        return tap.shapes

    def _images(
        self,
        variables: Variables,
        inputs: jax.Array,
        tap: Taps,
        train: bool,
        labels: Any = None,
        **options: Any,
    ) -> Any:
        if self.entry is None:
            images = self.preprocessing.normalize(inputs).astype(self.precision)
        else:
            # The compiler drops all before the entry. NaN would show any path around it.
            images = jnp.full((len(inputs), *self.preprocessing.shape), jnp.nan, self.precision)
            tap = {**tap, self.entry: lambda replaced: inputs.astype(replaced.dtype)}
        keywords = accepted(self.module, train=train, tap=tap, labels=labels)
        return self.module.apply(self._cast(variables), images, **keywords, **options)

    def _cast(self, variables: Variables) -> Variables:
        """Weights in the precision of the arithmetic. Scalars and statistics stay float32."""

        def cast(leaf: jax.Array) -> jax.Array:
            return leaf.astype(self.precision) if leaf.ndim and leaf.dtype == jnp.float32 else leaf

        return {**variables, "params": jax.tree.map(cast, variables["params"])}
