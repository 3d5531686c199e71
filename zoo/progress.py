"""Progress bars, on standard error."""

import sys
from collections.abc import Callable
from typing import Any, TextIO

from tqdm import tqdm


class _LogLines(tqdm):
    """For a log file: a plain line for each update, where a terminal gets one line redrawn."""

    @staticmethod
    def status_printer(file: TextIO) -> Callable[[str], None]:
        return lambda status: print(status, file=file, flush=True) if status else None

    def moveto(self, lines: int) -> None:
        pass

    def close(self) -> None:
        self.disable = True
        self._decr_instances(self)


def progress_bar(total: int, label: str, unit: str, initial: int = 0) -> tqdm:
    """A bar with rate and time left. It waits a second, so that quick work prints nothing."""
    options: dict[str, Any] = {"total": total, "desc": label, "unit": unit, "initial": initial}
    options |= {"delay": 1.0, "leave": False, "smoothing": 0.1}
    # A notebook is no terminal, but it does redraw a line.
    if sys.stderr.isatty() or "ipykernel" in sys.modules:
        return tqdm(**options, dynamic_ncols=True, mininterval=0.2)
    return _LogLines(**options, ncols=0, mininterval=5.0)
