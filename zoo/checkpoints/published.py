"""Published weights, by name (`resnet18.imagenet`) or from a file (`resnet18:weights.pth`)."""

from pathlib import Path
from typing import Any

from zoo.checkpoints.catalog import PUBLISHED, Published
from zoo.checkpoints.convert import convert, variable_shapes
from zoo.checkpoints.description import Description, Weights
from zoo.checkpoints.imagenet import imagenet_classes
from zoo.checkpoints.layouts import LAYOUTS
from zoo.checkpoints.state_dicts import open_state_dict, require_torch
from zoo.config import cache_dir
from zoo.data.preprocessing import Preprocessing
from zoo.data.tokenizer import Tokenizer
from zoo.errors import ZooError, listed, unknown
from zoo.models import registry

_INPUT_SHAPE = (224, 224, 3)


def is_published(spec: str) -> bool:
    """Whether `spec` asks for published weights rather than a run, even if it misspells them."""
    if spec in PUBLISHED:
        return True
    if Path(spec.partition("@")[0]).exists():
        return False
    model = spec.partition(":" if ":" in spec else ".")[0]
    return model in LAYOUTS or (":" in spec and model in registry.list_models())


def load_published(spec: str) -> Weights:
    """Downloads the weights if they are neither local nor cached, and converts them."""
    if ":" in spec:
        entry, path = _local(spec)
        source, licence = str(path), None  # A user's file may be under any licence.
    elif spec in PUBLISHED:
        entry = PUBLISHED[spec]
        path = _from_address(entry) if entry.sha256 else _from_hub(entry.source, entry.file)
        source, licence = entry.source, entry.licence
    else:
        raise unknown("published weights", spec, PUBLISHED)

    state = open_state_dict(path)
    options = registry.full_options(entry.model, {})
    module = registry.create_model(entry.model, **options)
    variables = convert(state, variable_shapes(module, _INPUT_SHAPE), LAYOUTS[entry.model], spec)
    preprocessing = Preprocessing(
        shape=_INPUT_SHAPE,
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
        **_vocabulary(entry, path, options),
    )
    return Weights(description, variables)


def _local(spec: str) -> tuple[Published, Path]:
    model, _, name = spec.partition(":")
    entries = {entry.model: entry for entry in PUBLISHED.values()}
    if model not in entries:
        raise ZooError(
            f"{model} has no published weights whose layout {name} could follow. "
            f"MODEL:PATH works for {listed(entries)}."
        )
    path = Path(name).expanduser().absolute()
    if not path.is_file():
        raise ZooError(f"There is no file {path}. Give {model}:PATH the path of a weights file.")
    return entries[model], path


def _vocabulary(entry: Published, weights: Path, options: dict[str, Any]) -> dict[str, Any]:
    """The fields of a description that hold a classifier's classes or a dual encoder's tokens."""
    if not registry.lookup(entry.model).dual:
        classes, aliases = imagenet_classes()
        return {"classes": classes, "class_aliases": aliases}
    path = weights.with_name("tokenizer.json")
    path = path if path.is_file() else _from_hub(entry.source, path.name)
    try:
        tokenizer = Tokenizer.from_file(path, options["context_length"])
    except (ValueError, LookupError, TypeError):
        tokenizer = None
    if tokenizer is None or tokenizer.size != options["vocabulary"]:
        raise ZooError(f"{path} is not CLIP's tokenizer. Remove it, and the right one is fetched.")
    return {"tokenizer": tokenizer.to_dict()}


def _from_hub(repository: str, file: str) -> Path:
    import huggingface_hub

    # Otherwise the hub would be asked for a newer version on every load.
    if isinstance(cached := huggingface_hub.try_to_load_from_cache(repository, file), str):
        return Path(cached)
    try:
        return Path(huggingface_hub.hf_hub_download(repository, file))
    except Exception as error:  # Its own errors, the HTTP client's and the disk's.
        raise _download_failed(f"{file} of {repository} on Hugging Face", error) from None


def _from_address(entry: Published) -> Path:
    import pooch

    require_torch(entry.file)  # Before the download, which is of no use without it.
    folder = cache_dir() / "weights"
    try:
        return Path(pooch.retrieve(entry.source, f"sha256:{entry.sha256}", entry.file, folder))
    except (OSError, ValueError) as error:  # The latter is a wrong checksum.
        raise _download_failed(entry.source, error) from None


def _download_failed(what: str, error: Exception) -> ZooError:
    cause = str(error).strip().partition("\n")[0][:160] or type(error).__name__
    return ZooError(
        f"Could not download {what} ({cause}). Check the connection and try again, or fetch it "
        "yourself and load it as MODEL:PATH (tokenizer.json goes beside the weights)."
    )
