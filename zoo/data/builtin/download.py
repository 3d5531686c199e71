"""Where named datasets are kept, and what to do when their files cannot be fetched."""

import os
from collections.abc import Mapping
from pathlib import Path

import platformdirs

from zoo import cache, downloads
from zoo.errors import ZooError
from zoo.files import PathLike, local_path


def data_roots(data_dir: PathLike | None) -> list[Path]:
    """The folders to look for a named dataset in. Downloads go to the first."""
    if chosen := data_dir or os.environ.get("ZOO_DATA_DIR"):
        return [local_path(chosen).absolute()]
    # Not the cache, because a file here may be someone's only copy. It was the place once.
    return [Path(platformdirs.user_data_dir("neural-zoo")), cache.folder().absolute() / "data"]


def dataset_folder(name: str, data_dir: PathLike | None) -> Path:
    folders = [root / name for root in data_roots(data_dir)]
    return next((folder for folder in folders if any(folder.glob("*"))), folders[0])


def download(address: str, checksums: Mapping[str, str], folder: Path) -> None:
    """Fetches files, given with their SHA-256, from under `address`."""
    names = list(checksums)
    for done, name in enumerate(names):
        try:
            downloads.download(address + name, checksums[name], folder / name)
        except downloads.DownloadFailed as error:
            raise ZooError(
                f"Cannot download {address}{name}: {error}. Try again, or put "
                f"{', '.join(names[done:])} from {address} in {folder}, packed or unpacked. "
                "--data_dir or ZOO_DATA_DIR names another folder. The dataset `digits` needs no "
                "download."
            ) from error


def damaged(path: Path, cause: object) -> ZooError:
    if isinstance(cause, OSError) and cause.errno:  # The file itself may be sound.
        return ZooError(f"Cannot read {path}: {cause.strerror}.")
    return ZooError(f"{path} is damaged: {cause}. Replace it, or delete it to download it again.")
