"""Times the airbench recipe as the record is timed: training alone, without compilation.

python benchmarks/airbench.py --precision bfloat16 --seeds 3
"""

import argparse
import time

from zoo import recipes
from zoo.api import resolving, starting
from zoo.api.assembling import Assembly
from zoo.api.compilation import remember_compilations
from zoo.data.sources import open_dataset


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--precision", default="float32")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--set", action="append", default=[])
    args = parser.parse_args()
    remember_compilations()
    asked = recipes.merged(recipes.read_config("airbench_cifar10"), recipes.from_settings(args.set))
    for seed in range(args.seeds):
        recipe = resolving.resolve(asked | {"precision": args.precision, "seed": seed}).recipe
        data = open_dataset(recipe.dataset, recipe.data)
        weights = starting.fresh_weights(recipe, data)
        assembly = Assembly(recipe, data, weights)
        trainer = assembly.trainer
        for steps in (1, trainer.steps):  # The first round compiles.
            trainer.restore(0, weights.variables, None)
            started = time.perf_counter()
            with trainer.running() as advance:
                advance(steps)
            seconds = time.perf_counter() - started
        split = "val" if "val" in data.splits else "test"
        accuracy = assembly.score(split).metrics["accuracy"]
        print(f"seed {seed}: {split} {accuracy:.2%}, {steps} steps in {seconds:.2f} s", flush=True)


if __name__ == "__main__":
    main()
