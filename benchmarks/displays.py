"""What drawing search displays costs, as a share of a training step on them.

python benchmarks/displays.py [MODEL:SIZE ...]
"""

import statistics
import sys
import time

import jax

from zoo.config import DataConfig
from zoo.data.sources import open_dataset
from zoo.studies.fitting import assemble

CASES = ["lenet:64", "convnet:64", "alexnet:224", "resnet18:224"]
BATCH, ROUNDS, SECONDS = 64, 5, 0.3


def seconds_each(run):
    """The median time of one of `run(count)`'s repeats, after compiling."""

    def timed(count):
        started = time.perf_counter()
        run(count)
        return (time.perf_counter() - started) / count

    timed(1)
    count = max(round(SECONDS / timed(1)), 1)
    return statistics.median(timed(count) for _ in range(ROUNDS))


def measure(model, size):
    recipe = {"model": model, "batch_size": BATCH, "steps": 10**6, "data.image_size": size}
    trainer = assemble(recipe, open_dataset("search:2v5", DataConfig())).trainer
    codes = trainer.constants.inputs[:BATCH]
    drawing = seconds_each(
        lambda count: [jax.block_until_ready(trainer.feed.fitted(codes)).ndim for _ in range(count)]
    )
    with trainer.running() as advance:
        return drawing, seconds_each(advance)


if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        model, size = case.split(":")
        drawing, step = measure(model, int(size))
        print(f"{case}: {1e3 * drawing:.2f} of {1e3 * step:.1f} ms, {drawing / step:.1%}")
