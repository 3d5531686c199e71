"""Published weights against timm and open_clip on CPU, in float32.

    python benchmarks/pretrained.py [NAME ...] [--rounds=3] [--output=FILE.json]

Each side runs in its own process and they take turns. Images go from JPEG files to outputs, and
prompts from strings to embeddings. A start is timed from launching Python to the first output.
"""

import argparse
import contextlib
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

PEERS = {
    "resnet18.imagenet": "resnet18.a1_in1k",
    "resnet50.imagenet": "resnet50.a1_in1k",
    "vgg16.imagenet": "vgg16.tv_in1k",
    "clip_rn50.openai": "RN50-quickgelu",
    "clip_vit_b32.openai": "ViT-B-32-quickgelu",
}
# PyTorch is faster when freed memory stays in the process, and starts faster offline.
PEER_SETTINGS = {
    "MALLOC_MMAP_THRESHOLD_": "4000000000",
    "MALLOC_TRIM_THRESHOLD_": "4000000000",
    "HF_HUB_OFFLINE": "1",
}
IMAGES = 16
PROMPTS = [
    f"a photo of a {size} {animal}."
    for size in ("small", "big", "young", "sleeping", "wet", "brown", "running", "wild")
    for animal in ("bird", "cat", "deer", "dog", "frog", "horse", "fox", "rabbit")
]

Encode = Callable[[list[str]], Any]


def load_ours(name: str) -> tuple[Encode, Encode, dict[str, float]]:
    import jax
    import psutil

    import zoo

    load = zoo.load
    jax.devices()
    before = psutil.Process().memory_info().rss
    net = load(name)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    size = sum(leaf.nbytes for leaf in jax.tree.leaves(net.variables))
    memory = {"weights_mb": size / 1e6, "load_peak_over_weights": (peak - before) / size}
    return net.encode_image if "clip" in name else net.predict, net.encode_text, memory


def load_peer(name: str) -> tuple[Encode, Encode, dict[str, float]]:
    import torch
    from PIL import Image

    if "clip" in name:
        import open_clip

        model, _, transform = open_clip.create_model_and_transforms(PEERS[name], "openai")
        tokenizer, forward = open_clip.get_tokenizer(PEERS[name]), model.encode_image
    else:
        import timm

        model = forward = timm.create_model(PEERS[name], pretrained=True)
        transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    model.eval().to(memory_format=torch.channels_last)

    @torch.inference_mode()
    def images(files: list[str]) -> Any:
        batch = torch.stack([transform(Image.open(file).convert("RGB")) for file in files])
        return forward(batch.contiguous(memory_format=torch.channels_last))

    @torch.inference_mode()
    def texts(prompts: list[str]) -> Any:
        return model.encode_text(tokenizer(prompts), normalize=True)

    return images, texts, {}


def serve(side: str, name: str, folder: str) -> None:
    """Makes a first prediction, then does each job that is named on standard input."""
    files = sorted(map(str, Path(folder).glob("*.jpg")))
    images, texts, memory = (load_ours if side == "ours" else load_peer)(name)
    images(files[:1])
    print(json.dumps(memory), flush=True)
    jobs = {
        "images": lambda: images(files),
        "singles": lambda: [images([file]) for file in files],
        "prompts": lambda: texts(PROMPTS),
    }
    for line in sys.stdin:
        jobs[line.strip()]()
        print("{}", flush=True)


class Worker:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process
        started = time.perf_counter()
        self.memory = self._answer()
        self.start_seconds = time.perf_counter() - started

    def seconds(self, job: str) -> float:
        started = time.perf_counter()
        print(job, file=self.process.stdin, flush=True)
        self._answer()
        return time.perf_counter() - started

    def _answer(self) -> dict[str, float]:
        assert self.process.stdout
        return json.loads(self.process.stdout.readline() or sys.exit("A worker failed."))


@contextlib.contextmanager
def worker(side: str, name: str, folder: Path) -> Iterator[Worker]:
    settings = PEER_SETTINGS if side == "peer" else {"ZOO_CACHE_DIR": str(folder / name)}
    with subprocess.Popen(
        [sys.executable, __file__, "--serve", side, name, str(folder)],
        env=os.environ | settings | {"JAX_PLATFORMS": "cpu"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        yield Worker(process)


def compare(name: str, folder: Path, rounds: int) -> dict[str, Any]:
    from zoo.checkpoints.catalog import PUBLISHED
    from zoo.checkpoints.downloads import from_hub

    entry = PUBLISHED[name]
    from_hub(entry.source, entry.file, entry.sha256, entry.revision).read_bytes()  # Warms it.
    if "clip" in name:
        from_hub(entry.source, "tokenizer.json", entry.tokenizer_sha256, entry.revision)
    with worker("ours", name, folder) as first:  # No compiled program is cached yet.
        row = {"weights": name, **first.memory, "first_start_seconds": first.start_seconds}
    with worker("peer", name, folder) as peer, worker("ours", name, folder) as ours:
        row |= {"start_seconds": ours.start_seconds, "peer_start_seconds": peer.start_seconds}
        counts = {"images": IMAGES, "singles": IMAGES, "prompts": len(PROMPTS)}
        for job in counts if "clip" in name else ["images", "singles"]:
            turns = [(ours.seconds(job), peer.seconds(job)) for _ in range(1 + rounds)][1:]
            own, peers = (counts[job] / statistics.median(s) for s in zip(*turns, strict=True))
            row |= {f"{job}_per_second": own, f"peer_{job}_per_second": peers}
            row[f"{job}_speedup"] = own / peers
    return row


def write_photos(folder: Path) -> None:
    from PIL import Image

    for number in range(IMAGES):
        planes = [Image.effect_noise((50, 38), 60) for _ in "RGB"]
        Image.merge("RGB", planes).resize((500, 375)).save(folder / f"{number}.jpg")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=list(PEERS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--output", type=Path)
    parser.add_argument("--serve", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.serve:
        return serve(*arguments.serve)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        write_photos(Path(folder))
        for name in arguments.names:
            rows.append(compare(name, Path(folder), arguments.rounds))
            figures = (f"  {key}: {value:.2f}" for key, value in list(rows[-1].items())[1:])
            print(name, *figures, sep="\n", flush=True)
    if arguments.output:
        arguments.output.write_text(json.dumps(rows, indent=2))


if __name__ == "__main__":
    main()
