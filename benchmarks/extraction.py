"""Extraction from JPEG files on the CPU: its speed beside PyTorch's hooks, and its memory.

    python benchmarks/extraction.py speed FOLDER [--files=160] [--layers=layer1,layer2] [--whole]
    python benchmarks/extraction.py memory FOLDER [--files=26000] [--checkpoint=...] [--layers=...]

FOLDER is filled with generated photos on first use. `speed` takes layers of resnet18.imagenet,
mean-pooled unless --whole, with each side in a process of its own. PyTorch has channels-last
tensors, tuned malloc and a DataLoader, at the better of 0 and 2 workers. `memory` runs the command
on whole maps, and gives its peak beside the size of the file that it wrote.
"""

import argparse
import functools
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from loading import photo_folder
from workers import environment

RESNET, ROUNDS = "resnet18.imagenet", 2


def prepare_zoo(folder: Path, layers: list[str], whole: bool) -> list[Callable[[], Any]]:
    import zoo

    net = zoo.load(RESNET)
    return [lambda: zoo.extract(net, layers, folder, pool=None if whole else "mean")] * ROUNDS


def prepare_hooks(folder: Path, layers: list[str], whole: bool) -> list[Callable[[], Any]]:
    import timm
    import torch
    from torchvision.datasets import ImageFolder

    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    model.to(memory_format=torch.channels_last)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    seen: dict[str, list[Any]] = {layer: [] for layer in layers}

    def keep(layer: str, module: Any, inputs: Any, output: Any) -> None:
        seen[layer].append(output if whole else output.mean((2, 3)))

    for layer in layers:
        model.get_submodule(layer).register_forward_hook(functools.partial(keep, layer))

    @torch.inference_mode()
    def run(workers: int) -> Any:
        seen.update({layer: [] for layer in layers})
        data = ImageFolder(folder, transform)
        for images, _ in torch.utils.data.DataLoader(data, 16, num_workers=workers):
            model(images.contiguous(memory_format=torch.channels_last))
        return {layer: torch.cat(parts).numpy() for layer, parts in seen.items()}

    return [functools.partial(run, workers) for workers in (0, 2)]


def speed(folder: Path, files: int, layers: str, whole: bool, side: str | None) -> None:
    """Each side's quickest pass, after one to warm up."""
    photos = photo_folder(folder, files)
    if side:
        runs = (prepare_zoo if side == "zoo" else prepare_hooks)(photos, layers.split(","), whole)
        times = []
        for run in [runs[0], *runs]:
            started = time.perf_counter()
            run()
            times.append(time.perf_counter() - started)
        return print(min(times[1:]))
    rates = {}
    for side, variant in (("zoo", None), ("hooks", "channels_last")):
        command = [sys.executable, *sys.argv, f"--side={side}"]
        rates[side] = files / float(
            subprocess.check_output(command, env=environment("cpu", variant))
        )
    ours, peer = rates.values()
    print(f"images a second: zoo {ours:.1f}, hooks {peer:.1f}; {ours / peer:.2f}x")


def memory(folder: Path, files: int, layers: str, checkpoint: str) -> None:
    photos = photo_folder(folder, files)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        output = Path(scratch) / "features.npz"
        flags = {"checkpoint": checkpoint, "layers": layers, "dataset": photos, "output": output}
        command = ["-m", "zoo", "extract", "--nocrop", *(f"--{k}={v}" for k, v in flags.items())]
        subprocess.run([sys.executable, *command], env=environment("cpu"), check=True)
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
        print(
            f"{files} images: {output.stat().st_size / 2**30:.2f} GiB written, peak {peak:.2f} GiB"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    jobs = parser.add_subparsers(required=True)
    options = {}
    for job, files, layers in (
        (speed, 160, "layer1,layer2,layer3,layer4"),
        (memory, 26000, "layer4"),
    ):
        options[job] = jobs.add_parser(job.__name__)
        options[job].set_defaults(job=job)
        options[job].add_argument("folder", type=Path)
        options[job].add_argument("--files", type=int, default=files)
        options[job].add_argument("--layers", default=layers)
    options[speed].add_argument("--whole", action="store_true")
    options[speed].add_argument("--side", help=argparse.SUPPRESS)
    options[memory].add_argument("--checkpoint", default=RESNET)
    arguments = vars(parser.parse_args())
    arguments.pop("job")(**arguments)


if __name__ == "__main__":
    main()
