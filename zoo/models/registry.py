"""Every model by name. Listing them imports neither JAX nor a model's file."""

import dataclasses
import importlib.metadata
import inspect
import pkgutil
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from zoo.errors import ZooError, unknown

if TYPE_CHECKING:
    from flax import linen as nn

Factory = Callable[..., "nn.Module"]


@dataclasses.dataclass(frozen=True)
class Entry:
    factory: Factory | str  # A string is "package.module:attribute", imported on first use.
    summary: str
    image_size: int = 64  # Image files larger than this are reduced to it by default.
    dual: bool = False  # It encodes text as well as images.
    grey: bool = False  # Its usual input, which benchmarks imitate, is MNIST's.


def _builtin(path: str, summary: str, **details: Any) -> Entry:
    return Entry(f"zoo.models.{path}", summary, **details)


_MODELS = {
    "perceptron": _builtin(
        "perceptron:Perceptron", "One layer of weights (Rosenblatt, 1958)", grey=True
    ),
    "mlp": _builtin("mlp:MLP", "Dense hidden layers (Rumelhart et al., 1986)", grey=True),
    "lenet": _builtin("lenet:LeNet", "LeNet-5, modernised (LeCun et al., 1998)", grey=True),
    "alexnet": _builtin("alexnet:AlexNet", "AlexNet in torchvision's layout", image_size=224),
    "alexnet_small": _builtin("alexnet_small:AlexNetSmall", "AlexNet scaled for 32x32 images"),
    "airbench": _builtin("airbench:Airbench", "The CIFAR-10 speed record's net (Jordan, 2024)"),
    "vgg16": _builtin("vgg:VGG16", "VGG16 (Simonyan and Zisserman, 2015)", image_size=224),
    "resnet18": _builtin("resnet:ResNet18", "ResNet-18 (He et al., 2016)", image_size=224),
    "resnet50": _builtin("resnet:ResNet50", "ResNet-50 (He et al., 2016)", image_size=224),
    "convnet": _builtin("convnet:ConvNet", "Three convolutions and a linear head", image_size=32),
    "vit": _builtin(
        "vit:ViT", "A small Vision Transformer (Dosovitskiy et al., 2021)", image_size=32
    ),
    "clip_resnet": _builtin(
        "clip_resnet:ClipResNet", "CLIP's ResNet-50, with attention pooling", image_size=224
    ),
    "hmax": _builtin(
        "hmax:HMAX", "Gabor filters, prototypes and max pooling (Serre et al., 2007)", grey=True
    ),
    "cornet": _builtin(
        "cornet:CORnet", "Recurrent visual areas (Kubilius et al., 2018)", grey=True
    ),
    "spatial_transformer": _builtin(
        "spatial_transformer:SpatialTransformer",
        "A learnt warp before a classifier (Jaderberg et al., 2015)",
        grey=True,
    ),
    "capsnet": _builtin(
        "capsnet:CapsNet", "Capsules with dynamic routing (Sabour et al., 2017)", grey=True
    ),
    "glimpse": _builtin(
        "glimpse:Glimpse", "A small fovea that jumps to the peaks of a priority map", grey=True
    ),
    "dual_encoder": _builtin(
        "dual_encoder:DualEncoder",
        "An image model and a text Transformer",
        image_size=32,
        dual=True,
    ),
    "clip_rn50": _builtin(
        "dual_encoder:ClipRN50", "CLIP RN50 (Radford et al., 2021)", image_size=224, dual=True
    ),
    "clip_vit_b32": _builtin(
        "dual_encoder:ClipViTB32", "CLIP ViT-B/32 (Radford et al., 2021)", image_size=224, dual=True
    ),
}


def entries() -> dict[str, Entry]:
    """The built-in and registered models, then those of installed packages' entry points."""
    found = dict(_MODELS)
    for point in importlib.metadata.entry_points(group="zoo.models"):
        found.setdefault(point.name, Entry(point.value, f"From {point.module}"))
    return found


def list_models() -> list[str]:
    """The names that `create_model` and `train` accept."""
    return list(entries())


def lookup(name: str) -> Entry:
    known = _MODELS if name in _MODELS else entries()
    if name not in known:
        raise ZooError(
            f"{unknown('model', name, known)} Your own model needs zoo.register_model first."
        )
    return known[name]


def is_builtin(name: str) -> bool:
    return name in _MODELS and isinstance(_MODELS[name].factory, str)


def uses_own_layers(name: str, module: "nn.Module") -> bool:
    """Whether a model is built in, and so is its tower if it has one."""
    return is_builtin(name) and is_builtin(getattr(module, "tower", name))


def register_model(name: str, factory: Factory | None = None, *, image_size: int = 64) -> Any:
    """Adds a Linen module class, or a function that returns a module, under `name`.

    The factory is called with `num_classes` and the recipe's `architecture` options. Without
    `factory`, this is a decorator.
    """

    def register(factory: Factory) -> Factory:
        if is_builtin(name):
            raise ZooError(f"{name!r} is a built-in model. Register yours under another name.")
        summary = (factory.__doc__ or "Registered").strip().splitlines()[0]
        _MODELS[name] = Entry(factory, summary, image_size)
        return factory

    return register if factory is None else register(factory)


def _factory(name: str) -> Factory:
    factory = lookup(name).factory
    return pkgutil.resolve_name(factory) if isinstance(factory, str) else factory


def _parameters(name: str) -> dict[str, inspect.Parameter]:
    parameters = inspect.signature(_factory(name)).parameters
    return {key: value for key, value in parameters.items() if key not in ("parent", "name")}


def _checked(name: str, options: dict[str, Any]) -> dict[str, Any]:
    """Holds options to the factory's annotations, which also turns lists into tuples."""
    import pydantic

    parameters = _parameters(name)
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    checked = dict(options)
    for key, value in options.items():
        if key not in parameters and not takes_any:
            raise unknown(f"{name} option", key, parameters)
        annotation = parameters[key].annotation if key in parameters else Any
        if annotation is inspect.Parameter.empty or isinstance(annotation, str):
            continue
        config = pydantic.ConfigDict(arbitrary_types_allowed=True)
        try:
            checked[key] = pydantic.TypeAdapter(annotation, config=config).validate_python(value)
        except pydantic.ValidationError as error:
            problem = error.errors()[0]["msg"].replace("a valid tuple", "a list, as in [64, 32]")
            raise ZooError(f"architecture.{key} = {value!r} for {name}: {problem}.") from None
    return checked


def create_model(name: str, **options: Any) -> "nn.Module":
    """Builds an untrained Linen module, as in `create_model("lenet", num_classes=10)`."""
    factory = _factory(name)
    _refuse_nnx(name, factory if isinstance(factory, type) else object)
    module = factory(**_checked(name, options))
    _refuse_nnx(name, type(module))
    return module


def _refuse_nnx(name: str, kind: type) -> None:
    """By its module's name, so that NNX is never imported."""
    if any(each.__module__.startswith("flax.nnx") for each in kind.__mro__):
        raise ZooError(
            f"{name} is an NNX module, which is not supported yet, bridged or not: it could not be "
            "put in training mode. Write it in flax.linen, with one of the keywords train, "
            "training, is_training or deterministic."
        )


def full_options(name: str, options: dict[str, Any]) -> dict[str, Any]:
    """`options` and the plain defaults, so that a checkpoint outlives a change of default."""
    plain = (bool, int, float, str, tuple, list, dict)
    parameters = _parameters(name).items()
    defaults = {key: each.default for key, each in parameters if isinstance(each.default, plain)}
    full = defaults | _checked(name, options)
    if lookup(name).dual:  # The module fills in its tower's options.
        full["tower_options"] = dict(create_model(name, **options).tower_options)
    return full
