"""Builds a recipe from its layers: built-in files, `--config`, named flags, then `--set`."""

import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from zoo.errors import ZooError, listed, nearest, unknown
from zoo.files import PathLike, input_path, storable

if TYPE_CHECKING:
    from zoo.config import Section

SectionT = TypeVar("SectionT", bound="Section")
Table = dict[str, Any]
Settings = Mapping[str, Any] | Iterable[str] | str

LENGTH = ("epochs", "steps", "fewest_steps")


def builtin_files() -> dict[str, Path]:
    folder = Path(str(resources.files("zoo") / "configs"))
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def read_file(path: Path) -> Table:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise ZooError(f"Cannot read the recipe {path}: {error}") from None


def read_builtin(name: str) -> Table:
    return read_file(builtin_files()[name])


def read_config(config: PathLike) -> Table:
    """Reads a TOML file, or the built-in recipe of that name."""
    path = input_path(config)
    if path.is_file():
        return read_file(path)
    name, files = str(config).removeprefix("configs/").removesuffix(".toml"), builtin_files()
    if name in files:
        return read_file(files[name])
    if path.is_dir():
        raise ZooError(f"{path} is a folder. Name a recipe file, such as a run's config.toml.")
    guess = f" Did you mean {close!r}?" if (close := nearest(name, files)) else ""
    raise ZooError(
        f"There is no recipe file {path}, nor a built-in config of that name.{guess} "
        "`zoo list configs` names those."
    )


def defaults_for(model: str, dataset: str) -> Table:
    """The built-in recipe for a model, under the one for the pair where there is one."""
    files = builtin_files()
    layers = [read_file(files[name]) for name in (model, f"{model}_{dataset}") if name in files]
    return merged(
        *(
            layer
            for layer in layers
            if layer.get("model") == model and layer.get("dataset", dataset) == dataset
        )
    )


def merged(*layers: Table) -> Table:
    """Later layers win, key by key, except that a run's length is replaced whole."""
    result: Table = {}
    for layer in layers:
        if "steps" in layer or "epochs" in layer:
            result = {key: value for key, value in result.items() if key not in LENGTH}
        for key, value in layer.items():
            both_tables = isinstance(value, dict) and isinstance(result.get(key), dict)
            result[key] = merged(result[key], value) if both_tables else value
        if "steps" in layer:
            result.pop("epochs", None)
    return result


def from_settings(settings: Settings) -> Table:
    """Nests `KEY=VALUE` strings, or a mapping with dotted keys."""
    if isinstance(settings, Mapping):
        pairs = [(key, _plain(value)) for key, value in settings.items() if value is not None]
    else:
        pairs = [_parsed(text) for text in ([settings] if isinstance(settings, str) else settings)]
    layers = []
    for key, value in pairs:
        for part in reversed(key.split(".")):
            value = {part: value}
        layers.append(value)
    return merged(*layers)


def _parsed(setting: str) -> tuple[str, Any]:
    key, equals, text = storable(str(setting)).partition("=")
    if not equals or not key:
        raise ZooError(f"--set takes KEY=VALUE, as in --set=data.holdout=0.1, not {setting!r}.")
    spellings = [text, {"True": "true", "False": "false"}.get(text, f"[{text}]")]
    for spelling in spellings:
        try:
            return key.strip(), tomllib.loads(f"value = {spelling}")["value"]
        except tomllib.TOMLDecodeError:
            continue
    return key.strip(), text


def _plain(value: Any) -> Any:
    """Python callers' paths, tuples and NumPy numbers, as TOML would give them."""
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, tuple | list | range):
        return [_plain(each) for each in value]
    if isinstance(value, os.PathLike | str):
        return storable(os.fspath(value))
    return value.tolist() if hasattr(value, "tolist") else value


def flattened(table: Table, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict) and value:
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _values(section: "Section", prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Every key with its value, also those that a recipe's text leaves out."""
    for key, value in section:
        if hasattr(value, "model_dump"):
            yield from _values(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def keys_of(schema: type["Section"]) -> list[str]:
    return [key for key, _ in _values(schema())]


def validated(schema: type[SectionT], table: Table) -> SectionT:
    """Checks a table; the error names the field, or the nearest key to an unknown one."""
    import pydantic  # `zoo list` reads recipes without it.

    try:
        return schema.model_validate(table)
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
    key, value = ".".join(map(str, problem["loc"])), problem["input"]
    if problem["type"] == "extra_forbidden":
        key = next(flattened({key: value}))[0]
        raise _unknown_key(key, keys_of(schema))
    if problem["type"] == "model_type":
        inside = [each for each in keys_of(schema) if each.startswith(f"{key}.")]
        raise ZooError(f"{key} is a section, not a value. Its keys are {listed(inside)}.")
    if key == "model" and isinstance(value, dict):
        raise ZooError(f"model is a name. Its options go under architecture: {listed(value)}.")
    raise ZooError(f"{key} = {value!r} is not possible: {problem['msg'].lower()}.")


def _unknown_key(key: str, keys: list[str]) -> ZooError:
    """Without a near miss, it lists only the keys of the section that was meant."""
    if nearest(key, keys):
        return unknown("key", key, keys)
    section = key.rpartition(".")[0]
    inside = [each for each in keys if section and each.startswith(f"{section}.")]
    return unknown(
        "key", key, inside or dict.fromkeys(re.sub(r"\..*", ".*", each) for each in keys)
    )


def refuse_unused(
    settings: "Section", usual: "Section", reasons: Mapping[str, Any], prefix: str = ""
) -> None:
    """Refuses a setting that differs from its `usual` value and would have no effect.

    `reasons` says why, for a key or a whole section. A reason that is false is passed over. So is a
    key's own default, which a run's config.toml spells out.
    """
    defaults, plain = dict(_values(usual)), dict(_values(type(settings)()))
    for key, value in _values(settings):
        parts = key.split(".")
        found = (reasons.get(".".join(parts[:end])) for end in range(len(parts), 0, -1))
        if value not in (defaults.get(key), plain[key], None) and (
            reason := next(filter(None, found), None)
        ):
            raise ZooError(f"{prefix}{key} = {value!r} would have no effect, as {reason}.")


def _is_given(value: Any) -> bool:
    return bool(value) if isinstance(value, bool | tuple | list | dict) else value is not None


def refuse_flags(reason: str, **flags: Any) -> None:
    """Refuses those of some flags that were given, since they would have no effect."""
    given = [name for name, value in flags.items() if _is_given(value)]
    if given:
        raise ZooError(f"--{given[0]} would have no effect, as {reason}.")
