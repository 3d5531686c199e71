import shutil

import jax
import numpy as np
import pytest

import zoo
from tests.support import TINY_DUAL, bands, same_bits, write_folder
from zoo.api.network import Network
from zoo.checkpoints.run_folder import RunFolder
from zoo.data.sources import open_dataset
from zoo.evaluation.harness import Harness

NAMES = ["top", "middle", "bottom"]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Three distinct short captions for 60 images, and one caption that is far too long."""
    folder = write_folder(tmp_path_factory.mktemp("captions"), NAMES, each=20)
    rows = [f"{p.relative_to(folder)},a {p.parent.name} band" for p in sorted(folder.glob("*/*"))]
    long = f"top/0.png,{'a top band ' * 30}"
    (folder / "captions.csv").write_text("\n".join(["image,caption", *rows, long]))
    return folder / "captions.csv"


@pytest.fixture(scope="module")
def net(table, tmp_path_factory):
    options = {"steps": 80, "batch_size": 16, "learning_rate": 0.01, "set": TINY_DUAL}
    return zoo.train("dual_encoder", table, workdir=tmp_path_factory.mktemp("dual"), **options)


def test_a_table_of_few_distinct_captions_is_learnt(net):
    result = zoo.evaluate(net)
    assert (result["task"], result["split"], result["examples"]) == ("retrieval", "val", 8)
    assert result["image_to_text_recall@1"] == result["text_to_image_recall@1"] == 1
    assert zoo.evaluate(net, split="all")["truncated_captions"] == 1
    first = RunFolder(net.name).read_metrics()[0]
    assert first["logit_scale"] == pytest.approx(1 / 0.07)


def test_class_names_make_a_classifier(net):
    images, labels = bands(12, seed=3)
    assert (net.predict(images, NAMES, "a {} band").argmax(axis=1) == labels).all()
    result = zoo.evaluate(
        net, (images, np.array(NAMES)[labels]), templates=["a {} band", "{} band"]
    )
    assert (result["task"], result["accuracy"]) == ("zero_shot", 1)
    with pytest.raises(zoo.ZooError, match=r'classes=\["cat", "dog"\]'):
        net.predict(images)
    with pytest.raises(zoo.ZooError, match="has top more than once"):
        net.predict(images, [*NAMES, "top"])


def test_wordnet_ids_are_prompted_as_their_names(net):
    images, ids = bands(3)[0], ["n07749582", "n07745940", "n00000001_top"]
    expected = net.predict(images, ["lemon", "strawberry", "top"])
    np.testing.assert_array_equal(net.predict(images, ids), expected)
    with pytest.raises(zoo.ZooError, match="n00000001 are WordNet ids from outside"):
        net.predict(images, ["top", "n00000001"])


def test_a_folder_that_is_one_class_is_not_scored(net, tmp_path):
    with pytest.raises(zoo.ZooError, match="all of the class 'images'"):
        zoo.evaluate(net, write_folder(tmp_path, ["images"], seed=5))


def test_an_image_is_a_query_and_search_needs_no_cache(net, table, monkeypatch):
    monkeypatch.setenv("ZOO_CACHE_DIR", str(table / "cache"))
    query = str(table.parent / "middle" / "1.png")
    assert zoo.search(net, table.parent, query)[0] == {"file": query, "score": pytest.approx(1)}
    with pytest.raises(zoo.ZooError, match=r"no file or folder 'absent\.jpg'"):
        zoo.search(net, table.parent, "absent.jpg")


def test_a_text_embeds_the_same_alone_and_beside_a_longer_one(net):
    both = net.encode_text(["a top band " * 3, "a band"])
    np.testing.assert_allclose(both[1], net.encode_text("a band")[0], atol=1e-3)
    whole = net.module.apply(net.variables, net.tokenize(["a band"]), method="encode_text")
    np.testing.assert_allclose(both[1], whole[0], atol=1e-3)
    np.testing.assert_allclose(np.linalg.norm(both, axis=1), 1, atol=1e-5)


def test_search_embeds_only_new_files(net, table, tmp_path, monkeypatch):
    folder = shutil.copytree(table.parent, tmp_path / "photos")
    first = zoo.search(net, folder, "a middle band", top_k=20)
    assert all("/middle/" in match["file"] for match in first)
    counts, encode = [], Network.encode_image
    monkeypatch.setattr(Network, "encode_image", lambda n, x: counts.append(len(x)) or encode(n, x))
    assert zoo.search(net, folder, "a middle band", top_k=20) == first
    shutil.copy(folder / "top" / "0.png", first[0]["file"])
    assert first[0]["file"] not in [m["file"] for m in zoo.search(net, folder, "a middle band", 19)]
    assert counts == [1]


def test_a_frozen_image_tower_stays_and_the_text_learns(net, table, tmp_path):
    tuned = zoo.train(dataset=table, init_from=net.name, freeze="image", steps=3, workdir=tmp_path)
    old, new = net.variables["params"], tuned.variables["params"]
    assert same_bits(old["image"], new["image"])
    assert not same_bits(old["text"], new["text"])
    assert tuned.description.tokenizer == net.description.tokenizer


def test_labels_train_through_templates_with_the_sigmoid_loss(tmp_path):
    settings = TINY_DUAL | {"loss.contrastive": "sigmoid", "text.templates": ["{}", "band {}"]}
    options = {"steps": 150, "batch_size": 16, "learning_rate": 0.01, "set": settings}
    net = zoo.train("dual_encoder", bands(64), workdir=tmp_path, **options)
    assert zoo.evaluate(net, bands(30, seed=1))["accuracy"] == 1
    assert net.predict(bands(3)[0]).argmax(axis=1).tolist() == [0, 1, 2]
    assert -10 != net.variables["params"]["logit_bias"] < -5


def test_a_batch_in_parts_takes_the_same_step(table, tmp_path):
    def moved(parts):
        # Plain gradient descent, since Adam would hide a wrong scale.
        settings = TINY_DUAL | {"batch_parts": parts, "optimizer.name": "sgd"}
        workdir = tmp_path / str(parts)
        options = {"steps": 1, "batch_size": 8, "learning_rate": 0.1, "set": settings}
        with jax.default_matmul_precision("highest"):
            after = zoo.train("dual_encoder", table, workdir=workdir, **options).variables
        return jax.tree.map(np.subtract, after, zoo.load(f"{workdir}@0").variables)

    whole = moved(1)
    assert abs(whole["params"]["logit_scale"]) > 1e-3
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5), whole, moved(4))


def test_a_classifier_refuses_captions(table, tmp_path):
    with pytest.raises(zoo.ZooError, match="dual_encoder"):
        zoo.train("lenet", table, workdir=tmp_path)


def test_another_column_is_scored_on_the_same_held_out_images(net, table, tmp_path):
    folder = shutil.copytree(table.parent, tmp_path / "shop")
    lines = table.read_text().splitlines()
    kinds = ["kind", *(line.partition("/")[0] for line in lines[1:])]
    (folder / "all.csv").write_text("\n".join(map(",".join, zip(lines, kinds, strict=True))))
    options = {"steps": 80, "batch_size": 16, "learning_rate": 0.01, "set": TINY_DUAL}
    tuned = zoo.train("dual_encoder", folder / "all.csv", workdir=tmp_path / "run", **options)
    asked = {"task": "zero_shot", "set": {"data.label_column": "kind"}}
    zoo.evaluate(tuned, predictions=tmp_path / "p.csv", **asked)
    scored = [line.partition(",")[0] for line in (tmp_path / "p.csv").read_text().splitlines()[1:]]
    assert scored == open_dataset(folder / "all.csv").splits["val"].names


def test_prompts_are_encoded_again_only_when_they_or_the_weights_change(net, monkeypatch):
    net, images, calls = zoo.load(net.name), bands(3)[0], []
    encode = Harness.encode_texts
    monkeypatch.setattr(Harness, "encode_texts", lambda *each: calls.append(1) or encode(*each))
    first = net.predict(images, NAMES)
    np.testing.assert_array_equal(net.predict(images, NAMES), first)
    assert len(calls) == 1
    np.testing.assert_allclose(net.predict(images, NAMES[::-1]), first[:, ::-1], atol=1e-5)
    net.variables = jax.tree.map(lambda x: x / 2, net.variables)
    net.predict(images, NAMES[::-1])
    assert len(calls) == 3
