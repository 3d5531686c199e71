"""Writes a file whole or not at all, and leaves nothing behind if the process is stopped."""

import contextlib
import os
import secrets
import shutil
import signal
import threading
from collections.abc import Iterator
from pathlib import Path
from types import FrameType

DRAFT_PREFIX = ".zoo-draft-"


@contextlib.contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """Yields a draft of the same name, which is then renamed to `path` and takes over its mode.

    This checks nothing. It is for the zoo's own files; users' outputs go through `replacing`.
    """
    import filelock

    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned(target.parent)
    folder = target.with_name(DRAFT_PREFIX + secrets.token_hex(6))
    with _removed_at_the_end(folder):
        folder.mkdir(mode=0o700)
        with filelock.FileLock(folder / "lock"):
            (folder / "file").mkdir()
            (draft := folder / "file" / target.name).touch()
            mode = (target if target.exists() else draft).stat().st_mode
            yield draft
            with contextlib.suppress(PermissionError):  # FAT and some shares have no modes.
                draft.chmod(mode)
            draft.replace(target)


def remove_abandoned(parent: Path) -> None:
    """Removes the drafts of killed processes, whose locks the system has freed."""
    import filelock

    for folder in parent.glob(f"{DRAFT_PREFIX}*"):
        with contextlib.suppress(OSError):  # A held lock raises a TimeoutError.
            if (folder / "file").exists():  # Before that, its writer may be about to lock it.
                with filelock.FileLock(folder / "lock", blocking=False):
                    shutil.rmtree(folder / "file")
                shutil.rmtree(folder)


@contextlib.contextmanager
def _removed_at_the_end(folder: Path) -> Iterator[None]:
    """Also on SIGTERM and SIGHUP, which end Python without any `finally`, and still end it here."""

    def remove_and_stop(number: int, frame: FrameType | None) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    heard = [x for x in numbers if in_main_thread and signal.getsignal(x) == signal.SIG_DFL]
    for number in heard:
        signal.signal(number, remove_and_stop)
    try:
        yield
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        for number in heard:
            signal.signal(number, signal.SIG_DFL)
