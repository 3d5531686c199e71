"""The one guard for paths: what may be read, what may be replaced, and how it is replaced.

A public function is `guarded`. Within it, readers announce their files with `input_path` or
`protect`, and every output goes through `replacing`, so no command has to list its own inputs.
"""

import contextlib
import contextvars
import dataclasses
import functools
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import ParamSpec, TypeVar

from zoo.drafts import drafting
from zoo.errors import ZooError, listed

PathLike = str | os.PathLike[str]
P = ParamSpec("P")
T = TypeVar("T")

TABLE_ENDINGS = (".csv", ".tsv")
_NEVER_IMAGES = (*TABLE_ENDINGS, ".json", ".html", ".npy", ".npz", ".safetensors")
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.:-]+:)/(/?)")
_RUN_FILE = re.compile(
    r"config\.toml|metrics\.jsonl|report\.html|checkpoints|\.lock|events\.out\..*"
)


def refuse_address(path: PathLike) -> None:
    """Refuses `s3://...` and any other scheme, also after `pathlib` has dropped one slash."""
    text = os.fspath(path)
    match = _SCHEME.match(text)
    if match and (match[2] or not os.path.isdir(match[1])):  # noqa: PTH112
        raise ZooError(
            f"{text} is an address, and only local paths are read and written. Mount the "
            "storage, or work in a local folder and copy the files."
        )


def local_path(path: PathLike) -> Path:
    """Any path that a user gives, with `~` expanded."""
    if not isinstance(path, str | os.PathLike) or "\0" in (text := os.fsdecode(path)):
        raise ZooError(f"{path!r} is not a path.")
    refuse_address(text)
    if "\\x" in text and not os.path.lexists(text):  # As `storable` writes it.
        raw = re.sub(r"\\x([89a-f][0-9a-f])", lambda x: chr(0xDC00 + int(x[1], 16)), text)
        text = raw if os.path.lexists(raw) else text
    local = Path(os.path.expanduser(text))  # noqa: PTH111  # pathlib's fails on `~draft`.
    # `absent/../a.csv` seems not to exist, yet a write there, which makes its folders, reaches it.
    return (
        Path(os.path.realpath(local))
        if ".." in local.parts and not os.path.lexists(local)
        else local
    )


def storable(name: str) -> str:
    """A file's name as text that TOML and JSON can hold, even if its bytes are not UTF-8."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


@dataclasses.dataclass
class _Inputs:
    """Some files that a job reads. They are listed only if an output exists already."""

    find: Callable[[], Iterable[PathLike]]
    images: bool

    @functools.cached_property
    def identities(self) -> set[tuple[int, int] | None]:
        # Outside the job, or the files that `find` reads would be declared while they are checked.
        return set(map(_identity, contextvars.Context().run(lambda: list(self.find()))))

    def refuse(self, target: Path) -> None:
        if self.images and target.suffix.lower() in _NEVER_IMAGES:
            return
        if (identity := _identity(target)) and identity in self.identities:
            raise ZooError(
                f"{target} is also an input, of this job or of the run that it uses. Name "
                "another file to write."
            )


@dataclasses.dataclass
class _Job:
    inputs: list[_Inputs] = dataclasses.field(default_factory=list)
    outputs: dict[Path, tuple[str, ...]] = dataclasses.field(default_factory=dict)  # With endings.


_job: contextvars.ContextVar[_Job | None] = contextvars.ContextVar("job", default=None)


def _identity(path: PathLike) -> tuple[int, int] | None:
    """What links, and other spellings of one path, have in common."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


def guarded(function: Callable[P, T]) -> Callable[P, T]:
    """Runs a function as one job, whose outputs cannot replace its inputs.

    The system's own errors, about files or memory, come out as a `ZooError` with their cause.
    """

    @functools.wraps(function)
    def job(*args: P.args, **kwargs: P.kwargs) -> T:
        token = _job.set(_job.get() or _Job())
        try:
            return function(*args, **kwargs)
        except BrokenPipeError:
            raise
        except OSError as error:
            if error.strerror is None:
                raise
            subject = f"Cannot use {error.filename}: " if error.filename else ""
            raise ZooError(f"{subject}{error.strerror}.") from error
        except (MemoryError, RuntimeError) as error:
            if isinstance(error, RuntimeError) and "RESOURCE_EXHAUSTED" not in str(error):
                raise
            from zoo.memory import free_memory  # `--help` starts faster without it.

            cause = str(error).partition("\n")[0][:200]
            raise ZooError(
                f"Out of memory ({cause}), with {free_memory() / 2**30:,.1f} GiB free on the host. "
                "Use a smaller batch, image size, model or dataset."
            ) from error
        finally:
            _job.reset(token)

    return job


def protect(find: Callable[[], Iterable[PathLike]], images: bool = False) -> None:
    """Declares the files that `find` lists to be inputs of the current job."""
    if job := _job.get():
        job.inputs.append(inputs := _Inputs(find, images))
        for target in job.outputs:
            inputs.refuse(target)


def input_path(path: PathLike) -> Path:
    """The local path of a file that the current job reads, and therefore must not replace."""
    local = local_path(path)
    protect(lambda: [local])
    return local


def check_output(path: PathLike | None, *endings: str) -> str:
    """Refuses, before any work, an output that `replacing` would refuse or has another ending.

    Returns its ending. A name without one, such as /dev/stdout, takes the first of `endings`.
    """
    if path is None:
        return ""
    target = local_path(path)
    ending = target.suffix.lower()
    if endings and not ending:
        ending = endings[0]
    if _is_stream(target):
        return ending
    _refuse_to_replace(path)
    if endings and ending not in endings:
        raise ZooError(f"Cannot write {path} in the format that it names. {_choice(endings)}")
    if job := _job.get():
        real = Path(os.path.realpath(target))
        if (earlier := job.outputs.get(real)) and endings and earlier != endings:
            raise ZooError(f"{target} is named for two outputs. Give each a file of its own.")
        job.outputs[real] = endings or earlier or ()
    return ending


def _choice(endings: tuple[str, ...]) -> str:
    *others, last = endings
    return f"End it in {listed(others)} or {last}." if others else f"End it in {last}."


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yields a path to write to, which takes the place of `path` only if all goes well."""
    target = local_path(path)
    if not (is_stream := _is_stream(target)):
        _refuse_to_replace(path)
    try:
        with _streaming(target) if is_stream else drafting(target) as draft:
            yield draft
    except BrokenPipeError:
        raise
    except OSError as error:
        raise ZooError(f"Cannot write {path}: {error.strerror or error}.") from None


@contextlib.contextmanager
def _streaming(target: Path) -> Iterator[Path]:
    """A pipe or a device must not be renamed over."""
    with tempfile.TemporaryDirectory() as folder:
        yield (draft := Path(folder, target.name))
        with draft.open("rb") as whole, target.open("ab") as stream:
            shutil.copyfileobj(whole, stream)


@contextlib.contextmanager
def replacing_own(path: Path) -> Iterator[Path]:
    """`replacing`, for a run that writes one of its own files."""
    _refuse_protected(path)
    with drafting(path) as draft:
        yield draft


def _is_stream(target: Path) -> bool:
    if re.fullmatch(r"/dev/(stdout|stderr|fd/\d+)", str(target)):  # Even if it is redirected.
        return True
    with contextlib.suppress(OSError):
        return target.is_char_device() or target.is_fifo()
    return False


def _refuse_to_replace(path: PathLike) -> None:
    given = local_path(path)
    target = Path(os.path.realpath(given))
    try:
        if os.fspath(path).endswith(os.sep) or target.is_dir():
            raise ZooError(f"{given} is a folder. Name a file to write.")
        refuse_inside_run(target)
        for inputs in job.inputs if (job := _job.get()) else ():
            inputs.refuse(given)
        _refuse_protected(given)
        folder = next(each for each in target.parents if each.exists())
        if not (folder.is_dir() and _writable(folder)):
            raise ZooError(f"Cannot write {given}: {folder} is not a writable folder.")
    except OSError as error:
        raise ZooError(f"Cannot write {given}: {error.strerror}.") from None


def _refuse_protected(path: Path) -> None:
    """The mode counts for root too, whom the system would let through."""
    if path.exists() and not (path.stat().st_mode & stat.S_IWUSR and _writable(path)):
        raise ZooError(f"{path} is write-protected. Name another place, or change its mode.")


def _writable(path: Path) -> bool:
    return os.access(path, os.W_OK, effective_ids=os.access in os.supports_effective_ids)


def _is_run(folder: Path) -> bool:
    """Many a project has a config.toml beside a folder named checkpoints."""
    has_begun = (folder / ".lock").exists() and (folder / "config.toml").exists()
    return has_begun or any(folder.glob("checkpoints/[0-9]*/_CHECKPOINT_METADATA"))


def refuse_inside_run(target: Path) -> None:
    """Refuses a run's own files, and any place within its checkpoints."""
    for part in (target, *target.parents):
        owner = part.parent
        in_run = _RUN_FILE.fullmatch(part.name.lower()) and _is_run(owner)
        if in_run or (owner / "_CHECKPOINT_METADATA").exists():
            raise ZooError(f"{target} belongs to the run in {owner}. Name another place to write.")
