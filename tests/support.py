"""Small data, a user's own model and process helpers, shared by the tests."""

import os
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
from flax import linen as nn
from PIL import Image

import zoo

ROOT = Path(__file__).parent.parent
TINY_LENET = {"architecture.widths": [4, 8], "architecture.hidden": [24]}
TINY_DUAL = {
    "architecture.tower": "mlp",
    "architecture.tower_options": {"hidden": [16]},
    "architecture.embedding_size": 16,
    "architecture.text_width": 16,
    "architecture.text_layers": 1,
    "architecture.text_heads": 1,
    "architecture.context_length": 16,
    "augment": {"shift": 0, "flip": False, "zoom": 0.0, "rotate": 0.0, "cutout": 0},
}


@zoo.register_model("stock_net")
class StockNet(nn.Module):
    """A user's module, of Flax's own layers, with no taps."""

    num_classes: int

    @nn.compact
    def __call__(self, x, train=False):
        x = nn.Conv(4, (3, 3), use_bias=False, name="conv")(x)
        x = nn.relu(nn.BatchNorm(use_running_average=not train, momentum=0.5, name="norm")(x))
        x = nn.Dropout(0.1, deterministic=not train)(x.mean(axis=2).reshape(len(x), -1))
        return nn.Dense(self.num_classes, name="head")(x)


def bands(count, classes=3, seed=0, size=12):
    """Noisy grey images; an image's label is the height of its bright band."""
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % classes
    images = rng.integers(0, 120, (count, size, size), dtype=np.uint8)
    images[np.arange(size) * classes // size == labels[:, None]] += 120
    return images, labels


def write_folder(root, names, each=8, seed=0, keep=None):
    """Class folders of `bands`. `keep` leaves some of the classes out."""
    for row, (image, label) in enumerate(zip(*bands(each * len(names), len(names), seed))):  # noqa: B905
        if keep is None or names[label] in keep:
            (root / names[label]).mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(root / names[label] / f"{row}.png")
    return root


def noise(count, seed=0):
    """Random pixels in two classes, on which any honest score is near 50%."""
    images = np.random.default_rng(seed).integers(0, 256, (count, 8, 8), dtype=np.uint8)
    return images, np.arange(count) % 2


def write_noise(root, count, seed=0):
    for row, (image, label) in enumerate(zip(*noise(count, seed), strict=True)):
        (root / "ab"[label]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(root / "ab"[label] / f"{seed}-{row}.png")
    return root


def write_table(path, **columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


def memorize(dataset, workdir, **options):
    """A network that learns every one of a few hundred examples by heart."""
    settings = {"architecture.hidden": [128], "checkpoints.initial": False, "evaluations": 1}
    options["set"] = settings | options.get("set", {})
    usual = {"steps": 150, "batch_size": 32, "learning_rate": 0.01}
    return zoo.train("mlp", dataset, workdir=workdir, **usual | options)


def same_bits(first, second):
    equal = jax.tree.map(np.array_equal, jax.device_get(first), jax.device_get(second))
    return all(jax.tree.leaves(equal))


def contents(folder):
    return {path: path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()}


def start(*arguments, devices=1, **options):
    """Starts Python on the CPU, where results repeat to the bit."""
    variables = {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(devices)}
    path = os.pathsep.join([str(ROOT), *filter(None, [os.environ.get("PYTHONPATH")])])
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        env=os.environ | variables | {"PYTHONPATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def finish(process, status=0):
    try:
        output, errors = process.communicate(timeout=240)
    finally:
        process.kill()
    assert process.returncode == status, errors
    return output, errors
