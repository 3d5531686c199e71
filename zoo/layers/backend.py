"""Compilation settings for the programs whose speed matters."""

from collections.abc import Callable
from typing import Any

import jax


def jit(fun: Callable[..., Any], **kwargs: Any) -> Any:
    """`jax.jit`, tuned for the default back end. For outermost programs only."""
    return jax.jit(fun, **kwargs)
