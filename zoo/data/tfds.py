"""Image datasets of tensorflow-datasets. Prepared ones are read without TensorFlow."""

import contextlib
import importlib.util
import logging
import os
import struct
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import tensorflow_datasets as tfds
from tensorflow_datasets.proto import tf_example_pb2

from zoo.config import DataConfig
from zoo.data.dataset import SPLIT_NAMES, Dataset, Examples
from zoo.data.images.store import ImageStore
from zoo.data.labels import class_name, indices_of
from zoo.errors import ZooError, listed, unknown

_log = logging.getLogger(__name__)


def read_tfds(name: str, config: DataConfig, root: Path) -> Dataset:
    """Reads the set from `root` or TFDS's own folder, or else prepares it in `root`."""
    try:
        builder = _find(name, root)
        image, label = _feature_keys(builder, config)
        if not builder.is_prepared():
            _prepare(builder)
        return _read(f"tfds:{name}", builder, image, label)
    except ZooError:
        raise
    except Exception as error:  # Builders, downloaders and readers each have their own.
        if isinstance(error, ImportError) and "tensorflow" in str(error).lower():
            remedy = "Preparing it needs TensorFlow: pip install tensorflow."
        else:
            remedy = f"Check the network, or delete damaged files in {root / name} and try again."
        cause = " ".join(str(error).split())[:300]
        raise ZooError(f"Cannot open tfds:{name}: {cause}. {remedy}") from error
    finally:
        if "tensorflow" in sys.modules:
            _hide_gpus()


def _hide_gpus() -> None:
    """TensorFlow would take all of a GPU's memory from JAX."""
    # It refuses once it has started, which only the user's own code can have caused.
    with contextlib.suppress(RuntimeError):
        importlib.import_module("tensorflow").config.set_visible_devices([], "GPU")


def _find(name: str, root: Path) -> Any:
    builders = []
    for folder in (str(root), None):
        with contextlib.suppress(tfds.core.DatasetNotFoundError):
            builders.append(tfds.builder(name, data_dir=folder, try_gcs=False))
            if builders[-1].is_prepared():
                return builders[-1]
    if not builders:
        raise unknown("TFDS dataset", name, tfds.list_builders(with_community_datasets=False))
    return builders[0]


def _prepare(builder: Any) -> None:
    if importlib.util.find_spec("tensorflow"):
        _hide_gpus()
    with contextlib.redirect_stdout(sys.stderr):
        builder.download_and_prepare(
            file_format="array_record",
            download_config=tfds.download.DownloadConfig(try_download_gcs=False),
        )


def _feature_keys(builder: Any, config: DataConfig) -> tuple[str, str | None]:
    """The image and label features: those that the recipe names, else the only ones there are."""
    features = builder.info.features

    def choose(kind: type, setting: str) -> str | None:
        keys = [key for key, feature in features.items() if isinstance(feature, kind)]
        wanted = getattr(config, setting)
        if wanted in keys:
            return wanted
        if len(keys) > 1 or wanted != getattr(DataConfig(), setting):
            raise ZooError(
                f"tfds:{builder.name} has no such feature as {wanted!r}. Set data.{setting} to one "
                f"of: {listed(keys)}."
            )
        return keys[0] if keys else None

    if (image := choose(tfds.features.Image, "image_column")) is None:
        raise ZooError(f"tfds:{builder.name} has no images, only {listed(features.keys())}.")
    return image, choose(tfds.features.ClassLabel, "label_column")


def _read(name: str, builder: Any, image: str, label: str | None) -> Dataset:
    own = list(builder.info.splits)
    chosen = {SPLIT_NAMES[split]: split for split in own if split in SPLIT_NAMES}
    if not chosen and len(own) > 1:
        raise ZooError(f"{name} has the splits {listed(own)}, and none is train, val or test.")
    titles = [] if label is None else list(map(class_name, builder.info.features[label].names))
    classes = tuple(dict.fromkeys(titles))
    splits = {}
    for split, source in (chosen or {"train": own[0]}).items():
        records = _records(builder, source)
        labels = None
        if label is not None:
            numbers = [_parse(record)[label].int64_list.value[0] for record in records]
            if -1 in numbers:
                _log.warning("The labels of %s's %s are not public; it is left out.", name, source)
                continue
            labels = indices_of(titles, classes)[numbers]
        place = builder.data_path / source / image
        splits[split] = Examples.from_store(_RecordStore(records, image, Path(place)), labels)
    return Dataset(name, classes or None, splits, unsplit=len(own) == 1)


def _records(builder: Any, split: str) -> Any:
    if builder.info.file_format in (None, tfds.core.FileFormat.TFRECORD):
        return _TFRecords([os.fspath(path) for path in builder.info.splits[split].filepaths])
    raw = tfds.decode.DeserializeMethod.RAW_BYTES
    return builder.as_data_source(split, deserialize_method=raw)


def _parse(record: bytes) -> Any:
    return tf_example_pb2.Example.FromString(record).features.feature


class _TFRecords:
    """Random access to TFDS's default format, which it reads only in order, with TensorFlow."""

    def __init__(self, paths: Sequence[str]):
        self.spans = [span for path in paths for span in self._spans(Path(path))]

    @staticmethod
    def _spans(path: Path) -> Iterator[tuple[Path, int, int]]:
        # A record is 8 bytes of length, 4 of checksum, the contents, and 4 more of checksum.
        start, size = 0, path.stat().st_size
        with path.open("rb") as file:
            while start + 16 <= size:
                file.seek(start)
                (length,) = struct.unpack("<Q", file.read(8))
                yield path, start + 12, length
                start += length + 16
        if start != size:
            raise ValueError(f"{path} is damaged or cut short")

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, index: int) -> bytes:
        path, start, length = self.spans[index]
        with path.open("rb") as file:
            file.seek(start)
            return file.read(length)


class _EncodedImages(Sequence[bytes]):
    def __init__(self, records: Any, key: str):
        self.records, self.key = records, key

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, index: Any) -> Any:
        return _parse(self.records[index])[self.key].bytes_list.value[0]


class _RecordStore(ImageStore):
    """A prepared set is written once, so its description's age stands for every record's."""

    def __init__(self, records: Any, key: str, place: Path):
        super().__init__(_EncodedImages(records, key))
        self._place = place
        self._version = str((place.parents[1] / "dataset_info.json").stat().st_ctime_ns)

    def stamp(self, row: int) -> tuple[str, str]:
        return f"{self._place}{os.sep}{row}", self._version
