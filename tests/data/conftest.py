import numpy as np
import pytest
from PIL import Image

from zoo.data.preprocessing import Preprocessing


@pytest.fixture
def plain():
    """Makes the preprocessing for a shape, with no normalisation."""

    def make(*shape, **options):
        options.setdefault("scale", 255.0 if len(shape) == 3 else 1.0)
        width = shape[-1]
        return Preprocessing(shape=shape, mean=(0.0,) * width, std=(1.0,) * width, **options)

    return make


@pytest.fixture
def write_images(tmp_path):
    """Writes a different noisy picture under each name, and returns the folder."""
    generator = np.random.default_rng(0)

    def write(*names, size=(8, 8), mode="RGB", folder=tmp_path / "set"):
        for name in names:
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            noise = generator.integers(0, 256, (size[1], size[0], 3), np.uint8)
            kind = "JPEG" if path.suffix == ".jpg" else "PNG"
            Image.fromarray(noise).convert(mode).save(path, kind)
        return folder

    return write


@pytest.fixture
def decoded(monkeypatch):
    """The list of files opened for decoding so far."""
    from zoo.data.images import store as images

    opened, original = [], images.open_image
    monkeypatch.setattr(images, "open_image", lambda item: opened.append(item) or original(item))
    return opened
