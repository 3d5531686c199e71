"""Progress bars, on standard error."""

import sys

from tqdm import tqdm


def progress_bar(total: int, label: str, unit: str, initial: int = 0) -> tqdm:
    """A bar with rate and time left. It waits a second, so that quick work prints nothing."""
    return tqdm(
        total=total,
        desc=label,
        unit=unit,
        initial=initial,
        delay=1.0,
        leave=False,
        dynamic_ncols=True,
        smoothing=0.1,
        mininterval=0.2 if sys.stderr.isatty() else 5.0,  # A log file keeps every update.
    )
