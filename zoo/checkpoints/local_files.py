"""How the weights in a user's file were trained, which the tensors themselves do not say."""

import json
from pathlib import Path
from typing import Any

import pydantic

from zoo.checkpoints.catalog import PUBLISHED, TAGS, TORCHVISION_FILES, Published
from zoo.errors import ZooError, get_logger, listed, unknown
from zoo.files import input_path

log = get_logger(__name__)


def describe(spec: str) -> tuple[Published, Path]:
    """Reads `MODEL:PATH` or `MODEL.TAG:PATH`."""
    name, _, file = spec.partition(":")
    model, path = name.partition(".")[0], input_path(file).absolute()
    usual = {entry.model: tag for tag, entry in PUBLISHED.items()}
    if model not in usual:
        raise ZooError(
            f"{model} has no published weights whose layout {file} could follow. "
            f"MODEL:PATH works for {listed(usual)}."
        )
    tags = [tag for tag, entry in TAGS.items() if entry.model == model]
    if name != model and name not in tags:
        raise unknown("kind of weights", name, tags)
    if not path.is_file():
        raise ZooError(f"There is no file {path}. Give {name}:PATH the path of a weights file.")
    if (tag := name if name != model else TORCHVISION_FILES.get(path.stem)) in tags:
        return TAGS[tag], path
    if entry := _from_config(PUBLISHED[usual[model]], path.parent, tags):
        return entry, path
    if len(tags) > 1:
        choices = " or ".join(f"{tag}:PATH" for tag in tags)
        message = "%s does not say how it was trained, so it runs as %s does. Say which with %s."
        log.warning(message, path.name, usual[model], choices)
    return PUBLISHED[usual[model]], path


def _from_config(usual: Published, folder: Path, tags: list[str]) -> Published | None:
    """timm and open_clip publish a config beside each file of weights."""
    clip = usual.model.startswith("clip")
    path = folder / ("open_clip_config.json" if clip else "config.json")
    if not path.is_file():
        return None
    try:
        config = json.loads(path.read_bytes())
        if not clip and config.get("architecture") != usual.model:
            return None  # Many programs have a config.json.
        changes = _open_clip_settings(config) if clip else _timm_settings(config)
        entry = pydantic.TypeAdapter(Published).validate_python(usual._asdict() | changes)
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        cause = f"{type(error).__name__}: {error}"
        if isinstance(error, pydantic.ValidationError):
            cause = "{loc[0]}: {msg}".format(**error.errors()[0])
        raise ZooError(
            f"Cannot follow {path} ({cause}). Mend it, or say how the "
            f"weights were trained, as in {tags[-1]}:PATH."
        ) from None
    log.info("Following %s.", path)
    return entry


def _timm_settings(config: dict[str, Any]) -> dict[str, Any]:
    given = config["pretrained_cfg"]
    _, height, width = given["input_size"]
    if height != width or given.get("crop_mode", "center") != "center":
        raise ValueError("only a square central crop is supported")
    if not 0 < given["crop_pct"] <= 1:
        raise ValueError("crop_pct must be above 0, and at most 1")
    return _pixel_settings(given) | {"size": height, "crop_fraction": given["crop_pct"]}


def _open_clip_settings(config: dict[str, Any]) -> dict[str, Any]:
    given = config.get("preprocess_cfg", {})
    if given.get("resize_mode", "shortest") != "shortest":
        raise ValueError("only a square central crop is supported")
    return _pixel_settings(given) | {"quick_gelu": config["model_cfg"].get("quick_gelu", False)}


def _pixel_settings(given: dict[str, Any]) -> dict[str, Any]:
    return {key: given[key] for key in ("interpolation", "mean", "std") if key in given}
