"""The real weights, from image files and strings, against what timm and open_clip compute."""

import csv
import json

import jax
import numpy as np
import pytest

import zoo

pytestmark = [pytest.mark.weights, pytest.mark.data]

CLASSIFIERS = ["resnet18.imagenet", "resnet50.imagenet", "vgg16.imagenet"]
CLIPS = ["clip_rn50.openai", "clip_vit_b32.openai"]
PHOTOS = 4


@pytest.fixture(autouse=True)
def full_precision():
    with jax.default_matmul_precision("highest"):
        yield


@pytest.fixture(scope="module")
def outputs(reference_data):
    return dict(np.load(reference_data / "reference/outputs/pretrained.npz"))


@pytest.fixture(scope="module")
def scores(reference_data):
    return json.loads((reference_data / "reference/outputs/pretrained.json").read_text())


@pytest.fixture(scope="module")
def photos(reference_data):
    return reference_data / "data/imagenet-nips2017"


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_logits_equal_timms(name, outputs, photos):
    files = [photos / "images" / file for file in outputs["files"][:PHOTOS]]
    logits = zoo.load(name).activations(files, ["logits"])["logits"]
    np.testing.assert_allclose(logits, outputs[f"{name}/logits"][:PHOTOS], rtol=0, atol=2e-3)


@pytest.mark.parametrize("name", CLIPS)
def test_tokens_and_embeddings_equal_open_clips(name, outputs, photos):
    net, texts = zoo.load(name), outputs["texts"].tolist()
    images = net.encode_image([photos / "images" / file for file in outputs["files"][:PHOTOS]])
    np.testing.assert_array_equal(net.tokenize(texts), outputs["tokens"])
    np.testing.assert_allclose(net.encode_text(texts), outputs[f"{name}/text"], rtol=0, atol=2e-4)
    np.testing.assert_allclose(images, outputs[f"{name}/image"][:PHOTOS], rtol=0, atol=2e-4)


def test_resnet18_names_as_many_photos_as_in_timm(scores, photos):
    with (photos / "labels.csv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table))
    net = zoo.load("resnet18.imagenet")
    guesses = net.predict([photos / row["file"] for row in rows]).argmax(1)
    correct = sum(net.classes[i] == row["class_name"] for i, row in zip(guesses, rows, strict=True))
    assert abs(correct - scores["resnet18.imagenet"]["photos_correct_of_200"]) <= 1


def test_vit_b32_classifies_as_many_cifar10_images_as_in_open_clip(scores, prepared_data):
    name = "clip_vit_b32.openai"
    result = zoo.evaluate(zoo.load(name), "cifar10", limit=200, templates=scores[name]["template"])
    assert abs(round(200 * result["accuracy"]) - scores[name]["cifar10_correct_of_first_200"]) <= 1
