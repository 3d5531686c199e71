"""Named activations. A tap is a function that sees, and may replace, the value under its name."""

import functools
from collections.abc import Callable, Iterator, Mapping
from types import MappingProxyType
from typing import Any, TypeVar, cast

import jax

from zoo.errors import unknown

Taps = Mapping[str, Callable[[jax.Array], jax.Array]]
NO_TAPS: Taps = MappingProxyType({})
MethodT = TypeVar("MethodT", bound=Callable[..., Any])


def tapped(tap: Taps, name: str | None, x: jax.Array) -> jax.Array:
    """Passes `x`, batch first and channels last, through the tap called `name` if there is one."""
    return tap[name](x) if name is not None and name in tap else x


class _Watched(Taps):
    """Notes the names that a model looks for, and the taps that it takes."""

    def __init__(self, tap: Taps) -> None:
        self.tap, self.taken = tap, set[str]()
        self.offered: dict[str, None] = {}

    def __contains__(self, name: object) -> bool:
        self.offered[str(name)] = None
        return name in self.tap

    def __getitem__(self, name: str) -> Callable[[jax.Array], jax.Array]:
        self.taken.add(name)
        return self.tap[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.tap)

    def __len__(self) -> int:
        return len(self.tap)


def checks_taps(method: MethodT) -> MethodT:
    """Makes a model's method refuse a `tap` under a name that is none of its activations.

    Only the outermost module checks, since the other names may be those of its parent.
    """

    @functools.wraps(method)
    def checked(self: Any, *args: Any, **kwargs: Any) -> Any:
        tap = kwargs.get("tap")
        if tap is None or isinstance(tap, _Watched) or self.scope is None or self.path:
            return method(self, *args, **kwargs)
        outputs = method(self, *args, **kwargs | {"tap": (watched := _Watched(tap))})
        for name in tap:
            if name not in watched.taken:
                layers = [each for each in watched.offered if not each.endswith(".pre")]
                raise unknown("layer", str(name), layers)
        return outputs

    return cast(MethodT, checked)
