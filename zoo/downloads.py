"""Fetches a file from an address: with retries, a checksum, and no partial file left."""

import hashlib
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from zoo.drafts import drafting
from zoo.errors import ZooError

T = TypeVar("T")

TIMEOUT_SECONDS = 20
RETRY_SECONDS = (0.5, 2.0, 5.0)


class DownloadFailed(ZooError):
    """The message is only the cause. The caller adds what was wanted, and the remedy."""


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def download(address: str, sha256: str, target: Path) -> None:
    """Writes `target`, with ordinary permissions, once what arrives has the right SHA-256."""
    import pooch
    import requests

    fetch = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=TIMEOUT_SECONDS)
    try:
        with drafting(target) as draft:
            _with_retries(lambda: fetch(address, str(draft), None))
            if sha256_of(draft) != sha256:
                raise DownloadFailed("what arrived has the wrong SHA-256, and may be an error page")
    except requests.RequestException as error:
        status = http_status(error)
        cause = f"the server answered {status}" if status else "the connection failed"
        raise DownloadFailed(cause) from error
    except OSError as error:
        raise DownloadFailed(f"{target.parent} cannot be written: {error.strerror}") from error


def http_status(error: BaseException | None) -> int | None:
    """The status that the server answered with, if the error carries one."""
    return getattr(getattr(error, "response", None), "status_code", None)


def _with_retries(attempt: Callable[[], T]) -> T:
    import requests

    for seconds in RETRY_SECONDS:
        try:
            return attempt()
        except requests.RequestException as error:
            if (status := http_status(error)) and status < 500 and status not in (408, 429):
                raise  # The server has understood, and would say the same again.
            time.sleep(seconds)
    return attempt()
