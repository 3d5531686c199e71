"""Brings each step's examples to the device: the whole set once, or a stream of chunks."""

import contextlib
import math
from collections.abc import Callable, Iterator

import jax
import numpy as np

from zoo.data import loading
from zoo.data.dataset import Examples
from zoo.data.order import LazyBatches, Order
from zoo.data.preprocessing import Preprocessing
from zoo.data.stores import Drawn
from zoo.sharding import Placement
from zoo.training.step import Batch

MOST_STEPS_A_CALL = 128
STREAMED_VALUES_A_CALL = 2**24


class Feed:
    def __init__(
        self,
        examples: Examples,
        preprocessing: Preprocessing,
        order: Order,
        placement: Placement,
        one_step_a_call: bool,
    ) -> None:
        self.examples, self.preprocessing = examples, preprocessing
        self.order, self.placement = order, placement
        self._drawn = examples.store if isinstance(examples.store, Drawn) else None
        # With several processes, each streams its own share and never holds the others'.
        self.resident = self._drawn is not None or (
            not placement.spans_processes and loading.fits_in_memory(examples, preprocessing)
        )
        self.capacity = 1 if one_step_a_call else MOST_STEPS_A_CALL
        if not self.resident:
            values = order.batch_size * math.prod(preprocessing.shape)
            self.capacity = min(self.capacity, max(STREAMED_VALUES_A_CALL // values, 1))

    def whole_set(self) -> np.ndarray | None:
        if self._drawn is not None:
            return self._drawn.codes[self.examples.rows]
        return loading.load_all(self.examples, self.preprocessing) if self.resident else None

    def fitted(self, rows: jax.Array) -> jax.Array:
        """The inputs, from rows of the whole set or of a chunk. Generated ones are drawn here."""
        return rows if self._drawn is None else self._drawn.draw(rows, self.preprocessing)

    @contextlib.contextmanager
    def chunks(self, start: int, stop: int) -> Iterator[Callable[[int, int], Batch]]:
        """Yields `take(step, count)`, for consecutive steps from `start`. Chunks have one shape."""
        if self.resident:
            yield self._indices
            return
        shares = LazyBatches(
            lambda step: self.placement.share(self.order.rows(step)[0]), range(start, stop)
        )

        def take(step: int, count: int) -> Batch:
            first = next(stream)
            inputs = np.zeros((self.capacity, *first.shape), first.dtype)
            for index in range(count):
                inputs[index] = next(stream) if index else first
            return self._indices(step, count)._replace(inputs=self.placement.put_share(inputs, 1))

        with contextlib.closing(
            loading.read_batches(self.examples, self.preprocessing, shares)
        ) as stream:
            yield take

    def _indices(self, step: int, count: int) -> Batch:
        rows = np.zeros((self.capacity, self.order.batch_size), np.int32)
        rows[:count] = self.order.rows(step, count)
        steps = np.arange(step, step + self.capacity, dtype=np.int32)
        return Batch(steps, rows, self.order.mirrored(step, rows), None)
