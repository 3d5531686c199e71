"""Neural Zoo: a JAX model zoo, from the perceptron to CLIP.

Names load on first use, so that `import zoo` is quick and touches no device.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from zoo.api.benchmark import benchmark
    from zoo.api.evaluate import evaluate
    from zoo.api.export import export
    from zoo.api.network import Network, load
    from zoo.api.search import search
    from zoo.api.train import train
    from zoo.errors import ZooError
    from zoo.models.registry import create_model, list_models, register_model
    from zoo.studies.running import study

_HOMES = {
    "Network": "api.network",
    "ZooError": "errors",
    "benchmark": "api.benchmark",
    "create_model": "models.registry",
    "evaluate": "api.evaluate",
    "export": "api.export",
    "list_models": "models.registry",
    "load": "api.network",
    "register_model": "models.registry",
    "search": "api.search",
    "study": "studies.running",
    "train": "api.train",
}

__all__ = [
    "Network",
    "ZooError",
    "benchmark",
    "create_model",
    "evaluate",
    "export",
    "list_models",
    "load",
    "register_model",
    "search",
    "study",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'zoo' has no attribute {name!r}")
    return getattr(importlib.import_module(f"zoo.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
