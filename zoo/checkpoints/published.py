"""Published weights, by name (`resnet18.imagenet`) or from a file (`resnet18:weights.pth`)."""

from pathlib import Path
from typing import Any

from zoo.checkpoints import local_files
from zoo.checkpoints.catalog import PUBLISHED, Published
from zoo.checkpoints.convert import convert
from zoo.checkpoints.description import Description, Weights
from zoo.checkpoints.downloads import from_address, from_hub
from zoo.checkpoints.fit import variable_shapes
from zoo.checkpoints.layouts import LAYOUTS
from zoo.checkpoints.state_dicts import open_state_dict, require_torch
from zoo.data.builtin.imagenet import imagenet_classes
from zoo.data.preprocessing import Preprocessing
from zoo.data.tokenizer import Tokenizer
from zoo.errors import ZooError, unknown
from zoo.files import storable
from zoo.models import registry


def is_published(spec: str) -> bool:
    """Whether `spec` asks for published weights rather than a run, even if it misspells them."""
    if spec in PUBLISHED:
        return True
    if Path(spec.partition("@")[0]).exists() or Path(spec.rpartition("@")[0] or spec).exists():
        return False
    model = spec.partition(":")[0].partition(".")[0]
    return model in LAYOUTS or (":" in spec and model in registry.list_models())


def load_published(spec: str) -> Weights:
    """Downloads the weights if they are neither local nor cached, and converts them."""
    if ":" in spec:
        entry, path = local_files.describe(spec)
        source, licence = storable(str(path)), None  # A user's file may be under any licence.
    elif spec in PUBLISHED:
        entry = PUBLISHED[spec]
        path = _downloaded(entry)
        source, licence = entry.source, entry.licence
    else:
        raise unknown("published weights", spec, PUBLISHED)

    options, shape = _options(entry), (entry.size, entry.size, 3)
    vocabulary = _vocabulary(entry, path, options, is_local=":" in spec)
    state = open_state_dict(path)
    module = registry.create_model(entry.model, **options)
    variables = convert(state, variable_shapes(module, shape), LAYOUTS[entry.model], spec)
    preprocessing = Preprocessing(
        shape=shape,
        mean=entry.mean,
        std=entry.std,
        interpolation=entry.interpolation,
        crop_fraction=entry.crop_fraction,
    )
    description = Description(
        model=entry.model,
        architecture=options,
        preprocessing=preprocessing,
        source=source,
        licence=licence,
        **vocabulary,
    )
    return Weights(description, variables)


def _downloaded(entry: Published) -> Path:
    if entry.revision:
        return from_hub(entry.source, entry.file, entry.sha256, entry.revision)
    require_torch(entry.file)  # Before the download, which is of no use without it.
    return from_address(entry.source, entry.sha256, entry.file)


def _options(entry: Published) -> dict[str, Any]:
    options = registry.full_options(entry.model, {})
    if not entry.quick_gelu:
        options["text_unit"] = "gelu"
        if "unit" in options["tower_options"]:
            options["tower_options"]["unit"] = "gelu"
    return options


def _vocabulary(
    entry: Published, weights: Path, options: dict[str, Any], is_local: bool
) -> dict[str, Any]:
    """The fields of a description that hold a classifier's classes or a dual encoder's tokens."""
    if not registry.lookup(entry.model).dual:
        classes, aliases = imagenet_classes()
        return {"classes": classes, "class_aliases": aliases}
    path = weights.with_name("tokenizer.json")
    if not (is_local and path.is_file()):
        path = from_hub(entry.source, path.name, entry.tokenizer_sha256, entry.revision or "main")
    try:
        tokenizer = Tokenizer.from_file(path, options["context_length"])
    except (ValueError, LookupError, TypeError):
        tokenizer = None
    if tokenizer is None or tokenizer.size != options["vocabulary"]:
        raise ZooError(f"{path} is not CLIP's tokenizer. Remove it, and the right one is fetched.")
    return {"tokenizer": tokenizer.to_dict()}
