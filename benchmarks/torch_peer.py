"""PyTorch, tuned, on the zoo's architectures.

As a script it is the whole MNIST job: `python torch_peer.py MNIST_FOLDER RUN/config.toml MODE`.
"""

import gzip
import itertools
import math
import sys
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from cases import ARCHITECTURES, Case
from torch import nn
from torch.nn import functional

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
CLIP_NAMES = {"clip_rn50": "RN50-quickgelu", "clip_vit_b32": "ViT-B-32-quickgelu"}
CAPTION_TOKENS, VOCABULARY = 10, 600  # No more than the zoo's random captions need.

torch.manual_seed(0)
torch.backends.cudnn.benchmark = True
torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = True  # As in JAX.


def small(side: int, channels: int, hidden: Sequence[int], widths: Sequence[int] = ()) -> nn.Module:
    """An MLP with no `widths`, LeNet with two, and the small AlexNet with five."""
    layers: list[nn.Module] = []
    for index, width in enumerate(widths):
        size, padding = (5, 0 if index else 2) if len(widths) == 2 else (3, 1)
        layers += [nn.Conv2d(channels, width, size, padding=padding), nn.ReLU(inplace=True)]
        side, channels = side + 2 * padding - size + 1, width
        if index in (0, 1, 4):
            layers.append(nn.MaxPool2d(2))
            side //= 2
    layers.append(nn.Flatten())
    inputs = side * side * channels
    for width in hidden:
        layers += [nn.Linear(inputs, width), nn.ReLU(inplace=True)]
        inputs = width
    return nn.Sequential(*layers, nn.Linear(inputs, 10))


class DualEncoder(nn.Module):
    """Gives the logits of every image with every caption."""

    def __init__(self, case: Case) -> None:
        super().__init__()
        sizes = case.architecture
        width, outputs = sizes["text_width"], sizes["embedding_size"]
        widths = (case.channels, *sizes["tower_options"]["widths"])
        self.image = nn.Sequential()
        for pair in itertools.pairwise(widths):
            self.image.extend([nn.Conv2d(*pair, 3, padding=1), nn.ReLU(True), nn.MaxPool2d(2)])
        side = case.image_size // 2 ** (len(widths) - 1)
        self.image.extend([nn.Flatten(), nn.Linear(side * side * widths[-1], outputs)])
        self.tokens, self.bag = nn.Embedding(VOCABULARY, width), nn.Embedding(VOCABULARY, width)
        self.positions = nn.Parameter(0.01 * torch.randn(CAPTION_TOKENS, width))
        block = nn.TransformerEncoderLayer(
            width, sizes["text_heads"], 4 * width, 0.0, "gelu", batch_first=True, norm_first=True
        )
        self.text = nn.TransformerEncoder(block, sizes["text_layers"], enable_nested_tensor=False)
        self.read_norm, self.bag_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.head = nn.Linear(width, outputs, bias=False)
        self.scale = nn.Parameter(torch.tensor(math.log(1 / 0.07)))
        self.register_buffer("mask", nn.Transformer.generate_square_subsequent_mask(CAPTION_TOKENS))
        self.register_buffer("ids", torch.randint(VOCABULARY, (case.batch_size, CAPTION_TOKENS)))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        words = self.tokens(self.ids) + self.positions
        read = self.read_norm(self.text(words, self.mask, is_causal=True)[:, -1])
        bag = self.bag_norm(self.bag(self.ids).sum(1))
        texts = functional.normalize(self.head(bag + 0.1 * read))
        return self.scale.exp() * functional.normalize(self.image(images)) @ texts.T


def build(case: Case) -> nn.Module:
    if case.model in ARCHITECTURES:
        return small(case.image_size, case.channels, **case.architecture)
    if case.model == "dual_encoder":
        return DualEncoder(case)
    if case.model in CLIP_NAMES:
        import open_clip

        model = open_clip.create_model(CLIP_NAMES[case.model])
        model.forward = model.encode_image
        return model
    import torchvision

    return torchvision.models.get_model(case.model)


def layout(mode: str) -> torch.memory_format:
    return torch.contiguous_format if mode == "eager" else torch.channels_last


def prepare(case: Case, precision: str, mode: str) -> Callable[[int], Any]:
    """Returns a function that takes so many bare steps, on one fixed batch."""
    model = build(case).to(DEVICE, memory_format=layout(mode)).train(case.mode == "train")
    shape = (case.batch_size, case.channels, case.image_size, case.image_size)
    images = torch.randn(shape, device=DEVICE).to(memory_format=layout(mode))
    rows = torch.arange(case.batch_size, device=DEVICE)
    labels = rows % 10
    optimizer = torch.optim.AdamW(model.parameters(), 1e-3, fused=True)

    def forward(images: torch.Tensor) -> torch.Tensor:
        with torch.autocast(DEVICE, torch.bfloat16, enabled=precision == "bfloat16"):
            logits = model(images)
            if case.mode == "infer":
                return logits
            if case.model == "dual_encoder":
                return sum(functional.cross_entropy(x, rows) for x in (logits, logits.T)) / 2
            return functional.cross_entropy(logits, labels)

    call = torch.compile(forward, mode="reduce-overhead") if mode == "compile" else forward

    def run(steps: int) -> None:
        for _ in range(steps):
            if case.mode == "train":
                optimizer.zero_grad()
                call(images).backward()
                optimizer.step()
            else:
                with torch.inference_mode():
                    call(images)
                wait()  # The zoo's inference also waits for each call.
        wait()

    return run


def wait() -> None:
    if DEVICE == "cuda":
        torch.cuda.synchronize()


def mnist_job(folder: Path, recipe: dict[str, Any], mode: str) -> float:
    """Trains LeNet by a resolved recipe of the zoo, and returns the test accuracy."""
    settings, batch_size = recipe["optimizer"], recipe["batch_size"]
    if (settings["name"], settings["schedule"]) != ("adamw", "cosine") or any(
        recipe["augment"].values()
    ):
        sys.exit("The peer follows only recipes with AdamW, a cosine schedule and no augmentation.")

    def read(name: str, offset: int) -> torch.Tensor:
        raw = gzip.decompress((folder / f"{name}-ubyte.gz").read_bytes())
        return torch.from_numpy(np.frombuffer(raw, np.uint8, offset=offset).copy()).to(DEVICE)

    def split(name: str) -> tuple[torch.Tensor, torch.Tensor]:
        images = read(f"{name}-images-idx3", 16).view(-1, 1, 28, 28)
        return (images / 255 - 0.1307) / 0.3081, read(f"{name}-labels-idx1", 8).long()

    (images, labels), (test_images, test_labels) = split("train"), split("t10k")
    sizes = {k: recipe.get("architecture", {}).get(k, x) for k, x in ARCHITECTURES["lenet"].items()}
    model = small(28, 1, **sizes).to(DEVICE, memory_format=layout(mode))
    per_epoch = len(images) // batch_size
    steps = recipe.get("steps") or round(recipe["epochs"] * per_epoch)
    optimizer = torch.optim.AdamW(
        model.parameters(), weight_decay=settings["weight_decay"], fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, settings["learning_rate"], steps, pct_start=settings["warmup"]
    )
    smoothing = recipe["loss"]["label_smoothing"]
    for step in range(steps):
        if step % per_epoch == 0:
            order = torch.randperm(len(images), device=DEVICE).split(batch_size)
        rows = order[step % per_epoch]
        logits = model(images[rows].to(memory_format=layout(mode)))
        optimizer.zero_grad()
        functional.cross_entropy(logits, labels[rows], label_smoothing=smoothing).backward()
        optimizer.step()
        schedule.step()
    with torch.inference_mode():
        guesses = torch.cat([model(part).argmax(1) for part in test_images.split(500)])
    return (guesses == test_labels).float().mean().item()


if __name__ == "__main__":
    recipe = tomllib.loads(Path(sys.argv[2]).read_text(encoding="utf-8"))
    print(f"{mnist_job(Path(sys.argv[1]), recipe, sys.argv[3]):.2%}")
