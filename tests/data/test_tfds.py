import importlib.util
import io
import struct
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from PIL import Image

from zoo.config import DataConfig
from zoo.data.loading import load_all
from zoo.data.sources import open_dataset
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


def test_tensorflow_is_told_to_see_no_gpu(builder, tmp_path, monkeypatch):
    open_dataset("tfds:zoo_greys", data_dir=tmp_path)
    if "tensorflow" in sys.modules:
        assert sys.modules["tensorflow"].config.get_visible_devices("GPU") == []
    monkeypatch.setitem(sys.modules, "tensorflow", loaded := mock.MagicMock())
    open_dataset("tfds:zoo_greys", data_dir=tmp_path)
    loaded.config.set_visible_devices.assert_called_with([], "GPU")
