"""Kills runs at seeded random moments, resumes each, and compares it with an unbroken run.

    python benchmarks/kills.py --kills 50

The run streams image files, with dropout, augmentation, a schedule and frequent checkpoints. A
moment lies between the run folder's creation and the last checkpoint.
"""

import argparse
import collections
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import jax
import numpy as np
from PIL import Image

from zoo.checkpoints import storage
from zoo.checkpoints.run_folder import RunFolder

STEPS = 240
SCRIPT = f"""
import sys, zoo.data.loading
from zoo.cli.main import main
zoo.data.loading.MEMORY_BUDGET = 0  # Streams, as a set larger than memory would.
sys.exit(main([
    "train", "--dataset=" + sys.argv[1], "--workdir=" + sys.argv[2], "--steps={STEPS}",
    "--batch_size=8", "--checkpoint_every=35", "--set=checkpoints.keep=2", "--set=evaluations=3",
    "--set=architecture.dropout=0.2", "--set=augment.shift=2", "--set=augment.flip=true",
]))
"""


def write_images(folder: Path) -> None:
    rng = np.random.default_rng(0)
    for number in range(330):
        pixels = rng.integers(0, 128, (16, 16, 3), dtype=np.uint8)
        pixels[..., number % 3] += 20
        (folder / str(number % 3)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / str(number % 3) / f"{number}.jpg")


def start(data: Path, run: RunFolder) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-c", SCRIPT, data, run.path]
    env = os.environ | {"JAX_PLATFORMS": "cpu"}
    return subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def wait_for(path: Path, process: subprocess.Popen[bytes]) -> float:
    while not path.exists() and process.poll() is None:
        time.sleep(0.005)
    return time.monotonic()


def outcome(run: RunFolder) -> tuple[object, ...]:
    """The final weights and optimizer state as bytes, and the log without its times."""
    snapshot = storage.load_snapshot(run.checkpoint(STEPS))
    leaves = jax.tree.leaves((snapshot.weights.variables, snapshot.optimizer))
    return [leaf.tobytes() for leaf in leaves], [row | {"seconds": 0} for row in run.read_metrics()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng, tally = random.Random(args.seed), collections.Counter()
    with tempfile.TemporaryDirectory() as name:
        data = Path(name, "images")
        write_images(data)
        for label in ("cold", "warm"):  # The second has the length that the others will have.
            whole = RunFolder(Path(name, label))
            process = start(data, whole)
            began = wait_for(whole.path, process)
            length = wait_for(whole.checkpoint(STEPS), process) - began
            if process.wait():
                sys.exit("The unbroken run failed.")
        expected = outcome(whole)
        while tally["kills"] < args.kills:
            run = RunFolder(tempfile.mkdtemp(dir=name) + "/run")
            process = start(data, run)
            wait_for(run.path, process)
            time.sleep(rng.uniform(0, length))
            process.kill()
            process.wait()
            if STEPS in run.steps():  # Too late to prove anything.
                length *= 0.9
                continue
            saved, in_save = run.steps()[-1:], any(run.checkpoints.glob("*tmp*"))
            same = start(data, run).wait() == 0 and outcome(run) == expected
            tally.update({"kills": 1, "during a save": in_save, "bit-identical": same})
            print(f"last checkpoint {saved}, during a save: {in_save}, same: {same}", flush=True)
    print(dict(tally))
    sys.exit(tally["bit-identical"] != args.kills)


if __name__ == "__main__":
    main()
