"""CIFAR-10 and CIFAR-100, from their binary editions."""

import gzip
import tarfile
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from zoo.data.builtin.download import damaged, download
from zoo.data.dataset import Dataset, Examples

_PIXELS = 3 * 32 * 32


class Edition(NamedTuple):
    address: str
    archive: str
    checksum: str
    folder: str  # What the archive unpacks to.
    names_file: str
    classes: int
    label_bytes: int  # CIFAR-100 has a coarse label before the fine one.
    splits: dict[str, tuple[str, ...]]


EDITIONS = {
    "cifar10": Edition(
        address="https://www.cs.toronto.edu/~kriz/",
        archive="cifar-10-binary.tar.gz",
        checksum="c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd",
        folder="cifar-10-batches-bin",
        names_file="batches.meta.txt",
        classes=10,
        label_bytes=1,
        splits={
            "train": tuple(f"data_batch_{number}.bin" for number in range(1, 6)),
            "test": ("test_batch.bin",),
        },
    ),
    "cifar100": Edition(
        address="https://www.cs.toronto.edu/~kriz/",
        archive="cifar-100-binary.tar.gz",
        checksum="58a81ae192c23a4be8b1804d68e518ed807d710a4eb253b1f2a199162a40d8ec",
        folder="cifar-100-binary",
        names_file="fine_label_names.txt",
        classes=100,
        label_bytes=2,
        splits={"train": ("train.bin",), "test": ("test.bin",)},
    ),
}


def read(name: str, folder: Path) -> Dataset:
    edition = EDITIONS[name]
    contents = _contents(edition, folder)
    path, text = contents[edition.names_file]
    classes = tuple(text.decode(errors="replace").split())
    if len(classes) != edition.classes:
        raise damaged(path, f"it names {len(classes)} classes, not {edition.classes}")
    splits = {}
    for split, files in edition.splits.items():
        parts = [_records(*contents.pop(file), edition) for file in files]
        labels = np.concatenate([part[:, edition.label_bytes - 1] for part in parts])
        images = np.empty((len(labels), 32, 32, 3), np.uint8)
        for channel in range(3):
            start = edition.label_bytes + channel * 1024
            planes = [part[:, start : start + 1024].reshape(-1, 32, 32) for part in parts]
            np.concatenate(planes, out=images[..., channel])
        splits[split] = Examples.from_array(images, labels)
    return Dataset(name, classes, splits)


def _contents(edition: Edition, folder: Path) -> dict[str, tuple[Path, bytes]]:
    """Each file's bytes, with the path to blame for them. The folder may be read-only."""
    files = [edition.names_file, *(file for split in edition.splits.values() for file in split)]
    for place in (folder / edition.folder, folder):
        if all((place / file).is_file() for file in files):
            return {file: (place / file, (place / file).read_bytes()) for file in files}
    archive = folder / edition.archive
    if not archive.exists():
        unpacked = folder / edition.folder
        missing = [file for file in files if not (unpacked / file).is_file()]
        if len(missing) < len(files):
            raise damaged(unpacked, f"it lacks {', '.join(missing)}")
        download(edition.address, {edition.archive: edition.checksum}, folder)
    contents = {}
    try:
        with gzip.open(archive) as unpacking, tarfile.open(fileobj=unpacking, mode="r:") as tar:
            for member in tar:
                file = member.name.rpartition("/")[2]
                if file in files and (stream := tar.extractfile(member)):
                    contents[file] = (archive, stream.read())
            unpacking.read()  # gzip checks its CRC only at the very end.
    except (OSError, EOFError, zlib.error, tarfile.TarError) as error:
        raise damaged(archive, error) from error
    if missing := [file for file in files if file not in contents]:
        raise damaged(archive, f"it lacks {', '.join(missing)}")
    return contents


def _records(path: Path, content: bytes, edition: Edition) -> np.ndarray:
    width = edition.label_bytes + _PIXELS
    if not content or len(content) % width:
        raise damaged(path, f"{len(content):,} bytes are not whole records of {width:,}")
    records = np.frombuffer(content, np.uint8).reshape(-1, width)
    if (label := records[:, edition.label_bytes - 1].max()) >= edition.classes:
        raise damaged(path, f"it holds the label {label}")
    return records
