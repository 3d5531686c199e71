"""The time and peak memory of `zoo evaluate` on many image-caption pairs.

    python benchmarks/retrieval.py --pairs 50000

The dual encoder is the default one with CLIP ViT-B/32's embedding size, after one step.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image


def write_table(path: Path, pairs: int) -> None:
    rng, lines = np.random.default_rng(pairs), ["image,caption"]
    for number in range(pairs):
        image = path.with_name(f"{path.stem}{number}.bmp")
        Image.fromarray(rng.integers(0, 256, (32, 32, 3), dtype=np.uint8)).save(image)
        lines.append(f"{image.name},picture {number}")
    path.write_text("\n".join(lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=50_000)
    pairs = parser.parse_args().pairs
    with tempfile.TemporaryDirectory() as name:
        write_table(Path(name, "train.csv"), 100)
        write_table(Path(name, "pairs.csv"), pairs)
        zoo = [sys.executable, "-m", "zoo"]
        flags = ["--model=dual_encoder", "--steps=1", "--set=architecture.embedding_size=512"]
        subprocess.run([*zoo, "train", "--dataset=train.csv", *flags], cwd=name, check=True)
        started = time.perf_counter()
        process = subprocess.Popen([*zoo, "evaluate", "--dataset=pairs.csv"], cwd=name)
        _, process.returncode, usage = os.wait4(process.pid, 0)
    print(f"{pairs} pairs: {time.perf_counter() - started:.0f} s, {usage.ru_maxrss >> 10} MiB")
    sys.exit(process.returncode != 0)


if __name__ == "__main__":
    main()
