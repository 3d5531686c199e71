import jax
import numpy as np
import pytest
from PIL import Image

import zoo
from zoo.cli.main import main
from zoo.interpret.objectives import likeness

STEPS = 48


@pytest.fixture(scope="module")
def net(band_run):
    return zoo.load(band_run)


def test_a_grey_lenets_channels_go_beyond_the_best_image(net, tmp_path):
    best = zoo.extract(net, "conv2", pool="mean")["conv2"].max(axis=0)
    made = zoo.visualize(net, "conv2", steps=2 * STEPS, output=tmp_path / "sheet.png")
    assert made.images.shape == (8, 12, 12, 1)
    reached = net.activations(made.images, "conv2", "mean")["conv2"].diagonal()
    np.testing.assert_allclose(made.activations, reached, rtol=0.01, atol=1e-3)
    assert (reached > best)[best > 0].all()
    assert Image.open(tmp_path / "sheet.png").width > 3 * 112


def test_a_unit_that_is_silent_on_the_starting_noise_wakes(band_run):
    net = zoo.load(band_run)
    start = zoo.visualize(net, "pool1", 0, steps=1).images
    peak = net.activations(start, "conv1.pre", "max")["conv1.pre"][0, 0]
    layer = net.variables["params"]["conv1"]
    layer["bias"] -= peak + 0.6
    assert zoo.visualize(net, "pool1", 0, steps=1).activations[0] == 0
    for name in ("conv1", "pool1"):
        assert zoo.visualize(net, name, 0, steps=STEPS).activations[0] > 0.1


def test_the_command_writes_one_inhibited_neuron_bare(net, tmp_path, capsys):
    flags = "--layer=conv1 --units=2 --position=3,8 --minimize --steps=48 --set=jitter=0"
    path = tmp_path / "one.png"
    assert main(["visualize", f"--checkpoint={net.name}", f"--output={path}", *flags.split()]) == 0
    assert (Image.open(path).size, Image.open(path).mode) == ((12, 12), "L")
    value = net.activations(path, "conv1.pre")["conv1.pre"][0, 3, 8, 2]
    assert value < min(zoo.extract(net, "conv1.pre")["conv1.pre"][:, 3, 8, 2].min(), 0)
    assert float(capsys.readouterr().out.split()[-1]) == pytest.approx(value, rel=0.01)


def test_classes_are_found_by_name_and_variations_differ(net):
    def made(diversity):
        settings = {"diversity": diversity, "lower_layer": "conv1"}
        return zoo.visualize(net, classes="c,A", steps=STEPS, variations=2, set=settings)

    def alike(images):
        return jax.jit(likeness)(net.activations(images, "conv1")["conv1"].reshape(2, 2, -1, 4))

    plain, varied = made(0.0), made(3.0)
    assert plain.labels == ["c", "c", "a", "a"]
    assert net.predict(plain.images).argmax(axis=1).tolist() == [2, 2, 0, 0]
    assert (alike(varied.images) < alike(plain.images) - 0.1).all()


def test_facets_steer_a_direction_towards_their_themes(net, band_folder):
    facets = [band_folder / "a", band_folder / "c"]
    made = zoo.visualize(net, "fc1", direction=np.ones(24), facet=facets, steps=STEPS)
    assert made.labels == ["direction 0, a", "direction 0, c"]
    logits = net.activations(made.images, "logits")["logits"]
    a_over_c = logits[:, 0] - logits[:, 2]
    assert a_over_c[0] > a_over_c[1] + 1


def test_each_units_best_images_follow_its_optimised_one(net, tmp_path):
    found = zoo.extract(net, "conv2")
    made = zoo.visualize(net, "conv2", top=2, steps=1, output=tmp_path / "top.npz")
    means = found["conv2"].mean(axis=(1, 2))
    np.testing.assert_allclose(
        made.activations.reshape(8, 3)[:, 1:], np.sort(means, axis=0)[:-3:-1].T, 0.01, 1e-3
    )
    unit = means.std(axis=0).argmax()
    optimised, best = made.files[3 * unit : 3 * unit + 2]
    assert (optimised, best) == ("", found["files"][means[:, unit].argmax()])
    assert np.array_equal(made.images[3 * unit + 1, ..., 0], Image.open(best))
    assert np.load(tmp_path / "top.npz")["files"].tolist() == made.files
    assert "/c/" in zoo.visualize(net, classes="c", top=1, steps=0).files[0]
    least = zoo.visualize(net, "conv1", 2, position=(3, 8), minimize=True, top=1, steps=0)
    values = zoo.extract(net, "conv1.pre")["conv1.pre"][:, 3, 8, 2]
    assert least.activations == pytest.approx([values.min()], abs=1e-3)


def test_filters_are_the_first_layers_weights(net, tmp_path):
    path = tmp_path / "filters.npz"
    flags = [f"--checkpoint={net.name}", f"--output={path}", "--filters", "--units=3,1"]
    assert main(["visualize", *flags]) == 0
    kernel = np.asarray(net.variables["params"]["conv1"]["kernel"])[..., 3]
    with np.load(path) as saved:
        assert saved["labels"].tolist() == ["filter 3", "filter 1"]
        shown = saved["images"][0, ::9, ::9] / 127.5 - 1
        np.testing.assert_allclose(shown, kernel / np.abs(kernel).max(), atol=0.005)
        assert saved["activations"][0] == pytest.approx(np.linalg.norm(kernel))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "`layer` of: conv1, pool1"),
        ({"layer": "layer4"}, "Choose from: conv1, pool1"),
        ({"layer": "conv2", "units": "0-8"}, "no unit 0-8 in conv2, whose units are 0 to 7"),
        ({"layer": "conv2", "units": -1}, "0 to 7"),
        ({"layer": "conv2", "units": "first"}, "'first' is not a unit"),
        ({"layer": "conv2", "units": 1.5}, "1.5 is not a unit"),
        ({"layer": "conv1", "position": "12,0"}, "from 0,0 to 11,11"),
        ({"layer": "fc1", "position": (1, 1)}, "no places"),
        ({"layer": "fc1", "direction": np.ones(5)}, r"24 numbers.*\(5,\)"),
        ({"layer": "fc1", "direction": np.zeros(24)}, "not all zeros"),
        ({"layer": "fc1", "direction": "none.npy"}, r"none\.npy"),
        ({"layer": "conv1", "facet": "."}, "none before it"),
        (
            {"layer": "conv2", "set": ["lower_layer=fc1", "variations=2"]},
            "Choose from: conv1, pool1.",
        ),
        ({"layer": "conv2", "steps": 0}, "steps = 0"),
        ({"layer": "conv2", "output": "x.gif"}, r"\.png"),
        ({"layer": "conv2", "text": "a"}, "stand alone"),
        ({"layer": "conv2", "filters": True}, "only `units`"),
        ({"layer": "conv2", "top": -1}, "from 0 to 64"),
        ({"layer": "conv2", "dataset": "digits"}, "`top` or `facet`"),
        ({"text": "a band"}, "reads no text"),
        ({"classes": "a,z"}, "Unknown class 'z'"),
    ],
)
def test_mistakes(net, options, message):
    with pytest.raises(zoo.ZooError, match=message):
        zoo.visualize(net, **options)
