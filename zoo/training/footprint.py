"""The memory that training needs, worked out from shapes before anything is allocated."""

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any

import jax
from flax import linen as nn
from flax.traverse_util import flatten_dict

from zoo.config import Recipe
from zoo.memory import free_memory, require_memory
from zoo.models.calling import Variables
from zoo.training.freezing import Freezing


@contextlib.contextmanager
def layer_sizes() -> Iterator[list[int]]:
    """While a module is traced, collects one example's size at each of its innermost layers."""
    sizes: list[int] = []

    def note(call: Callable[..., Any], args: Any, kwargs: Any, context: Any) -> Any:
        before, outputs = len(sizes), call(*args, **kwargs)
        if (
            len(sizes) == before
            and hasattr(outputs, "shape")
            and context.module.has_variable("params", "kernel")
        ):
            sizes.append(math.prod(outputs.shape[1:]))
        return outputs

    with nn.intercept_methods(note):
        yield sizes


def require_room_for_inputs(recipe: Recipe, shape: tuple[int, ...], examples: int) -> None:
    batch = min(recipe.batch_size, examples) // jax.process_count() or 1
    subject = f"A batch of {batch:,} inputs of {'x'.join(map(str, shape))}"
    remedy = "Use a smaller data.image_size or --batch_size."
    require_memory(
        (4 if jax.default_backend() == "cpu" else 1) * batch * math.prod(shape), subject, remedy
    )


def require_room_to_train(
    recipe: Recipe, shapes: Variables, sizes: list[int], examples: int, training: bool = True
) -> None:
    """Refuses a run whose weights, gradients, optimizer and activations cannot fit.

    The estimate errs low, so that it never refuses what would have run.
    """
    params = flatten_dict(shapes["params"])
    trained = Freezing.of(recipe.freeze, params, False).trained if training else ()
    whole, changing = (
        4 * sum(math.prod(params[x].shape) for x in own) for own in (params, trained)
    )
    moments = 0 if recipe.rule != "gradient" else 2 if recipe.optimizer.name == "adamw" else 1
    state, batch = whole + moments * changing, min(recipe.batch_size, examples)
    # The backward pass keeps every layer's values, but none from a frozen trunk.
    kept = sum(sizes) if training and not recipe.freeze else max(sizes, default=0)
    activations = (4 if recipe.precision == "float32" else 2) * kept * batch // recipe.batch_parts
    subject = (
        f"{'Training' if training else 'Running'} {recipe.model} ({whole // 4:,} parameters) on "
        f"batches of {batch:,}"
    )
    remedy = (
        "Use a smaller --batch_size or data.image_size, or --set=batch_parts=4."
        if state < min(activations, free_memory() / 2)
        else "Use a smaller architecture or, for images, a smaller data.image_size."
    )
    # The host holds the first weights and the state, while it is placed and whenever it is saved.
    if (device := jax.local_devices()[0]).platform == "cpu":
        held = state + max(state, changing + activations // jax.process_count())
        return require_memory(held, subject, remedy)
    require_memory(state, subject, remedy)
    if limit := (device.memory_stats() or {}).get("bytes_limit"):
        shares = jax.device_count() if recipe.shard_parameters else 1
        size = (state + changing) / shares + activations / jax.device_count()
        require_memory(
            size, f"On each {device.device_kind}, {subject[0].lower()}{subject[1:]}", remedy, limit
        )
