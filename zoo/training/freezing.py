"""Chooses layers by name, and keeps frozen ones as they are."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Any

from flax import linen as nn

from zoo.errors import unknown

ParamPath = tuple[str, ...]


def _names(path: ParamPath) -> list[str]:
    """A parameter answers to each enclosing layer's dotted name; `image.` may be left out."""
    paths = [path, path[1:]] if path[0] == "image" else [path]
    return [".".join(each[:depth]) for each in paths for depth in range(1, len(each) + 1)]


def select(pattern: str, paths: Iterable[ParamPath]) -> set[ParamPath]:
    """The parameters of the layers that match a glob. Matching nothing is an error."""
    paths = list(paths)
    found = {path for path in paths if any(fnmatchcase(name, pattern) for name in _names(path))}
    if not found:
        depth = {"image": 2, "text": 2}
        layers = [".".join(path[:n]) for path in paths for n in (1, depth.get(path[0], 1))]
        raise unknown("layer pattern", pattern, sorted(set(layers)))
    return found


@dataclasses.dataclass(frozen=True)
class Freezing:
    frozen: frozenset[ParamPath]
    trained: frozenset[ParamPath]
    statistics: bool  # Every BatchNorm keeps its statistics, frozen or not.

    @classmethod
    def of(
        cls, patterns: Sequence[str], paths: Iterable[ParamPath], statistics: bool
    ) -> "Freezing":
        paths = frozenset(paths)
        frozen = frozenset().union(*(select(pattern, paths) for pattern in patterns))
        return cls(frozen, paths - frozen, statistics)

    def covers(self, module: ParamPath) -> bool:
        """Whether a module has parameters, and all of them are frozen."""

        def inside(paths: frozenset[ParamPath]) -> bool:
            return any(path[: len(module)] == module for path in paths)

        return inside(self.frozen) and not inside(self.trained)

    def inference_mode(self) -> contextlib.AbstractContextManager[Any]:
        """Within it, frozen modules use their stored statistics and leave them alone."""
        if not (self.frozen or self.statistics):
            return contextlib.nullcontext()

        def intercept(call: Callable[..., Any], args: Any, kwargs: Any, context: Any) -> Any:
            module = context.module
            if context.method_name == "__call__" and (
                self.covers(module.path)
                or (self.statistics and module.has_variable("batch_stats", "mean"))
            ):
                if isinstance(module, nn.BatchNorm):
                    # Flax takes the mode from the field or from the call, and refuses both.
                    object.__setattr__(module, "use_running_average", None)
                    args, kwargs = args[:1], kwargs | {"use_running_average": True}
                elif "train" in kwargs:
                    kwargs = kwargs | {"train": False}
            return call(*args, **kwargs)

        return nn.intercept_methods(intercept)

    def trunk_end(self, layers: Sequence[str]) -> str | None:
        """The last cut point among the named activations that no trained parameter comes before.

        `NAME.anything` belongs to the layer `NAME`. A layer with activations on both sides of a
        place, as a recurrent one has, carries its state around that place, which is then no cut.
        """

        def owners(paths: frozenset[ParamPath]) -> set[str]:
            images = [
                path for path in paths if path[0] not in ("text", "logit_scale", "logit_bias")
            ]
            return {path[1] if path[0] == "image" else path[0] for path in images}

        trained, frozen = owners(self.trained), owners(self.frozen)
        order = [name.partition(".")[0] for name in layers]
        if not trained <= set(order):
            return None  # Some trained parameter's place in the order is unknown.
        for end in range(min(map(order.index, trained), default=len(order)), 0, -1):
            if frozen & set(order[:end]) and not set(order[:end]) & set(order[end:]):
                return layers[end - 1]
        return None
