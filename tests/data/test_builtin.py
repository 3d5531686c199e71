import functools
import gzip
import hashlib
import http.server
import io
import socket
import struct
import tarfile
import threading

import numpy as np
import pytest

from zoo.data.builtin import cifar, mnist
from zoo.data.loading import load_all
from zoo.data.sources import open_dataset
from zoo.errors import ZooError

DIGITS = np.random.default_rng(0).integers(0, 256, (4, 28, 28, 1), np.uint8)
PHOTOS = np.random.default_rng(0).integers(0, 256, (4, 32, 32, 3), np.uint8)
LABELS = np.uint8([3, 0, 9, 3])
IDX = (
    struct.pack(">4I", 0x803, 4, 28, 28) + DIGITS.tobytes(),
    struct.pack(">2I", 0x801, 4) + LABELS.tobytes(),
)


def test_digits_are_balanced_and_their_splits_disjoint(plain):
    dataset = open_dataset("digits")
    assert np.bincount(dataset.select("train").labels).tolist() == [400] * 10
    assert np.bincount(dataset.select("test").labels).tolist() == [100] * 10
    train, test = (load_all(part, plain(28, 28, 1)) for part in dataset.splits.values())
    assert not {image.tobytes() for image in train} & {image.tobytes() for image in test}
    means = np.stack([train[dataset.select("train").labels == c].mean(axis=0) for c in range(10)])
    nearest = ((test[:200, None] - means) ** 2).sum(axis=(2, 3, 4)).argmin(axis=1)
    assert (nearest == dataset.select("test").labels[:200]).mean() > 0.7


@pytest.mark.parametrize("name", ["and", "or", "xor"])
def test_truth_tables(name, plain):
    for split in ("train", "test", "all"):
        examples = open_dataset(name).select(split)
        rows = load_all(examples, plain(2))
        assert len(examples) == len(np.unique(rows, axis=0)) == 4
        np.testing.assert_array_equal(examples.labels, getattr(np, f"logical_{name}")(*rows.T))


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    """A folder that is served on loopback, and its address."""
    folder = tmp_path / "served"
    folder.mkdir()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture
def served_mnist(publisher, monkeypatch):
    folder, address = publisher
    packed = [gzip.compress(content) for content in IDX * 2]
    for name, content in zip(mnist.FILES, packed, strict=True):
        (folder / f"{name}.gz").write_bytes(content)
    checksums = [hashlib.sha256(content).hexdigest() for content in packed]
    edition = mnist.EDITIONS["mnist"]._replace(address=address, checksums=checksums)
    monkeypatch.setitem(mnist.EDITIONS, "mnist", edition)
    return folder


def test_mnist_is_downloaded_once(served_mnist, tmp_path, plain):
    for _ in range(2):
        test = open_dataset("mnist", data_dir=tmp_path).select("test")
        np.testing.assert_array_equal(load_all(test, plain(28, 28, 1)), DIGITS)
        np.testing.assert_array_equal(test.labels, LABELS)
        for path in served_mnist.iterdir():
            path.unlink()


def test_a_bad_download_leaves_nothing_and_a_retry_works(served_mnist, tmp_path):
    path = served_mnist / "train-images-idx3-ubyte.gz"
    content = path.read_bytes()
    path.write_text("<html>Quota exceeded</html>")
    with pytest.raises(ZooError, match="wrong SHA-256"):
        open_dataset("mnist", data_dir=tmp_path)
    path.unlink()
    with pytest.raises(ZooError, match="answered 404"):
        open_dataset("mnist", data_dir=tmp_path)
    assert not list((tmp_path / "mnist").iterdir())
    path.write_bytes(content)
    assert len(open_dataset("mnist", data_dir=tmp_path).select("train")) == 4
    assert (tmp_path / "mnist" / path.name).stat().st_mode == path.stat().st_mode


def test_datasets_go_beside_the_cache_and_those_within_it_are_still_found(
    served_mnist, tmp_path, monkeypatch
):
    monkeypatch.delenv("ZOO_DATA_DIR", raising=False)
    monkeypatch.setenv("ZOO_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr("platformdirs.user_data_dir", lambda name: tmp_path / "home")
    open_dataset("mnist")
    assert not (tmp_path / "cache").exists()
    (tmp_path / "cache").mkdir()
    (tmp_path / "home").rename(tmp_path / "cache" / "data")
    assert len(open_dataset("mnist").select("train")) == 4
    assert not (tmp_path / "home").exists()


def test_offline_the_message_says_which_files_to_put_where(served_mnist, tmp_path, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{deaf.getsockname()[1]}/"
        edition = mnist.EDITIONS["mnist"]._replace(address=address)
        monkeypatch.setitem(mnist.EDITIONS, "mnist", edition)
        with pytest.raises(ZooError, match="connection failed") as raised:
            open_dataset("mnist", data_dir=tmp_path)
    assert all(text in str(raised.value) for text in (*mnist.FILES, str(tmp_path / "mnist")))


@pytest.mark.parametrize("damage", [b"", b"<html>Not found, sorry</html>", IDX[0][:-1]], ids=len)
@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_unpacked_mnist_is_read_and_damage_is_named(damage, suffix, served_mnist, tmp_path):
    (tmp_path / "mnist").mkdir()
    for name, content in zip(mnist.FILES, IDX * 2, strict=True):
        (tmp_path / "mnist" / name).write_bytes(content)
    assert len(open_dataset("mnist", data_dir=tmp_path).select("all")) == 8
    assert not list(tmp_path.glob("mnist/*.gz"))
    (tmp_path / "mnist" / mnist.FILES[2]).unlink()
    (tmp_path / "mnist" / (mnist.FILES[2] + suffix)).write_bytes(damage)
    with pytest.raises(ZooError, match=f"{mnist.FILES[2]}{suffix} is damaged"):
        open_dataset("mnist", data_dir=tmp_path)


@pytest.mark.parametrize("name", cifar.EDITIONS)
def test_cifar_is_read_packed_or_unpacked(name, publisher, tmp_path, monkeypatch, plain):
    edition, (served, address) = cifar.EDITIONS[name], publisher
    coarse = [np.ones(4, np.uint8)] if name == "cifar100" else []
    records = np.column_stack([*coarse, LABELS, PHOTOS.transpose(0, 3, 1, 2).reshape(4, -1)])
    files = {file: records.tobytes() for split in edition.splits.values() for file in split}
    files[edition.names_file] = "".join(f"c{n}\n" for n in range(edition.classes)).encode()
    with tarfile.open(served / edition.archive, "w:gz") as tar:
        for file, content in files.items():
            member = tarfile.TarInfo(f"{edition.folder}/{file}")
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    packed = (served / edition.archive).read_bytes()
    local = edition._replace(address=address, checksum=hashlib.sha256(packed).hexdigest())
    monkeypatch.setitem(cifar.EDITIONS, name, local)

    dataset = open_dataset(name, data_dir=tmp_path)
    np.testing.assert_array_equal(load_all(dataset.select("test"), plain(32, 32, 3)), PHOTOS)
    assert [dataset.classes[n] for n in dataset.select("test").labels] == ["c3", "c0", "c9", "c3"]

    flipped = packed[:5000] + bytes([packed[5000] ^ 1]) + packed[5001:]
    for damage in (packed[:-500], flipped):
        (tmp_path / name / edition.archive).write_bytes(damage)
        with pytest.raises(ZooError, match=f"{edition.archive} is damaged"):
            open_dataset(name, data_dir=tmp_path)

    unpacked = tmp_path / name / edition.folder
    unpacked.mkdir()
    for file, content in files.items():
        (unpacked / file).write_bytes(content)
    assert open_dataset(name, data_dir=tmp_path).fingerprint == dataset.fingerprint
    (unpacked / edition.splits["test"][0]).write_bytes(records.tobytes()[:-7])
    with pytest.raises(ZooError, match=f"{edition.splits['test'][0]} is damaged"):
        open_dataset(name, data_dir=tmp_path)


@pytest.mark.data
@pytest.mark.parametrize(
    ("name", "count", "first", "mean"),
    [
        ("mnist", 60_000, "5", [0.1307]),
        ("fashion_mnist", 60_000, "Ankle boot", [0.2860]),
        ("cifar10", 50_000, "frog", [0.4914, 0.4822, 0.4465]),
    ],
)
def test_the_real_files(name, count, first, mean, prepared_data, plain):
    if not (prepared_data / name).is_dir():
        pytest.skip(f"{name} is not prepared")
    dataset = open_dataset(name, data_dir=prepared_data)
    train = dataset.select("train")
    assert (len(train), len(dataset.select("test"))) == (count, 10_000)
    assert dataset.classes[train.labels[0]] == first
    images = load_all(train, plain(*train.store.shape))
    sums = images.sum(axis=0, dtype=np.uint32)
    np.testing.assert_allclose(sums.mean(axis=(0, 1)) / count / 255, mean, atol=1e-4)
