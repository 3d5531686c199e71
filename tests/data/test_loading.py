import itertools
import threading
from collections.abc import Sequence

import numpy as np
import pytest

from zoo.data.dataset import Examples
from zoo.data.inputs import as_examples
from zoo.data.loading import fits_in_memory, load_all, read_batches
from zoo.errors import ZooError


class Endless(Sequence):
    """Batches of uneven sizes, which notes the furthest one that was asked for."""

    furthest = 0

    def __len__(self):
        return 10**9

    def __getitem__(self, step):
        self.furthest = max(self.furthest, step)
        return np.random.default_rng(step).integers(0, 12, (70, 1, 33)[step % 3])


@pytest.fixture
def folder(write_images):
    return write_images(*(f"{number}.jpg" for number in range(12)), size=(16, 16))


def test_streamed_batches_equal_loaded_ones(folder, plain):
    small = plain(6, 6, 3, draft=True)
    examples, batches = as_examples(folder, small), Endless()
    loaded = load_all(examples, small)
    np.testing.assert_array_equal(loaded, examples.read(range(12), small))
    for given in (batches, [batches[step] for step in range(9)], [batches[0]]):
        stream = read_batches(examples, small, given)
        read = list(itertools.islice(stream, 9))
        stream.close()
        assert len(read) == min(9, len(given))
        for step, batch in enumerate(read):
            np.testing.assert_array_equal(batch, loaded[batches[step]])


def test_the_stream_runs_a_bounded_way_ahead_and_stops_when_closed(folder, plain):
    before, batches = set(threading.enumerate()), Endless()
    stream = read_batches(as_examples(folder, plain(6, 6, 3)), plain(6, 6, 3), batches)
    next(stream)
    workers = set(threading.enumerate()) - before
    stream.close()
    for worker in workers:
        worker.join(timeout=30)
    assert workers and not any(worker.is_alive() for worker in workers)
    assert batches.furthest < 100


def test_a_file_that_goes_bad_is_named(folder, plain):
    examples = as_examples(folder, plain(6, 6, 3))
    (folder / "7.jpg").unlink()
    for batches in (Endless(), [np.arange(12)]):
        with pytest.raises(ZooError, match=r"^Cannot read the image \S*7\.jpg[^\n]*$"):
            next(read_batches(examples, plain(6, 6, 3), batches))


def test_cifar_fits_in_memory_until_it_is_enlarged(plain):
    examples = Examples.from_array(np.broadcast_to(np.uint8(0), (60_000, 32, 32, 3)))
    assert fits_in_memory(examples, plain(32, 32, 3))
    assert not fits_in_memory(examples, plain(224, 224, 3))


@pytest.mark.parametrize("shape", [(7,), (3, 5), (2, 2, 8)])
def test_features_of_any_shape_pass_through(shape, plain):
    features = np.random.default_rng(0).normal(size=(9, *shape)).astype(np.float32)
    examples = Examples.from_array(features, np.arange(9)).take([8, 2, 5])
    (batch,) = read_batches(examples, plain(*shape, scale=1.0), [np.array([2, 0])])
    np.testing.assert_array_equal(batch, features[[5, 8]])
    assert examples.labels.tolist() == [8, 2, 5]
