"""One checkpoint on disk. This is the only module that knows orbax."""

import contextlib
import errno
import json
import logging
import os
import re
import secrets
import shutil
import sys
import tempfile
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from orbax.checkpoint import v1 as orbax

from zoo import sharding
from zoo.checkpoints.description import Description, Weights, parse_description
from zoo.data.record import Record
from zoo.errors import ZooError, get_logger

log = get_logger(__name__)

METADATA, RECORD = "_CHECKPOINT_METADATA", "examples.npz"
_PARTS = ("variables", "optimizer")
_PLAIN_PATH = re.compile(r"[\w./-]{1,500}", re.ASCII)
_DAMAGE = re.compile(r"DATA_LOSS|OUT_OF_RANGE|NOT_FOUND|the checksum of")


class DamagedCheckpoint(ZooError):
    """The files could all be read, and what they hold is wrong."""


class Snapshot(NamedTuple):
    """A run at one step, as whole NumPy arrays, so that it opens on any devices."""

    weights: Weights
    optimizer: list[np.ndarray]  # The leaves of the optimizer's state.
    progress: dict[str, Any]  # The run's length, and what its log needs to go on.


def checksum(tree: Any) -> int:
    total = 0
    for leaf in jax.tree.leaves(tree):
        total = zlib.crc32(np.ascontiguousarray(leaf).reshape(-1).view(np.uint8).data, total)
    return total


def _checksum_of_description(stored: dict[str, Any]) -> int:
    """Of all that decides the outputs. The recipe's paths may be edited after a move."""
    deciding = {key: value for key, value in stored.items() if key != "recipe"}
    return zlib.crc32(json.dumps(deciding, sort_keys=True).encode())


def save(path: Path, snapshot: Snapshot, earlier: Path | None = None) -> None:
    """Writes under a temporary name and renames, so `path` is whole or absent.

    Every process must call this. `earlier` is a checkpoint that they have saved for the same run,
    whose record of examples is shared. Without one, this is a first save, and each process reads it
    back before it counts.
    """
    optimizer = {f"{index:05d}": leaf for index, leaf in enumerate(snapshot.optimizer)}
    parts = {"variables": snapshot.weights.variables, "optimizer": optimizer}
    parts = {name: part for name, part in parts.items() if part}  # orbax refuses an empty one.
    description = snapshot.weights.description.model_dump(mode="json")
    metadata: Any = {
        "description": description,
        "progress": snapshot.progress,
        "description_checksum": _checksum_of_description(description),
        "checksums": {name: checksum(part) for name, part in parts.items()},
    }
    draft = path.with_name(f"{path.name}.save-tmp")
    try:
        path.parent.mkdir(exist_ok=True)
        with _orbax(alone=False), _named_alike(path.parent) as folder:
            orbax.save_checkpointables(folder / draft.name, parts, custom_metadata=metadata)
        if earlier is None:
            _read_back(draft, metadata["checksums"])
            sharding.largest_everywhere(0)
        if sharding.is_writer():
            if snapshot.weights.record is not None:
                _save_record(snapshot.weights.record, draft, earlier)
            draft.rename(path)
    except Exception as error:  # tensorstore reports a full disk as a ValueError.
        raise ZooError(
            f"Cannot save {path}: {_cause(error)}\nEarlier checkpoints are "
            "unharmed. Make room or mend the permissions, then run the same command again."
        ) from None


def _read_back(path: Path, checksums: Any) -> None:
    try:
        _read_parts(path, checksums, list(checksums))
    except Exception as error:
        raise ZooError(f"what was written cannot be read back ({_cause(error)})") from None


def _save_record(record: Record, folder: Path, earlier: Path | None) -> None:
    if earlier:
        with contextlib.suppress(OSError):  # Some file systems have no hard links.
            return (folder / RECORD).hardlink_to(earlier / RECORD)
    record.write(folder / RECORD)


def is_checkpoint(folder: Path) -> bool:
    return (folder / METADATA).is_file()


def read_description(path: Path) -> Description:
    return _read_metadata(path)[0]


def load_snapshot(path: Path, with_optimizer: bool = True) -> Snapshot:
    """Raises `DamagedCheckpoint` only for damage that is proven, and `ZooError` for all else."""
    description, progress, checksums = _read_metadata(path)
    names = [name for name in _PARTS[: 1 + with_optimizer] if name in checksums]
    try:
        parts = _read_parts(path, checksums, names)
    except Exception as first:  # Errors surface from orbax and tensorstore under many types.
        parts = _read_again(path, checksums, names, first)
    weights = Weights(description, parts["variables"], _read_record(path / RECORD))
    return Snapshot(weights, jax.tree.leaves(parts.get("optimizer")), progress)


def _read_metadata(path: Path) -> tuple[Description, dict[str, Any], dict[str, int]]:
    try:
        content = (path / METADATA).read_bytes() if METADATA in os.listdir(path) else b""  # noqa: PTH208
    except OSError as error:
        raise _unreadable(path, error) from None
    try:
        stored = json.loads(content)["custom_metadata"]
        description = parse_description(stored["description"], path)
        own = _checksum_of_description(stored["description"])
        if description.format_version > 1 and own != stored["description_checksum"]:
            raise ValueError
        return description, stored["progress"], {"variables": None} | stored["checksums"]
    except ZooError:
        raise
    except (ValueError, KeyError, TypeError):
        raise DamagedCheckpoint(
            f"The checkpoint {path} is damaged: {METADATA} has been cut short or changed."
        ) from None


def _read_parts(path: Path, checksums: dict[str, int], names: list[str]) -> dict[str, Any]:
    for name in names:
        (path / name).stat()
    with _orbax(alone=True), _readable_view(path) as view:
        parts: Any = orbax.load_checkpointables(view, dict.fromkeys(names))
    for name in names:
        if checksum(parts[name]) != checksums[name]:
            raise ValueError(f"the checksum of its {name} is wrong")
    return parts


def _read_again(
    path: Path, checksums: dict[str, int], names: list[str], first: Exception
) -> dict[str, Any]:
    """Damage is proven if every file can be read plainly, and two loads both find it."""
    if not _looks_like_damage(first):
        raise _unreadable(path, first) from None

    def stop(error: OSError) -> None:
        raise error

    try:
        for folder, _, files in os.walk(path, onerror=stop):
            for name in files:
                with Path(folder, name).open("rb") as file, Path(os.devnull).open("wb") as nowhere:
                    shutil.copyfileobj(file, nowhere)
    except OSError as error:
        raise _unreadable(path, error) from None
    try:
        return _read_parts(path, checksums, names)
    except Exception as error:
        if not _looks_like_damage(error):
            raise _unreadable(path, error) from None
        cause = re.sub(r"^[A-Z_]+: .*", "some of its files are missing or corrupt.", _cause(error))
        raise DamagedCheckpoint(f"The checkpoint {path} is damaged: {cause}") from None


def _read_record(path: Path) -> Record | None:
    """A run's steps share this file, so its loss must not cost their weights."""
    try:
        return Record.read(path)
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile):
        log.warning("%s is damaged, so what the run trained on is worked out from its data.", path)
        return None
    except OSError as error:
        raise _unreadable(path.parent, error) from None


def _causes(error: BaseException | None) -> list[BaseException]:
    if error is None or isinstance(error, ZooError):
        return [error] if error else []
    return [error, *_causes(error.__cause__ or error.__context__)]


def _system_error(error: Exception) -> int | None:
    """The system's number for it, other than "no such file". tensorstore gives it in its text."""
    for each in _causes(error):
        code = re.search(r"os_error_code='(\d+)'", str(each))
        number = int(code[1]) if code else getattr(each, "errno", None)
        if number not in (None, errno.ENOENT):
            return number
    return None


def _looks_like_damage(error: Exception) -> bool:
    kinds = (FileNotFoundError, json.JSONDecodeError, UnicodeDecodeError)
    found = (isinstance(each, kinds) or _DAMAGE.match(str(each)) for each in _causes(error))
    return _system_error(error) is None and any(found)


def _unreadable(path: Path, error: Exception) -> ZooError:
    return ZooError(
        f"Cannot read the checkpoint {path}: {_cause(error)} Nothing was changed. Put that right, "
        "and try again."
    )


def _cause(error: Exception) -> str:
    """orbax wraps the cause in its own errors, and tensorstore's run to many lines."""
    if number := _system_error(error):
        return f"{os.strerror(number)}."
    *_, last = (each for each in _causes(error) if not isinstance(each, StopIteration))
    text = (str(last).strip() or type(last).__name__).splitlines()[0].split(" [")[0][:300]
    return f"{text.rstrip('.')}."


@contextlib.contextmanager
def _orbax(alone: bool) -> Iterator[None]:
    """orbax for this process or for all, without the logs of errors that it then raises as well."""
    context = orbax.Context()
    # Otherwise, after a failure, orbax's threads wait five minutes for folders that never come.
    context.asynchronous.create_directories_asynchronously = False
    context.array.saving.use_compression = False  # It takes most of the time, and saves 7%.
    if alone and jax.process_count() > 1:
        context.multiprocessing.primary_host = jax.process_index()
        context.multiprocessing.active_processes = {jax.process_index()}
    usual_hook = sys.unraisablehook

    def print_unless_late_callback(report: Any) -> None:
        if str(report.exc_value) != "Event loop is closed":
            usual_hook(report)

    sys.unraisablehook = print_unless_late_callback
    logging.getLogger("absl").addFilter(_is_below_warning)
    try:
        with context:
            yield
    except Exception:
        # tensorstore's other reads and writes fail later, each with a traceback. The hook stays.
        logging.getLogger("asyncio").addFilter(_is_not_from_tensorstore)
        warnings.filterwarnings("ignore", "coroutine .* was never awaited", RuntimeWarning)
        raise
    else:
        sys.unraisablehook = usual_hook
    finally:
        logging.getLogger("absl").removeFilter(_is_below_warning)


def _is_below_warning(record: logging.LogRecord) -> bool:
    return record.levelno < logging.WARNING


def _is_not_from_tensorstore(record: logging.LogRecord) -> bool:
    return not re.search(r"tensorstore|orbax|ocdbt|zarr", record.getMessage(), re.IGNORECASE)


@contextlib.contextmanager
def _links() -> Iterator[Path]:
    plain = _PLAIN_PATH.fullmatch(tempfile.gettempdir())
    with tempfile.TemporaryDirectory(prefix="zoo-", dir=None if plain else "/tmp") as folder:
        yield Path(folder)


@contextlib.contextmanager
def _plainly_named(folder: Path) -> Iterator[Path]:
    """The folder, or a link to it. orbax takes `[` for a glob, and tensorstore `\\` for `/`."""
    folder = folder.resolve()
    if _PLAIN_PATH.fullmatch(folder.as_posix()) or os.name == "nt":
        yield folder
        return
    with _links() as links:
        (links / "folder").symlink_to(folder)
        yield links / "folder"


@contextlib.contextmanager
def _named_alike(folder: Path) -> Iterator[Path]:
    """`_plainly_named`, under one name for every process, as orbax demands of a save."""
    if jax.process_count() == 1:
        with _plainly_named(folder) as plain:
            yield plain
        return
    token = sharding.largest_everywhere(*(secrets.randbelow(2**24) for _ in range(4)))
    link = Path("/tmp", "-".join(["zoo", *(f"{int(each):x}" for each in token)]))
    with contextlib.suppress(FileExistsError):  # Another process on this host has made it.
        link.symlink_to(folder.resolve())
    try:
        yield link
        sharding.largest_everywhere(0)
    finally:
        link.unlink(missing_ok=True)


@contextlib.contextmanager
def _readable_view(path: Path) -> Iterator[Path]:
    """The checkpoint under a plain name, also if it was saved in format 1 under another kind.

    Then its tensors were left in `ocdbt.process_0/`. With a backslash in the path, that is in
    another tree, which has a slash in the backslash's place.
    """
    if (path / "variables" / "manifest.ocdbt").exists():
        with _plainly_named(path) as plain:
            yield plain
        return
    path = path.absolute()
    stray = Path(f"{path}.orbax-checkpoint-tmp".replace("\\", "/"))
    with _links() as view:
        for entry in path.iterdir():
            if entry.name not in _PARTS:
                (view / entry.name).symlink_to(entry)
                continue
            (view / entry.name).mkdir()
            unmerged = (x for top in (path, stray) for x in top.glob(f"{entry.name}/ocdbt.*_0/*"))
            for name, file in {x.name: x for x in (*entry.iterdir(), *unmerged)}.items():
                (view / entry.name / name).symlink_to(file)
        yield view
