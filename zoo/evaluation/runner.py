"""Runs a network over examples in batches. Every example comes out exactly once, in order."""

import contextlib
import functools
import itertools
import math
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np

from zoo import layers
from zoo.data.dataset import Examples
from zoo.data.loading import read_batches
from zoo.data.order import LazyBatches
from zoo.memory import require_memory
from zoo.models.calling import Caller, Pooling, Variables
from zoo.progress import progress_bar
from zoo.sharding import Placement

VALUES_A_BATCH = 2**20  # On CPU; 8 images of 224x224 in colour.
EFFICIENT_BATCH = 16  # More of these are hardly slower than one larger batch.
TEXTS_A_BATCH = 128
TOKENS_A_BUCKET = 4

Program = Callable[[jax.Array], Any]


def _power_of_two(count: float) -> int:
    return 2 ** max(math.ceil(math.log2(count)), 0)


def _size_for(count: int, usual: int) -> int:
    """One of at most three batch sizes, since each costs a compilation.

    It depends on `count` alone, and not on what is compiled, so that results repeat to the bit.
    """
    least = max(usual // 16, 1)
    if least >= EFFICIENT_BATCH:
        return least if count < usual else usual
    # Reading the weights makes each batch cost about `least` more examples.
    sizes = (usual, max(usual // 4, 1), least)
    return min(sizes, key=lambda size: math.ceil(count / size) * (size + least))


def joined(batches: Iterable[dict[str, np.ndarray]], count: int) -> dict[str, np.ndarray]:
    """Concatenates batches of `count` rows in all, without ever holding them twice."""
    whole: dict[str, np.ndarray] = {}
    start = 0
    for batch in batches:
        if start == 0:
            size = count * sum(values[0].nbytes for values in batch.values())
            remedy = "Take fewer examples or layers, pool them, or write them with zoo.extract."
            require_memory(size, "Holding these activations", remedy)
        for name, values in batch.items():
            if start == 0:
                whole[name] = np.empty((count, *values.shape[1:]), values.dtype)
            whole[name][start : start + len(values)] = values
        start += len(values)
    return whole


class Runner:
    """Holds the compiled programs of one module. Short batches are padded, so they are few."""

    def __init__(self, caller: Caller, placement: Placement) -> None:
        self.caller, self.placement = caller, placement
        # Batches that run at once. Many of a CPU program's steps take one core and idle the rest.
        self.lanes = 2 if [device.platform for device in placement.devices] == ["cpu"] else 1
        program = functools.partial(layers.jit, out_shardings=placement.copied)
        self._images = program(caller.images)
        self._texts = program(caller.texts)
        self._activations = program(caller.activations, static_argnames=("names", "pool"))
        self._shapes: dict[str, tuple[int, ...]] | None = None

    def activation_shapes(self, variables: Variables) -> dict[str, tuple[int, ...]]:
        if self._shapes is None:
            self._shapes = self.caller.activation_shapes(variables)
        return self._shapes

    def outputs(
        self, variables: Variables, examples: Examples, batch_size: int | None = None
    ) -> Iterator[np.ndarray]:
        """Logits or image embeddings, a batch at a time."""
        return self.map(functools.partial(self._images, variables), examples, batch_size)

    def compile_outputs(self, variables: Variables, examples: Examples) -> None:
        """Compiles what `outputs` will need. It reads only the shapes of `variables`."""
        none = examples.read(np.arange(0), self.caller.reading)
        shape = (self.batch_size(len(examples)), *none.shape[1:])
        inputs = jax.ShapeDtypeStruct(shape, none.dtype, sharding=self.placement.split())
        self._images.lower(variables, inputs).compile()

    def embeddings(
        self, variables: Variables, examples: Examples, batch_size: int | None = None
    ) -> np.ndarray:
        return np.concatenate(list(self.outputs(variables, examples, batch_size)))

    def activation_batches(
        self,
        variables: Variables,
        examples: Examples,
        names: tuple[str, ...],
        batch_size: int | None = None,
        pool: Pooling | None = None,
        crop: bool = True,
    ) -> Iterator[dict[str, np.ndarray]]:
        program = functools.partial(self._activations, variables, names=names, pool=pool)
        for batch in self.map(program, examples, batch_size, crop):
            yield {name: batch[name] for name in names}  # JAX sorts the keys.

    def activations(
        self,
        variables: Variables,
        examples: Examples,
        names: tuple[str, ...],
        batch_size: int | None = None,
    ) -> dict[str, np.ndarray]:
        batches = self.activation_batches(variables, examples, names, batch_size)
        return joined(batches, len(examples))

    def texts(self, variables: Variables, tokens: np.ndarray) -> np.ndarray:
        """Text embeddings. The text tower is causal, so cutting the padding changes nothing."""
        lengths = tokens.argmax(axis=1) + 1
        by_length = np.argsort(lengths, kind="stable")
        size = self.divisible(_size_for(len(tokens), TEXTS_A_BATCH))
        parts = []
        for start in range(0, len(tokens), size):
            rows = by_length[start : start + size]
            length = math.ceil(lengths[rows].max() / TOKENS_A_BUCKET) * TOKENS_A_BUCKET
            share = tokens[self.placement.share(np.resize(rows, size)), :length]
            embedded = self._texts(variables, self.placement.put_share(share))
            parts.append(np.asarray(embedded)[: len(rows)])
        return np.concatenate(parts)[np.argsort(by_length)]

    def batch_size(self, count: int, wanted: int | None = None) -> int:
        """The size of the batches in which `count` examples are run."""
        fitting = VALUES_A_BATCH / math.prod(self.caller.reading.shape)
        usual = min(_power_of_two(fitting), 256)
        if self.placement.devices[0].platform != "cpu":
            usual = min(_power_of_two(8 * fitting), 1024) * len(self.placement.devices)
        if wanted:
            return self.divisible(min(wanted, max(_power_of_two(count), usual // 16)))
        return self.divisible(_size_for(count, usual))

    def divisible(self, size: int) -> int:
        """The next size that the devices can share evenly."""
        devices = len(self.placement.devices)
        return math.ceil(size / devices) * devices

    def map(
        self,
        program: Program,
        examples: Examples,
        batch_size: int | None = None,
        crop: bool = True,
    ) -> Iterator[Any]:
        """What a compiled `program` makes of each batch of fitted inputs, without the padding."""
        count = len(examples)
        size = self.batch_size(count, batch_size)
        starts = range(0, count, size)

        def share(start: int) -> np.ndarray:
            return self.placement.share(np.arange(start, start + size).clip(max=count - 1))

        def padded(inputs: np.ndarray, start: int) -> np.ndarray:
            rows = share(start)
            return inputs if len(inputs) == len(rows) else inputs[rows - rows[0]]

        # The last example fills a short batch, and is decoded only once.
        shares = LazyBatches(lambda start: np.unique(share(start)), starts)
        reading = self.caller.reading if crop else self.caller.reading.uncropped()
        batches = read_batches(examples, reading, shares)
        with contextlib.closing(batches), progress_bar(count, "Running", " examples") as bar:
            placed = map(self.placement.put_share, map(padded, batches, starts))
            overlap = _side_by_side if min(self.lanes, len(starts)) > 1 else _queued
            with contextlib.closing(overlap(program, placed)) as results:
                for start, outputs in zip(starts, results, strict=True):
                    real = min(size, count - start)
                    yield jax.tree.map(lambda x, real=real: x[:real], outputs)
                    bar.update(real)


def _queued(program: Program, batches: Iterable[jax.Array]) -> Generator[Any, None, None]:
    """Each batch is started before the last is fetched, so that the device works meanwhile."""
    for outputs, _ in itertools.pairwise(itertools.chain(map(program, batches), [None])):
        yield jax.device_get(outputs)


def _side_by_side(program: Program, batches: Iterable[jax.Array]) -> Generator[Any, None, None]:
    """Two batches at once, each from a thread of its own: one thread's calls run in turn."""
    with ThreadPoolExecutor(2) as threads:
        running = (threads.submit(lambda x: jax.device_get(program(x)), x) for x in batches)
        for outputs, _ in itertools.pairwise(itertools.chain(running, [None])):
            yield outputs.result()  # type: ignore[union-attr]
