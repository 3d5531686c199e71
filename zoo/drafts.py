"""Writes a file whole or not at all, and leaves nothing behind if the process is stopped."""

import contextlib
import os
import shutil
import signal
import tempfile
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
    folder = Path(tempfile.mkdtemp(prefix=DRAFT_PREFIX, dir=target.parent))
    try:
        with _removed_on_sigterm(folder), filelock.FileLock(folder / "lock"):
            (folder / "file").mkdir()
            (draft := folder / "file" / target.name).touch()
            mode = (target if target.exists() else draft).stat().st_mode
            yield draft
            with contextlib.suppress(PermissionError):  # FAT and some shares have no modes.
                draft.chmod(mode)
            draft.replace(target)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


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
def _removed_on_sigterm(folder: Path) -> Iterator[None]:
    """SIGTERM ends Python without running any `finally`. It still ends the process here."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return

    def remove_and_stop(number: int, frame: FrameType | None) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    signal.signal(signal.SIGTERM, remove_and_stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
