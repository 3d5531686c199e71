"""A new head on resnet18.imagenet, against logistic regression on timm's features.

    python benchmarks/new_head.py

Both learn from a folder of 100 CIFAR-10 images a class, and are scored on 100 test images a
class. The regression's penalty is chosen by cross-validation on the training images.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

import zoo
from zoo.checkpoints.run_folder import RunFolder
from zoo.data.preprocessing import Preprocessing
from zoo.data.sources import open_dataset

EACH = 100


def write_folder(root: Path) -> None:
    data = open_dataset("cifar10")
    as_stored = Preprocessing(shape=(32, 32, 3), mean=(0.0,), std=(1.0,))
    for split, examples in data.splits.items():
        for label, name in enumerate(data.classes):
            (root / split / name).mkdir(parents=True)
            rows = np.flatnonzero(examples.labels == label)[:EACH]
            for row, pixels in zip(rows, examples.read(rows, as_stored), strict=True):
                Image.fromarray(pixels).save(root / split / name / f"{row}.png")


def regression_accuracy(root: Path) -> float:
    import timm
    import torch
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV
    from torchvision.datasets import ImageFolder

    model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    model.to(memory_format=torch.channels_last)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))

    @torch.inference_mode()
    def features(split: str) -> tuple[np.ndarray, list[int]]:
        folder = ImageFolder(root / split, transform)
        batches = torch.utils.data.DataLoader(folder, 25)
        return torch.cat([model(images) for images, _ in batches]).numpy(), folder.targets

    search = GridSearchCV(LogisticRegression(max_iter=2000), {"C": [0.1, 1, 10, 100]})
    return search.fit(*features("train")).score(*features("test"))


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as name:
        data, run = Path(name, "data"), Path(name, "run")
        write_folder(data)
        started = time.perf_counter()
        zoo.train(dataset=data, init_from="resnet18.imagenet", freeze="stem,layer*", workdir=run)
        seconds = time.perf_counter() - started
        accuracy = RunFolder(run).read_metrics()[-1]["test_accuracy"]
        print(f"zoo: {accuracy:.1%} in {seconds:.0f} s", flush=True)
        print(f"logistic regression on timm's features: {regression_accuracy(data):.1%}")


if __name__ == "__main__":
    main()
