"""Trains the default recipes with several seeds, and prints their test scores as a table.

    python benchmarks/accuracy.py                       # every recipe below, 3 seeds
    python benchmarks/accuracy.py lenet_mnist --seeds 1 --flags=--precision=bfloat16

Each run is a whole `train.py` process. Its time and memory mean something only with --jobs 1.
"""

import argparse
import os
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor

from speed import HERE, table_line, whole_process

RECIPES = [
    *("lenet_digits", "perceptron_and", "perceptron_or", "perceptron_xor", "mlp_xor"),
    *("perceptron_mnist", "mlp_mnist", "lenet_mnist", "lenet_mnist_quick", "lenet_fashion_mnist"),
    "alexnet_small_cifar10",
    *("spatial_transformer_mnist", "capsnet_mnist", "glimpse_mnist"),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="*", default=RECIPES)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=1, help="how many seeds run at once")
    parser.add_argument("--flags", default="", help="further flags for train.py")
    args = parser.parse_args()

    def train(recipe: str, seed: int) -> tuple[float, int, str]:
        with tempfile.TemporaryDirectory() as folder:
            flags = [f"--config={recipe}", f"--seed={seed}", f"--workdir={folder}"]
            return whole_process(
                [HERE.parent / "train.py", *flags, *args.flags.split()], os.environ
            )

    table_line("recipe", "mean, %", "lowest", "highest", "median seconds", "peak MiB")
    table_line(*["---"] * 6)
    for recipe in args.recipes:
        with ThreadPoolExecutor(args.jobs) as pool:
            runs = list(pool.map(train, [recipe] * args.seeds, range(args.seeds)))
        times, memory, texts = zip(*runs, strict=True)
        scores = [float(text.rstrip("%")) for text in texts]
        spread = (f"{x:.2f}" for x in (statistics.mean(scores), min(scores), max(scores)))
        table_line(recipe, *spread, statistics.median(times) / 1e3, max(memory))


if __name__ == "__main__":
    main()
