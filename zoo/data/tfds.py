"""Image datasets of tensorflow-datasets. Prepared ones are read without TensorFlow."""

import contextlib
import importlib.util
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow_datasets as tfds
from tensorflow_datasets.proto import tf_example_pb2

from zoo import cache
from zoo.config import DataConfig
from zoo.data.dataset import SPLIT_NAMES, Dataset, Examples
from zoo.data.images.store import ImageStore
from zoo.data.labels import class_name, indices_of
from zoo.data.shards import ArrayRecords, TFRecords
from zoo.data.split_names import mentioned_split
from zoo.errors import ZooError, listed, unknown

UNLABELLED = -1


def read_tfds(
    spec: str, config: DataConfig, roots: Sequence[Path], only: str | None, format_1: bool
) -> Dataset:
    """Reads `NAME` or `NAME@SPLIT` from `roots` or TFDS's own folder, or else prepares it.

    `only` is the one split to read: any of its own, or "held_out" for the one to score.
    """
    name, _, chosen = spec.partition("@")
    try:
        builder = _find(name, roots)
        image, label = _feature_keys(builder, config, format_1)
        if not builder.is_prepared():
            _prepare(builder)
        sources = _split_sources(builder, chosen, format_1)
        dataset = _read(f"tfds:{spec}", builder, sources, only, image, label, format_1)
        return dataset.using("image_column", "label_column")
    except ZooError:
        raise
    except Exception as error:  # Builders, downloaders and readers each have their own.
        cause = " ".join(str(error).split())[:300].rstrip(".")
        raise ZooError(f"Cannot open tfds:{name}: {cause}. {_remedy(error)}".strip()) from error
    finally:
        if "tensorflow" in sys.modules:
            _hide_gpus()


def _remedy(error: Exception) -> str:
    import requests

    if isinstance(error, ImportError):
        package = (error.name or "").partition(".")[0]
        package = "tensorflow" if "tensorflow" in str(error).lower() else package
        return f"Preparing it needs another package: pip install {package}." if package else ""
    if isinstance(error, requests.RequestException | tfds.download.DownloadError):
        return "Check the network, and try again."
    return ""


def _hide_gpus() -> None:
    """TensorFlow would take all of a GPU's memory from JAX."""
    # It refuses once it has started, which only the user's own code can have caused.
    with contextlib.suppress(RuntimeError):
        importlib.import_module("tensorflow").config.set_visible_devices([], "GPU")


def _find(name: str, roots: Sequence[Path]) -> Any:
    builders = []
    for folder in (*map(str, roots), None):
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


def _feature_keys(builder: Any, config: DataConfig, format_1: bool) -> tuple[str, str | None]:
    """The image and label features: those that the recipe names, else TFDS's own choice."""
    features = builder.info.features
    supervised = (None, None) if format_1 else builder.info.supervised_keys or (None, None)

    def choose(kind: type, setting: str, own: Any) -> str | None:
        keys = [key for key, feature in features.items() if isinstance(feature, kind)]
        wanted = getattr(config, setting)
        is_set = wanted != getattr(DataConfig(), setting)
        if own is not None and not is_set:
            if own in keys:
                return own
            if kind is tfds.features.ClassLabel:
                raise ZooError(
                    f"The target of tfds:{builder.name}, {own!r}, is not one class for each image, "
                    "and multi-label and regression targets are not supported yet. To learn "
                    f"something else, set data.label_column to one of: {listed(keys) or 'none'}."
                )
        if wanted in keys:
            return wanted
        if len(keys) > 1 or is_set:
            raise ZooError(
                f"tfds:{builder.name} has no such feature as {wanted!r}. Set data.{setting} to one "
                f"of: {listed(keys)}."
            )
        return keys[0] if keys else None

    if (image := choose(tfds.features.Image, "image_column", supervised[0])) is None:
        raise ZooError(f"tfds:{builder.name} has no images, only {listed(features.keys())}.")
    target = None if supervised[1] == image else supervised[1]  # Sets for autoencoders.
    return image, choose(tfds.features.ClassLabel, "label_column", target)


def _split_sources(builder: Any, chosen: str, format_1: bool) -> dict[str, str]:
    """The set's own split for each of ours. One that is named as none of ours keeps its name."""
    own = list(builder.info.splits)
    if chosen and chosen not in own:
        raise unknown(f"split of tfds:{builder.name}", chosen, own)
    if chosen or (len(own) == 1 and own[0] not in SPLIT_NAMES):
        return {"train": chosen or own[0]}
    sources = {SPLIT_NAMES[split]: split for split in own if split in SPLIT_NAMES}
    for split in () if format_1 else own:
        ours = mentioned_split(split)
        if ours and ours not in sources and list(map(mentioned_split, own)).count(ours) == 1:
            sources[ours] = split
    return sources


def _read(
    name: str,
    builder: Any,
    sources: dict[str, str],
    only: str | None,
    image: str,
    label: str | None,
    format_1: bool,
) -> Dataset:
    own = list(builder.info.splits)
    titles = [] if label is None else list(map(class_name, builder.info.features[label].names))
    classes, unsplit = tuple(dict.fromkeys(titles)), list(sources) == ["train"]
    notes = [f"{source} is the split {x}." for x, source in sources.items() if source != x]
    if others := [split for split in own if split not in sources.values()]:
        notes.append(f"Its other splits, which {name}@SPLIT opens, are {listed(others)}.")
    wanted = sources
    if only == "held_out":
        wanted = {split: sources[split] for split in ("test", "val") if split in sources} or sources
    elif only and "@" not in name and (only in own or only in sources) and only != "train":
        wanted = {only: sources.get(only, only)}
    if not wanted or (only not in (None, "held_out", "train", "val", "all", *wanted)):
        raise ZooError(
            f"{name} has the splits {listed(own)}. Choose one, as in {name.partition('@')[0]}@"
            f"{own[0]}."
        )
    splits = {}
    for split, source in wanted.items():
        records = _records(builder, source)
        examples = Examples.from_store(_RecordStore(records, image, builder.data_path, source))
        if label is not None:
            numbers = _labels(builder, source, records, label)
            known = numbers != UNLABELLED
            known &= known.all() or not format_1
            labels = indices_of(titles, classes)[numbers[known]]
            examples = Examples(examples.store, examples.rows[known], labels)
            if not known.all():
                notes.append(f"{(~known).sum():,} examples of {source} have no public label.")
        if len(examples):
            splits[split] = examples
            if only == "held_out":
                break
    if not splits:
        if only == "held_out":
            return _read(name, builder, sources, None, image, label, format_1)
        raise ZooError(f"No example in {listed(wanted.values())} of {name} has a public label.")
    return Dataset(name, classes or None, splits, unsplit, fixed=True).noting(*notes)


def _labels(builder: Any, split: str, records: Any, label: str) -> np.ndarray:
    """Parsing every record is slow, so it is done once for a prepared split."""
    key = cache.key_of(str(builder.data_path), split, label, _version(builder.data_path))
    if entry := cache.load("records", key):
        return entry["labels"]
    values = (_parse(records[row])[label].int64_list.value for row in range(len(records)))
    labels = np.fromiter((each[0] if each else UNLABELLED for each in values), np.int32)
    cache.store("records", key, labels=labels)
    return labels


def _records(builder: Any, split: str) -> Any:
    info = builder.info.splits[split]
    paths = [Path(os.fspath(path)) for path in info.filepaths]
    if builder.info.file_format in (None, tfds.core.FileFormat.TFRECORD):
        return TFRecords(paths)
    if builder.info.file_format == tfds.core.FileFormat.ARRAY_RECORD:
        return ArrayRecords(paths, info.shard_lengths)
    raw = tfds.decode.DeserializeMethod.RAW_BYTES
    return builder.as_data_source(split, deserialize_method=raw)


def _version(folder: Any) -> str:
    """A prepared set is written once, so its description's age stands for every record's."""
    return str((Path(folder) / "dataset_info.json").stat().st_ctime_ns)


def _parse(record: bytes) -> Any:
    return tf_example_pb2.Example.FromString(record).features.feature


class _EncodedImages(Sequence[bytes]):
    def __init__(self, records: Any, key: str):
        self.records, self.key = records, key

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, index: Any) -> Any:
        return _parse(self.records[index])[self.key].bytes_list.value[0]


class _RecordStore(ImageStore):
    def __init__(self, records: Any, key: str, folder: Any, split: str):
        super().__init__(_EncodedImages(records, key))
        self._place, self._version = Path(folder) / split / key, _version(folder)

    def stamp(self, row: int) -> tuple[str, str]:
        return f"{self._place}{os.sep}{row}", self._version
