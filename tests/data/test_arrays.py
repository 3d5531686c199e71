import numpy as np
import pandas as pd
import pytest

from zoo.config import DataConfig
from zoo.data.fitting import choose_preprocessing
from zoo.data.loading import load_all
from zoo.data.sources import open_dataset
from zoo.errors import ZooError

IMAGES = np.random.default_rng(0).integers(0, 256, (6, 5, 7, 3), np.uint8)
LABELS = np.array([10, 2, 2, 10, -1, -1])


def whole(images, labels=LABELS):
    return open_dataset((images, labels)).select("all")


@pytest.mark.parametrize("trained_on", [IMAGES, IMAGES / 255], ids=["bytes", "floats"])
@pytest.mark.parametrize(
    "given",
    [IMAGES, IMAGES / 255, IMAGES * 1.0, IMAGES.tolist(), IMAGES.transpose(0, 3, 1, 2)],
    ids=["bytes", "unit floats", "floats to 255", "lists", "channels first"],
)
def test_the_model_sees_the_same_values_in_any_units(trained_on, given):
    chosen = choose_preprocessing(whole(trained_on), DataConfig(), 64)
    seen = chosen.normalize(load_all(whole(given), chosen))
    expected = (IMAGES - IMAGES.mean(axis=(0, 1, 2))) / IMAGES.std(axis=(0, 1, 2))
    np.testing.assert_allclose(seen, expected, atol=1e-4)


@pytest.mark.parametrize("floats", [IMAGES / 64 - 2, IMAGES / 200], ids=["scores", "over one"])
def test_floats_that_are_not_pixels_do_not_mix_with_pixels(floats):
    of_pixels = choose_preprocessing(whole(IMAGES), DataConfig(), 64)
    with pytest.raises(ZooError, match="floats from 0 to 1"):
        load_all(whole(floats), of_pixels)
    of_floats = choose_preprocessing(whole(floats), DataConfig(), 64)
    np.testing.assert_array_equal(load_all(whole(floats), of_floats), np.float32(floats))
    with pytest.raises(ZooError, match="training data's units"):
        load_all(whole(IMAGES), of_floats)


def test_a_dark_batch_is_in_the_units_of_its_set(plain):
    images = np.float32(IMAGES)
    images[0] = 1
    assert whole(images).read([0], plain(5, 7, 3)).max() == 1


def test_grey_needs_no_channel_axis_and_alpha_is_white(plain):
    np.testing.assert_array_equal(load_all(whole(IMAGES[..., 0]), plain(5, 7, 1)), IMAGES[..., :1])
    rgba = np.concatenate([IMAGES, np.full_like(IMAGES[..., :1], 255)], axis=-1)
    rgba[0, ..., 3] = 0
    shown = load_all(whole(rgba), plain(5, 7, 3))
    assert (shown[0] == 255).all() and (shown[1:] == IMAGES[1:]).all()


def test_rows_and_images_do_not_mix(plain):
    with pytest.raises(ZooError, match=r"rows of 105 numbers.*images of 5x7x3"):
        load_all(whole(IMAGES.reshape(6, -1)), plain(5, 7, 3))
    with pytest.raises(ZooError, match=r"are images.*rows of 4 numbers"):
        load_all(whole(IMAGES), plain(4))


@pytest.mark.parametrize(
    "labels", [LABELS, LABELS * 1.0, LABELS[:, None], LABELS.astype(str), LABELS.astype(bytes)]
)
def test_labels_may_be_numbers_or_text(labels):
    dataset = open_dataset((IMAGES, labels))
    assert dataset.classes == ("-1", "2", "10")
    assert dataset.select("all").labels.tolist() == [2, 1, 1, 2, 0, 0]


def test_one_hot_labels_are_understood():
    assert whole(IMAGES, np.eye(3)[[2, 1, 1, 2, 0, 0]]).labels.tolist() == [2, 1, 1, 2, 0, 0]


@pytest.mark.parametrize(
    ("pair", "message"),
    [
        ((IMAGES, LABELS[:5]), "one label each"),
        ((IMAGES, np.ones((6, 3))), "Multi-label and regression targets are not supported"),
        ((IMAGES, ["a", None, "a", "b", "b", "b"]), "label 1 is None"),
        ((IMAGES, ["a", float("nan"), "a", "b", "b", "b"]), "label 1 is nan"),
        (([[0, 1], [np.nan, 1]], [0, 1]), "example 1 holds NaN"),
        (([IMAGES[0], IMAGES[1, :3]], [0, 1]), "one shape"),
        ((IMAGES[:0], []), "not empty"),
        ((IMAGES, LABELS, LABELS), "not as 3 items"),
    ],
)
def test_bad_arrays_are_refused(pair, message):
    with pytest.raises(ZooError, match=message):
        open_dataset(pair)


def test_npz_splits_share_their_classes(tmp_path):
    path = tmp_path / "set.npz"
    np.savez(path, X_train=IMAGES, y_train=LABELS, x_test=IMAGES[:2], y_test=[10, 11])
    dataset = open_dataset(path)
    assert dataset.classes == ("-1", "2", "10", "11") and list(dataset.splits) == ["train", "test"]
    assert dataset.select("test").labels.tolist() == [2, 3]


def test_bad_npz_files_are_named(tmp_path):
    np.savez(tmp_path / "objects.npz", x_train=IMAGES, y_train=LABELS.astype(object))
    np.savez(tmp_path / "unnamed.npz", IMAGES, LABELS)
    np.savez(tmp_path / "half.npz", x_train=IMAGES)
    (tmp_path / "cut.npz").write_bytes((tmp_path / "half.npz").read_bytes()[:200])
    causes = {"objects": "never loaded", "unnamed": "arr_0", "half": "y_train", "cut": "zip"}
    for name, cause in causes.items():
        with pytest.raises(ZooError, match=f"{name}.npz.*{cause}"):
            open_dataset(tmp_path / f"{name}.npz")


def test_a_data_frames_labels_and_index_are_no_features():
    rows = np.arange(200)
    frame = pd.DataFrame({"a": np.sin(rows), "ill": rows // 4 % 2, "patient_id": rows // 4})
    frame = frame.set_index("patient_id")
    train, val = open_dataset((frame, frame.ill)).splits.values()
    assert train.store.columns == ("a",) and not set(train.rows // 4) & set(val.rows // 4)
    one_hot = pd.get_dummies(frame.ill.map({0: "well", 1: "sick"}))
    assert open_dataset((frame[["a"]], one_hot)).classes == ("sick", "well")
    with pytest.raises(ZooError, match="same rows in different orders"):
        open_dataset((frame[::-1], frame.ill))
