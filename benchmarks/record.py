"""What the record of examples costs: bytes, and its share of a second training run.

    python benchmarks/record.py

Each form of data is trained on twice, by `zoo train` in a process of its own. The second run is
timed, with the cache that the first one left. Its time within the functions that compute, compare,
write and read keys is the record's.
"""

import functools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from paths import photos, table


def timed_run(arguments: list[str]) -> None:
    from zoo.cli.main import main
    from zoo.data import dataset, record

    spent, depth = [0.0], [0]

    def clocked(function):
        @functools.wraps(function)
        def call(*args, **kwargs):
            depth[0] += 1
            started = time.perf_counter()
            try:
                return function(*args, **kwargs)
            finally:
                depth[0] -= 1
                spent[0] += 0 if depth[0] else time.perf_counter() - started

        return call

    dataset.Examples.keys.func = clocked(dataset.Examples.keys.func)
    record.copies_among = clocked(record.copies_among)
    for name in ("after", "seen", "write", "read"):
        setattr(record.Record, name, clocked(getattr(record.Record, name)))
    main(arguments)
    print(spent[0])


def main() -> None:
    os.chdir(tempfile.mkdtemp())
    os.environ["ZOO_CACHE_DIR"] = "cache"
    images = np.random.default_rng(0).integers(0, 256, (50_000, 32, 32, 3), np.uint8)
    np.savez("images.npz", x_train=images, y_train=np.arange(len(images)) % 10)
    cases = {"digits": 4000, photos(5000): 5000, table(200_000): 200_000, "images.npz": 50_000}
    print("data, bytes an example, seconds of the second run, the record's share")
    for number, (data, count) in enumerate(cases.items()):
        for run in (f"first{number}", f"second{number}"):
            line = ["train", "--model=mlp", f"--dataset={data}", "--epochs=1", f"--workdir={run}"]
            started = time.perf_counter()
            done = subprocess.run(
                [sys.executable, __file__, *line], capture_output=True, check=True
            )
            seconds = time.perf_counter() - started
        files = {x.stat().st_ino: x.stat().st_size for x in Path(run).rglob("examples.npz")}
        share = float(done.stdout.split()[-1]) / seconds
        print(f"{data}, {sum(files.values()) / count:.1f}, {seconds:.1f}, {share:.1%}")


if __name__ == "__main__":
    timed_run(sys.argv[1:]) if sys.argv[1:] else main()
