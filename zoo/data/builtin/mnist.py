"""MNIST and Fashion-MNIST, from their IDX files."""

import gzip
import math
import struct
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from zoo.data.builtin.download import damaged, download
from zoo.data.dataset import Dataset, Examples


class Edition(NamedTuple):
    address: str
    classes: tuple[str, ...]
    checksums: tuple[str, str, str, str]  # SHA-256 of FILES, packed.


FILES = (
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
)

EDITIONS = {
    # The authors' own site no longer serves the files; this mirror is the one that TFDS uses.
    "mnist": Edition(
        "https://storage.googleapis.com/cvdf-datasets/mnist/",
        tuple("0123456789"),
        (
            "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
            "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
            "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
            "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
        ),
    ),
    "fashion_mnist": Edition(
        "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
        (
            *("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat"),
            *("Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
        ),
        (
            "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
            "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
            "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
            "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5",
        ),
    ),
}


def read(name: str, folder: Path) -> Dataset:
    edition = EDITIONS[name]
    paths = [_locate(folder, file) for file in FILES]
    checksums = zip(paths, edition.checksums, strict=True)
    download(edition.address, {p.name: sha for p, sha in checksums if not p.exists()}, folder)
    splits = {}
    for split, (images_path, labels_path) in {"train": paths[:2], "test": paths[2:]}.items():
        images, labels = _read_idx(images_path, 3), _read_idx(labels_path, 1)
        if len(labels) != len(images):
            raise damaged(labels_path, f"it has {len(labels)} labels for {len(images)} images")
        if labels.max() >= len(edition.classes):
            raise damaged(labels_path, f"it holds the label {labels.max()}")
        splits[split] = Examples.from_array(images[..., None], labels)
    return Dataset(name, edition.classes, splits)


def _locate(folder: Path, file: str) -> Path:
    # Unpacking by the name in the gzip header, as Windows tools do, puts a dot before "idx".
    unpacked = (folder / file, folder / file.replace("-idx", ".idx"))
    return next((path for path in unpacked if path.is_file()), folder / f"{file}.gz")


def _read_idx(path: Path, rank: int) -> np.ndarray:
    try:
        content = path.read_bytes()
        if path.suffix == ".gz":
            content = gzip.decompress(content)
        magic, *shape = struct.unpack_from(f">{1 + rank}I", content)
    except (OSError, EOFError, zlib.error, struct.error) as error:
        raise damaged(path, error) from error
    start = 4 * (1 + rank)
    if magic != 0x800 + rank or 0 in shape:
        raise damaged(path, "it does not start as an IDX file does")
    if len(content) != start + math.prod(shape):
        raise damaged(path, f"it has {len(content):,} bytes, not {start + math.prod(shape):,}")
    return np.frombuffer(content, np.uint8, offset=start).reshape(shape)
