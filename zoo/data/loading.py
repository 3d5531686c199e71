"""Gets fitted inputs to the device's door: all at once for small sets, else as a stream."""

import math
from collections.abc import Generator, Sequence

import numpy as np

from zoo.data.dataset import Examples
from zoo.data.parallel import ROWS_A_TASK, for_rows, thread_count
from zoo.data.preprocessing import Preprocessing
from zoo.memory import require_memory

MEMORY_BUDGET = 512 * 2**20  # Bytes of fitted inputs that are kept whole.
READ_AHEAD_BUDGET = 64 * 2**20  # Bytes decoded ahead of the consumer.


def _empty(examples: Examples, preprocessing: Preprocessing) -> np.ndarray:
    """No rows, but their dtype, and any error that says the data does not suit the model."""
    return examples.read(np.arange(0), preprocessing)


def _example_bytes(examples: Examples, preprocessing: Preprocessing) -> int:
    return _empty(examples, preprocessing).itemsize * math.prod(preprocessing.shape)


def fits_in_memory(examples: Examples, preprocessing: Preprocessing) -> bool:
    """The budget is fixed, so that a run takes the same path on every machine."""
    return len(examples) * _example_bytes(examples, preprocessing) <= MEMORY_BUDGET


def load_all(examples: Examples, preprocessing: Preprocessing) -> np.ndarray:
    indices = np.arange(len(examples))
    if (size := len(examples) * _example_bytes(examples, preprocessing)) > MEMORY_BUDGET:
        subject = f"Holding {len(examples):,} {preprocessing.describe()}"
        require_memory(size, subject, "Take fewer at a time.")
    if examples.store.is_fitted(preprocessing):
        return examples.read(indices, preprocessing)
    result = np.empty((len(examples), *preprocessing.shape), _empty(examples, preprocessing).dtype)

    deeper = []

    def load(piece: np.ndarray) -> None:
        fitted = examples.read(piece, preprocessing)
        if fitted.dtype == result.dtype:
            result[piece] = fitted
        else:
            deeper.append((piece, fitted))

    for_rows(load, indices, "Loading")
    for piece, fitted in deeper:
        result = result.astype(fitted.dtype, copy=False)
        result[piece] = fitted
    return result


def read_batches(
    examples: Examples, preprocessing: Preprocessing, batches: Sequence[np.ndarray]
) -> Generator[np.ndarray, None, None]:
    """Yields the fitted inputs for each array of indices, in order.

    `batches` may be lazy and very long, and is indexed from several threads. Close the generator
    to stop the work ahead.
    """
    if len(batches) == 0:
        return
    if examples.store.is_fitted(preprocessing):
        for number in range(len(batches)):
            yield examples.read(batches[number], preprocessing)
    elif len(batches) * len(batches[0]) <= _FEW_IMAGES:
        for number in range(len(batches)):
            yield load_all(examples.take(batches[number]), preprocessing)
    else:
        yield from _stream(examples, preprocessing, batches)


_FEW_IMAGES = 512  # Decoded in less time than Grain takes to import.


def _stream(
    examples: Examples, preprocessing: Preprocessing, batches: Sequence[np.ndarray]
) -> Generator[np.ndarray, None, None]:
    import grain

    # Batches are cut into pieces, so that all cores work on the next one however large it is.
    pieces = math.ceil(len(batches[0]) / ROWS_A_TASK)

    def read_piece(number: int) -> np.ndarray | Exception:
        batch, piece = divmod(number, pieces)
        indices = np.asarray(batches[batch])
        start, stop = (len(indices) * end // pieces for end in (piece, piece + 1))
        try:
            return examples.read(indices[start:stop], preprocessing)
        except Exception as error:  # Returned, because Grain would reword it.
            return error

    threads = thread_count()
    ahead = READ_AHEAD_BUDGET // (ROWS_A_TASK * _example_bytes(examples, preprocessing))
    options = grain.ReadOptions(threads, prefetch_buffer_size=min(max(ahead, threads), 128))
    stream = iter(
        grain.MapDataset.range(len(batches) * pieces).map(read_piece).to_iter_dataset(options)
    )
    try:
        for _ in range(len(batches)):
            parts = [next(stream) for _ in range(pieces)]
            for part in parts:
                if isinstance(part, Exception):
                    raise part
            yield np.concatenate(parts)
    finally:
        stream.close()
