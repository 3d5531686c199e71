"""Training from a folder of JPEGs: time and memory, beside PyTorch's DataLoader.

    python benchmarks/loading.py FOLDER [--files=50000] [--size=64] [--epochs=3]

FOLDER is filled with generated 256x256 photos on first use (1.2 GB for 50,000). Every run is a
process of its own that trains `lenet` at batch 128, and the zoo's is made to stream at any size.
"""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

BATCH, CLASSES, SIDE = 128, 10, 256
TORCH_MALLOC = {"MALLOC_MMAP_THRESHOLD_": "4000000000", "MALLOC_TRIM_THRESHOLD_": "4000000000"}


def scene(label: int) -> Image.Image:
    """Noise with the 1/f spectrum of natural scenes. Its crops compress as photos do, to 24 kB."""
    generator, side = np.random.default_rng(label), 1024
    frequency = np.hypot(np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side)) + 1 / SIDE
    spectrum = np.fft.rfft2(generator.normal(size=(3, side, side)))
    planes = np.fft.irfft2(spectrum / frequency ** np.array([1.6, 1.8, 1.8])[:, None, None])
    planes *= np.array([50, 15, 15])[:, None, None] / planes.std(axis=(1, 2), keepdims=True)
    levels = np.clip(planes.transpose(1, 2, 0) + 128, 0, 255).astype(np.uint8)
    return Image.frombytes("YCbCr", (side, side), levels.tobytes())


def photo_folder(root: Path, files: int) -> Path:
    folder = root / str(files)
    if not folder.exists():
        partial = root / f"{files}.partial"
        for label in range(CLASSES):
            (partial / str(label)).mkdir(parents=True, exist_ok=True)
            whole = scene(label)
            corners = np.random.default_rng(label).integers(0, 1024 - SIDE, (files // CLASSES, 2))
            for number, (left, top) in enumerate(corners.tolist()):
                crop = whole.crop((left, top, left + SIDE, top + SIDE))
                crop.save(partial / str(label) / f"{number}.jpg", quality=90)
        partial.rename(folder)
    return folder


def train_zoo(folder: Path, size: int, epochs: int, workdir: Path) -> None:
    import zoo
    from zoo.data import loading

    loading.MEMORY_BUDGET = 0
    settings = {"data.image_size": size, "data.holdout": 0.0}
    zoo.train("lenet", folder, epochs=epochs, batch_size=BATCH, workdir=workdir, set=settings)


def measure_zoo(folder: Path, size: int, epochs: int) -> dict[str, object]:
    """Seconds and the most resident memory in each epoch, watched from outside."""
    with tempfile.TemporaryDirectory() as scratch:
        workdir = Path(scratch, "run")
        command = [sys.executable, __file__, folder, f"--size={size}", f"--epochs={epochs}"]
        # An empty cache, so that the files are checked as on first use.
        environment = os.environ | {"ZOO_CACHE_DIR": scratch}
        started, samples = time.monotonic(), []
        run = psutil.Popen([*command, f"--zoo={workdir}"], env=environment, stdout=sys.stderr)
        while run.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                samples.append((run.memory_info().rss / 2**20, _logged(workdir)))
            time.sleep(0.1)
        total = time.monotonic() - started
        if run.returncode:
            raise SystemExit("The zoo's run failed.")
        log = (workdir / "metrics.jsonl").read_bytes()
    rows = [json.loads(line) for line in log.splitlines()]
    row_ends = np.cumsum([len(line) for line in log.splitlines(keepends=True)])
    epoch_of, seconds_of = ([row[key] for row in rows] for key in ("epoch", "seconds"))
    epoch_seconds = np.diff(np.interp(range(1, epochs + 1), epoch_of, seconds_of))
    memory = np.zeros(epochs)
    for mebibytes, logged in samples:
        if 0 < logged < len(log):
            epoch = min(int(epoch_of[np.searchsorted(row_ends, logged)]), epochs - 1)
            memory[epoch] = max(memory[epoch], mebibytes)
    return {
        "epoch_seconds": round(statistics.median(epoch_seconds), 2),
        "later_epochs_seconds": epoch_seconds.round(2).tolist(),
        "whole_run_seconds": round(total, 1),
        "mib_by_epoch": memory.round().tolist(),
        "peak_mib": round(max(mebibytes for mebibytes, _ in samples)),
    }


def _logged(workdir: Path) -> int:
    path = workdir / "metrics.jsonl"
    return path.stat().st_size if path.exists() else 0


class ReducedJpeg:
    """The zoo's way of decoding, given to the peer."""

    def __init__(self, size: int):
        self.size = size

    def __call__(self, path: str) -> Image.Image:
        with Image.open(path) as image:
            image.draft("RGB", (2 * self.size, 2 * self.size))
            return image.convert("RGB")


def train_torch(folder: Path, size: int, reduced: bool, threads: int) -> None:
    """Prints the seconds of an epoch, timed from the tenth batch so that start-up is free."""
    import torch
    from torch import nn
    from torchvision import datasets, transforms

    torch.set_num_threads(threads)
    fit = transforms.Compose([transforms.Resize(size), transforms.PILToTensor()])
    options = {"loader": ReducedJpeg(size)} if reduced else {}
    loader = torch.utils.data.DataLoader(
        datasets.ImageFolder(folder, fit, **options), BATCH, shuffle=True, num_workers=2
    )
    model = nn.Sequential(
        *(nn.Conv2d(3, 6, 5, padding=2), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Conv2d(6, 16, 5), nn.MaxPool2d(2), nn.ReLU(), nn.Flatten()),
        *(nn.Linear(16 * ((size // 2 - 4) // 2) ** 2, 120), nn.ReLU()),
        *(nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, CLASSES)),
    ).to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-3, fused=True)
    marks, seen = [], 0
    for images, labels in loader:
        inputs = images.to(torch.float32, memory_format=torch.channels_last).sub_(128).div_(64)
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(inputs), labels).backward()
        optimizer.step()
        seen += len(labels)
        marks.append((time.monotonic(), seen))
    seconds, images_timed = np.subtract(marks[-1], marks[9])
    print(round(seconds * seen / images_timed, 2))


def measure_torch(folder: Path, size: int, decoding: str, threads: int) -> dict[str, object]:
    command = [sys.executable, __file__, folder, f"--size={size}", f"--torch={decoding}"]
    output = subprocess.check_output(
        [*command, f"--torch_threads={threads}"], env=os.environ | TORCH_MALLOC
    )
    return {"epoch_seconds": float(output)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--files", type=int, default=50_000, help="the zoo also runs on a tenth")
    parser.add_argument("--size", type=int, default=64, help="the model's input size")
    parser.add_argument("--epochs", type=int, default=3, help="at least 2")
    parser.add_argument("--torch_threads", type=int, default=1, help="the faster on 2 cores")
    parser.add_argument("--zoo", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--torch", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.zoo:
        return train_zoo(args.folder, args.size, args.epochs, args.zoo)
    if args.torch:
        return train_torch(args.folder, args.size, args.torch == "reduced", args.torch_threads)

    def report(name: str, folder: Path, figures: dict[str, object]) -> None:
        print(json.dumps({"run": name, "files": int(folder.name), **figures}), flush=True)

    large, small = (photo_folder(args.folder, files) for files in (args.files, args.files // 10))
    report("torch", large, measure_torch(large, args.size, "whole", args.torch_threads))
    report("zoo", large, measure_zoo(large, args.size, args.epochs))
    report("zoo", small, measure_zoo(small, args.size, 10))
    report("torch, reduced", small, measure_torch(small, args.size, "reduced", args.torch_threads))


if __name__ == "__main__":
    main()
