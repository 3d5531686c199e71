import importlib.util
import io
import struct
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import psutil
import pytest
from PIL import Image

from zoo.config import DataConfig
from zoo.data.leaks import without_leaks
from zoo.data.loading import load_all
from zoo.data.shards import MOST_OPEN_SHARDS
from zoo.data.sources import Reader, open_dataset
from zoo.errors import ZooError

NAMES = ["night", "dusk", "day"]


@pytest.fixture(scope="module")
def builder():
    """A TFDS builder of flat greys, in which an image's level tells its label."""
    import tensorflow_datasets as tfds

    class ZooGreys(tfds.core.GeneratorBasedBuilder):
        VERSION = tfds.core.Version("1.0.0")

        def _info(self):
            features = {
                "photo": tfds.features.Image(),
                "time": tfds.features.ClassLabel(names=NAMES),
            }
            return tfds.core.DatasetInfo(
                builder=self, features=tfds.features.FeaturesDict(features)
            )

        def _split_generators(self, dl_manager):
            sizes = {"train": (12, True), "validation": (6, True), "test": (3, False)}
            return {split: self._generate_examples(*size) for split, size in sizes.items()}

        def _generate_examples(self, count, labelled):
            for number in range(count):
                file = io.BytesIO()
                Image.new("RGB", (8 + number, 8), (number % 3 * 100,) * 3).save(file, "PNG")
                yield number, {"photo": file.getvalue(), "time": number % 3 if labelled else -1}

    return ZooGreys


def check(dataset, plain):
    assert dataset.classes == tuple(NAMES)
    assert {name: len(part) for name, part in dataset.splits.items()} == {"train": 12, "val": 6}
    whole = dataset.select("all")
    np.testing.assert_array_equal(load_all(whole, plain(1, 1, 1)).ravel(), whole.labels * 100)


def test_a_dataset_is_prepared_and_then_read_without_its_code(builder, tmp_path, plain, capsys):
    dataset = open_dataset("tfds:zoo_greys", data_dir=tmp_path, verify=True)
    check(dataset, plain)
    assert capsys.readouterr().out == ""
    description = (tmp_path / "zoo_greys").rename(tmp_path / "no_code") / "1.0.0"
    for path in description.iterdir():
        if path.suffix == ".json":
            path.write_text(path.read_text().replace("zoo_greys", "no_code"))
        path.rename(path.with_name(path.name.replace("zoo_greys", "no_code")))
    assert open_dataset("tfds:no_code", data_dir=tmp_path).fingerprint == dataset.fingerprint


def test_tfrecord_files_are_read_too(builder, tmp_path, plain, monkeypatch):
    if not importlib.util.find_spec("tensorflow"):
        from tensorflow_datasets.core.file_adapters import TfRecordFileAdapter

        def write(path, examples):  # Stands in for TensorFlow's writer, less its checksums.
            Path(path).write_bytes(
                b"".join(struct.pack(f"<Q4x{len(r)}s4x", len(r), r) for _, r in examples)
            )

        monkeypatch.setattr(TfRecordFileAdapter, "write_examples", staticmethod(write))
    builder(data_dir=tmp_path, file_format="tfrecord").download_and_prepare()
    check(open_dataset("tfds:zoo_greys", data_dir=tmp_path), plain)
    (shard,) = tmp_path.glob("zoo_greys/*/*-train.tfrecord*")
    shard.write_bytes(shard.read_bytes()[:-20])
    with pytest.raises(ZooError, match=f"{shard.name} is damaged"):
        open_dataset("tfds:zoo_greys", data_dir=tmp_path)


def test_mistakes_name_the_choices(builder, tmp_path):
    with pytest.raises(ZooError, match="Did you mean 'fashion_mnist'"):
        open_dataset("tfds:fashion_mnst", data_dir=tmp_path)
    with pytest.raises(ZooError, match=r"data.label_column to one of: time"):
        open_dataset("tfds:zoo_greys", DataConfig(label_column="hour"), data_dir=tmp_path)


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    """Two sets in 40 shards, with odd splits, a second label, and one unlabelled example."""
    import tensorflow_datasets as tfds

    class ZooClinic(tfds.core.GeneratorBasedBuilder):
        VERSION, target = tfds.core.Version("1.0.0"), "finding"

        def _info(self):
            features = {
                "image": tfds.features.Image(),
                "label": tfds.features.ClassLabel(names=["frontal", "lateral"]),
                "finding": tfds.features.ClassLabel(names=NAMES),
                "tags": tfds.features.Sequence(tfds.features.ClassLabel(names=NAMES)),
            }
            features = tfds.features.FeaturesDict(features)
            keys = ("image", self.target)
            return tfds.core.DatasetInfo(builder=self, features=features, supervised_keys=keys)

        def _split_generators(self, dl_manager):
            starts = {"train": 0, "test_a": 58, "extra": 150}
            return {split: self._generate_examples(start) for split, start in starts.items()}

        def _generate_examples(self, start):
            for number in range(start, start + 60):
                file = io.BytesIO()
                Image.new("L", (8, 8), number + 2).save(file, "PNG")
                labels = {"label": number % 2, "finding": number % 3 if number else -1, "tags": [0]}
                yield number, {"image": file.getvalue(), **labels}

    class ZooTagged(ZooClinic):
        target = "tags"

    folder = tmp_path_factory.mktemp("tfds")
    for each, shards in ((ZooClinic, 40), (ZooTagged, 1)):
        config = tfds.download.DownloadConfig(num_shards=shards, try_download_gcs=False)
        each(data_dir=folder).download_and_prepare(
            file_format="array_record", download_config=config
        )
    return folder


def test_the_target_is_the_sets_own_and_only_unlabelled_examples_are_left_out(clinic):
    dataset = open_dataset("tfds:zoo_clinic", data_dir=clinic)
    assert dataset.classes == tuple(NAMES)
    assert {name: len(part) for name, part in dataset.splits.items()} == {"train": 59, "test": 60}
    assert len(without_leaks(dataset).select("train")) == 57
    with pytest.raises(ZooError, match=r"'tags', is not one class.*label_column to one of"):
        open_dataset("tfds:zoo_tagged", data_dir=clinic)
    chosen = DataConfig(label_column="finding")
    assert open_dataset("tfds:zoo_tagged", chosen, clinic).classes == tuple(NAMES)


def test_any_split_can_be_chosen_and_only_it_is_parsed_once(clinic, monkeypatch, tmp_path):
    from zoo.data import tfds

    monkeypatch.setenv("ZOO_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(tfds, "_parse", parse := mock.Mock(wraps=tfds._parse))
    for _ in range(2):
        assert (
            len(Reader(DataConfig(), clinic, only="extra").read("tfds:zoo_clinic").select("extra"))
            == 60
        )
    assert parse.call_count == 60
    assert list(open_dataset("tfds:zoo_clinic@extra", data_dir=clinic).splits) == ["train", "val"]
    with pytest.raises(ZooError, match="Did you mean 'extra'"):
        open_dataset("tfds:zoo_clinic@extre", data_dir=clinic)


def test_few_shards_are_open_at_a_time(clinic):
    dataset = open_dataset("tfds:zoo_clinic", data_dir=clinic, verify=True)
    shards = [x for x in psutil.Process().open_files() if "zoo_clinic" in x.path]
    assert 0 < len(shards) <= MOST_OPEN_SHARDS < 80 and len(dataset.select("all")) == 119


def test_an_error_that_is_not_the_networks_does_not_blame_it(builder, tmp_path):
    open_dataset("tfds:zoo_greys", data_dir=tmp_path)
    next(tmp_path.glob("zoo_greys/*/*-train.array_record*")).unlink()
    with pytest.raises(ZooError, match=r"-train\.array_record") as error:
        open_dataset("tfds:zoo_greys", data_dir=tmp_path, verify=True)
    assert "network" not in str(error.value).replace(str(tmp_path), "")


def test_tensorflow_is_told_to_see_no_gpu(builder, tmp_path, monkeypatch):
    open_dataset("tfds:zoo_greys", data_dir=tmp_path)
    if "tensorflow" in sys.modules:
        assert sys.modules["tensorflow"].config.get_visible_devices("GPU") == []
    monkeypatch.setitem(sys.modules, "tensorflow", loaded := mock.MagicMock())
    open_dataset("tfds:zoo_greys", data_dir=tmp_path)
    loaded.config.set_visible_devices.assert_called_with([], "GPU")
