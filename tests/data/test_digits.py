"""A model of MNIST reads a digit as a person draws or scans it."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

import zoo
from zoo.data.loading import load_all
from zoo.data.sources import open_dataset

RING = [(50 + 30 * np.sin(t), 50 - 45 * np.cos(t)) for t in np.linspace(0, 6.4, 20)]
STROKES = {
    0: [RING],
    1: [[(52, 5), (48, 95)]],
    2: [[(22, 25), (35, 8), (62, 6), (75, 25), (65, 50), (20, 92), (82, 92)]],
    3: [[(25, 12), (60, 5), (73, 24), (45, 47), (76, 64), (66, 90), (22, 90)]],
    4: [[(30, 5), (18, 58), (85, 56)], [(66, 10), (62, 97)]],
    5: [[(78, 7), (32, 8), (27, 45), (60, 42), (76, 65), (60, 92), (22, 88)]],
    6: [[(65, 4), (35, 35), (26, 72), (45, 95), (72, 80), (66, 54), (30, 64)]],
    7: [[(18, 8), (80, 8), (42, 96)]],
    8: [[(50, 47), (28, 25), (50, 4), (72, 24), (26, 73), (50, 96), (74, 73), (50, 47)]],
    9: [[(70, 15), (45, 5), (26, 28), (45, 48), (70, 30), (71, 14), (64, 96)]],
}


def page_with(digit, rng):
    """Off centre, of any size and pen, on paper that is tinted, grainy and unevenly lit."""
    width, height = rng.integers(80, 700, 2)
    size = min(width, height) * rng.uniform(0.3, 0.8)
    corner = rng.uniform(2, [width - size - 2, height - size - 2])
    ink = Image.new("L", (width, height))
    for stroke in STROKES[digit]:
        points = [tuple(corner + np.array(point) * size / 100) for point in stroke]
        ImageDraw.Draw(ink).line(points, 255, max(round(size * rng.uniform(0.02, 0.1)), 1), "curve")
    cover = np.asarray(ink.filter(ImageFilter.GaussianBlur(0.6)))[..., None] / 255
    paper = rng.uniform(215, 255, 3) * np.linspace(rng.uniform(0.7, 1), 1, width)[:, None]
    pixels = paper * (1 - 0.8 * cover) + rng.normal(0, 3, (height, width, 1))
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


@pytest.fixture(scope="module")
def readme_model(tmp_path_factory):
    return zoo.train(model="lenet", dataset="digits", workdir=tmp_path_factory.mktemp("lenet"))


@pytest.mark.parametrize("ending", ["png", "jpg"])
def test_dark_ink_on_paper_is_read(ending, readme_model, tmp_path):
    rng = np.random.default_rng(len(ending) + ord(ending[0]))
    for digit in STROKES:
        page_with(digit, rng).save(tmp_path / f"{digit}.{ending}")
    assert (readme_model.predict(tmp_path).argmax(axis=1) == np.arange(10)).sum() >= 8


@pytest.mark.parametrize("clutter", ["ruled", "box", "desk"])
def test_lines_and_edges_around_a_digit_are_ignored(clutter, readme_model):
    pages = [Image.new("L", (300, 260), 235) for _ in STROKES]
    for page, strokes in zip(pages, STROKES.values(), strict=True):
        pen = ImageDraw.Draw(page)
        for top in range(15, 260, 45) if clutter == "ruled" else ():
            pen.line([(0, top), (300, top + 1)], 130, 2)
        if clutter != "ruled":
            box, width = ((70, 40, 250, 220), 3) if clutter == "box" else ((0, 0, 299, 259), 25)
            pen.rectangle(box, outline=60, width=width)
        for stroke in strokes:
            pen.line([(x + 120, y + 80) for x, y in stroke], 40, 6, "curve")
    assert (readme_model.predict(pages).argmax(axis=1) == np.arange(10)).sum() >= 8


def test_inverted_mnist_is_read_as_arrays(readme_model):
    test = open_dataset("digits").select("test").spread(100)
    inverted = 255 - load_all(test, readme_model.description.preprocessing)
    assert (readme_model.predict(inverted).argmax(axis=1) == test.labels).mean() > 0.9


def test_mnists_own_images_and_images_without_a_digit_are_left_alone(readme_model):
    reading = readme_model.description.preprocessing
    plain = reading.model_copy(update={"digit": False})
    digits = load_all(open_dataset("digits").select("all"), plain)
    texture = np.random.default_rng(0).integers(0, 256, (2, 50, 50), np.uint8)
    for images in (
        digits,
        np.roll(digits, 5, axis=2),
        texture,
        np.full((1, 40, 40), 255, np.uint8),
    ):
        examples = readme_model.examples(images)
        np.testing.assert_array_equal(load_all(examples, reading), load_all(examples, plain))
