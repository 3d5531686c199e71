"""How a layer arranges a set of images: inner products, dissimilarities and alignment (CKA)."""

import contextlib
import dataclasses
import functools
import math
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from zoo import cache
from zoo.data.dataset import Examples
from zoo.errors import ZooError, get_logger
from zoo.evaluation.harness import Harness
from zoo.interpret.activations import row_shapes, shape_of, stream
from zoo.models.calling import Pooling

VALUES_A_PASS = 2**33  # Activations that wait in the cache folder at once: 32 GiB.
FEW_VALUES = 3 * 2**26  # So many may wait in the temporary folder, which can be memory: 768 MiB.
_VALUES_A_WINDOW = 2**26  # Mapped at once.
_WIDE, _WIDE_BATCH = 2**21, 4  # The network needs several times its widest layer for each image.
_VALUES_A_PRODUCT = 2**21  # Widened to float64 at once.
_ROUNDING = 1e-12  # A variance below this share of the mean square is none.

log = get_logger(__name__)


class Gram(NamedTuple):
    """All that RSA and CKA need of a layer's patterns, however wide it is."""

    products: np.ndarray  # [images, images]
    sums: np.ndarray  # [images]
    width: int

    @classmethod
    def of(cls, patterns: np.ndarray) -> "Gram":
        """`patterns` is [images, units]."""
        count, width = patterns.shape
        products, sums = np.zeros((count, count)), np.zeros(count)
        step = max(_VALUES_A_PRODUCT // count, 1)
        for start in range(0, width, step):
            part = patterns[:, start : start + step].astype(np.float64)
            products += part @ part.T
            sums += part.sum(axis=1)
        return cls(products, sums, width)

    def beside(self, other: "Gram") -> "Gram":
        """The same images over the units of both."""
        return Gram(
            self.products + other.products, self.sums + other.sums, self.width + other.width
        )

    def dissimilarities(self) -> np.ndarray:
        """1 minus Pearson's r for each pair of the upper triangle. A flat pattern has r = 0."""
        covariances = self.products - np.outer(self.sums, self.sums) / self.width
        variances = covariances.diagonal()
        flat = variances <= _ROUNDING * self.products.diagonal()
        spreads = np.sqrt(np.where(flat, np.inf, variances))
        return 1 - (covariances / np.outer(spreads, spreads))[np.triu_indices(len(spreads), 1)]

    def centred(self, debiased: bool) -> np.ndarray:
        """A unit vector. Its inner product with another layer's is their linear CKA.

        Debiasing leaves out each image's product with itself (Székely and Rizzo's U-centring).
        A layer that answers all images alike gives zeros.
        """
        count, products = len(self.sums), self.products.copy()
        if debiased:
            np.fill_diagonal(products, 0)
        means = products.sum(axis=0) / (count - 2 * debiased)
        products -= means + means[:, None] - means.sum() / (count - debiased)
        if debiased:
            np.fill_diagonal(products, 0)
        length = np.linalg.norm(products)
        varies = length > _ROUNDING * np.linalg.norm(self.products)
        return products.ravel() / (length if varies else np.inf)


def alignments(
    first: Mapping[str, Gram], second: Mapping[str, Gram], debiased: bool
) -> dict[str, dict[str, float]]:
    """The linear CKA of each layer of `first` with each of `second`."""
    others = np.stack([gram.centred(debiased) for gram in second.values()])
    return {
        name: dict(zip(second, (others @ gram.centred(debiased)).tolist(), strict=True))
        for name, gram in first.items()
    }


def grams(
    harness: Harness,
    examples: Examples,
    layers: Sequence[str],
    pool: Pooling | None = None,
    crop: bool = True,
) -> Iterator[tuple[str, Gram]]:
    """Each layer's `Gram`, in order. Activations wait on disk, in several passes if it is short."""
    widths = {x: math.prod(shape) for x, shape in row_shapes(harness, layers, pool).items()}
    folder, room = _waiting_room(len(examples) * sum(widths.values()))
    passes = _passes(widths, max(room // len(examples), 1))
    if max(math.prod(shape_of(harness, layer)) for layer in layers) > _WIDE:
        harness = dataclasses.replace(harness, batch_size=_WIDE_BATCH)
    if len(passes) > 2:
        message = "These layers take %d passes over the images. Pooling or fewer layers take less."
        log.info(message, len(passes))
    unfinished: dict[str, Gram] = {}
    for spans in passes:
        for layer, gram in _one_pass(harness, examples, spans, pool, crop, folder).items():
            if not np.isfinite(gram.products).all():
                raise ZooError(f"{layer} holds values that are not finite. Did training diverge?")
            whole = unfinished.pop(layer).beside(gram) if layer in unfinished else gram
            if whole.width == widths[layer]:
                yield layer, whole
            else:
                unfinished[layer] = whole


def _waiting_room(values: int) -> tuple[Path | None, int]:
    """Where activations wait, and how many at once. They take at most a quarter of a free disk."""
    if values > FEW_VALUES:
        folder, free = cache.scratch_space()
        if (room := min(free // 16, VALUES_A_PASS)) > FEW_VALUES:
            return folder, room
    return None, FEW_VALUES


def _passes(widths: dict[str, int], room: int) -> list[dict[str, range]]:
    """Which units of which layers each pass keeps. Early layers are wide, but quick to reach."""
    passes: list[dict[str, range]] = []
    free = 0
    for layer, width in widths.items():
        start = 0
        while start < width:
            if not free:
                passes.append({})
                free = room
            span = passes[-1][layer] = range(start, min(start + free, width))
            start, free = span.stop, free - len(span)
    return passes


def _one_pass(
    harness: Harness,
    examples: Examples,
    spans: dict[str, range],
    pool: Pooling | None,
    crop: bool,
    folder: Path | None,
) -> dict[str, Gram]:
    try:
        with contextlib.ExitStack() as stack:
            files = {x: stack.enter_context(tempfile.TemporaryFile(dir=folder)) for x in spans}
            for batch in stream(harness, examples, list(spans), pool, crop):
                for name, values in batch.items():
                    rows = values.reshape(len(values), -1)[:, spans[name].start : spans[name].stop]
                    files[name].write(np.ascontiguousarray(rows).data)
            return {x: _read_gram(files[x], len(examples), len(spans[x])) for x in spans}
    except OSError as error:
        raise ZooError(
            f"Cannot keep activations in {folder or tempfile.gettempdir()}: {error.strerror}. "
            "Make room there, or use --pool or fewer layers."
        ) from None


def _read_gram(file: IO[bytes], count: int, width: int) -> Gram:
    """Each window has a mapping of its own, so that its pages leave memory with it."""
    file.flush()
    step = max(_VALUES_A_WINDOW // count, 1)
    windows = (
        Gram.of(np.memmap(file, np.float32, "r", shape=(count, width))[:, start : start + step])
        for start in range(0, width, step)
    )
    return functools.reduce(Gram.beside, windows)
