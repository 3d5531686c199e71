"""Fetches the files of published weights. A cached file is used with no network request."""

import textwrap
from pathlib import Path
from typing import Any

from zoo import cache, downloads
from zoo.errors import ZooError, get_logger

log = get_logger(__name__)


def from_hub(repository: str, file: str, sha256: str, revision: str) -> Path:
    """A file of a Hugging Face repository: from `main` or, if that has changed, from `revision`."""
    import huggingface_hub

    # Asking the hub for a cached file would cost a request on every load.
    cached = {
        each: huggingface_hub.try_to_load_from_cache(repository, file, revision=each)
        for each in ("main", revision)
    }
    for path in cached.values():
        if isinstance(path, str) and _has_checksum(Path(path), sha256):
            return Path(path)
    what = f"{file} of {repository} on Hugging Face"
    wrong = _failed(what, "its SHA-256 is not that of the published weights")
    for each, damaged in cached.items():
        try:
            path = _fetched(
                repository, file, revision=each, force_download=isinstance(damaged, str)
            )
        except Exception as error:  # Its own errors, the HTTP client's and the disk's.
            raise _failed(what, _hub_cause(error)) if each == "main" else wrong from error
        if _has_checksum(Path(path), sha256):
            return Path(path)
    raise wrong


def _fetched(repository: str, file: str, **options: Any) -> str:
    import huggingface_hub

    try:
        return huggingface_hub.hf_hub_download(repository, file, **options)
    except Exception as error:
        if not (_is_unauthorised(error) and huggingface_hub.get_token()):
            raise
    log.warning(
        "Hugging Face refused your token, so these public weights are fetched without it. Renew "
        "it with `hf auth login`, or unset HF_TOKEN."
    )
    return huggingface_hub.hf_hub_download(repository, file, token=False, **options)


def from_address(address: str, sha256: str, file: str) -> Path:
    """A file from anywhere else, which is kept in the zoo's cache."""
    own = cache.file_path(sha256[:32], Path(file).suffix)
    for path in (cache.folder() / "weights" / file, own):  # The first is never pruned.
        if _has_checksum(path, sha256):
            cache.mark_used(path)
            return path
    try:
        downloads.download(address, sha256, own)
    except downloads.DownloadFailed as error:
        raise _failed(address, str(error)) from error
    cache.added(own)
    return own


def _has_checksum(path: Path, sha256: str) -> bool:
    """A file is hashed once, until it changes."""
    try:
        status = path.stat()
        key = cache.key_of(path.resolve(), status.st_size, status.st_ctime_ns, sha256)
        if cache.load("checksums", key) is None:
            if downloads.sha256_of(path) != sha256:
                return False
            cache.store("checksums", key)
    except OSError:
        return False
    return True


def _is_unauthorised(error: BaseException | None) -> bool:
    """The hub's client wraps some refusals in an error that blames the connection."""
    status = downloads.http_status(error)
    return error is not None and (status in (401, 403) or _is_unauthorised(error.__cause__))


def _hub_cause(error: Exception) -> str:
    if _is_unauthorised(error):
        return "the server refused access; check HF_TOKEN and any proxy"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}; HF_HOME names another folder"
    cause = str(error).strip().partition("\n")[0].partition(". ")[0] or type(error).__name__
    return textwrap.shorten(cause, 200)


def _failed(what: str, cause: str) -> ZooError:
    return ZooError(
        f"Cannot download {what} ({cause}). Try again, or fetch it yourself and load the weights "
        "as MODEL:PATH (CLIP's tokenizer.json goes beside them)."
    )
