"""Makes sure that a user's module can be told when it is being trained."""

import inspect
import re
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from flax import linen as nn

from zoo.errors import ZooError, listed
from zoo.models.calling import MODE_KEYWORDS, Caller, Variables, accepted

_MODE_LIKE = re.compile(r"train|eval|infer|determin|test|mode")


def require_training_mode(caller: Caller, variables: Variables) -> None:
    """Refuses a module that would train with dropout off, or on BatchNorm's stored statistics."""
    own: list[nn.Module] = []  # The user's outermost module, which may be a dual encoder's tower.
    stuck: list[str] = []

    def watch(call: Callable[..., Any], args: Any, kwargs: Any, context: Any) -> Any:
        module = context.module
        if context.method_name == "__call__":
            if not (own or type(module).__module__.startswith("zoo.")):
                own.append(module)
                _refuse_unknown_keywords(module)
            if _is_in_inference_mode(module, args, kwargs):
                stuck.append(".".join(module.path) or type(module).__name__)
        return call(*args, **kwargs)

    def train_once(variables: Variables, inputs: jax.Array) -> Any:
        with nn.intercept_methods(watch):
            return caller.train_images(variables, inputs, jax.random.key(0), np.zeros(1, int))

    inputs = jax.ShapeDtypeStruct((1, *caller.preprocessing.shape), np.float32)
    jax.eval_shape(train_once, variables, inputs)
    if own and stuck and not accepted(own[0], train=True):
        raise _refusal(own[0], f"its {listed(stuck, 3)} would stay in inference mode")


def _refuse_unknown_keywords(module: nn.Module) -> None:
    names = [*inspect.signature(type(module).__call__).parameters][2:]
    strange = [name for name in names if _MODE_LIKE.search(name.lower())]
    if strange and not accepted(module, train=True):
        raise _refusal(module, f"its argument {strange[0]!r} would never be given")


def _is_in_inference_mode(module: nn.Module, args: Any, kwargs: dict[str, Any]) -> bool:
    def flag(name: str) -> bool:
        return bool(kwargs.get(name) or getattr(module, name) or (len(args) > 1 and args[1]))

    if isinstance(module, nn.Dropout):
        return module.rate > 0 and flag("deterministic")
    if isinstance(module, nn.BatchNorm):
        return flag("use_running_average")
    if type(module).__module__ in ("zoo.layers.dropout", "zoo.layers.normalization"):
        return not kwargs.get("train") and getattr(module, "rate", 1) > 0
    return type(module).__name__ == "ToLinen"  # Nothing can be seen of an NNX module's layers.


def _refusal(module: nn.Module, reason: str) -> ZooError:
    return ZooError(
        f"{type(module).__name__} cannot be put in training mode: {reason}. Give its __call__ one "
        f"of the keywords {listed(MODE_KEYWORDS)}, and pass that on to its layers."
    )
