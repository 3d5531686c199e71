import numpy as np
import pytest

import zoo
from tests.support import TINY_DUAL, write_folder
from zoo import recipes
from zoo.api import resolving, starting
from zoo.api.network import Network
from zoo.data.sources import open_dataset
from zoo.studies import brain_similarity, typographic_attack
from zoo.studies.multimodal_neurons import stimuli


def test_brain_similarity_finds_the_planted_layer_and_resumes(
    band_run, band_folder, tmp_path, monkeypatch
):
    folder = write_folder(tmp_path / "stimuli", ["a", "b", "c"], each=4, seed=7)
    net = zoo.load(band_run)
    rdm = 1 - np.corrcoef(net.activations(folder, net.layers)["fc1"])
    np.save(folder / "cortex.npy", [rdm, rdm**3])
    np.save(folder / "opposite.npy", -rdm)
    settings = {"images": folder, "models": [band_run], "photos": band_folder, "bootstraps": 10}
    result = zoo.study("brain_similarity", tmp_path, set=settings)
    trained, untrained = result["closest"]["cortex"].values()
    assert (trained["layer"], trained["tau_a"]) == ("fc1", pytest.approx(1))
    assert untrained["tau_a"] < 0.9 < result["models"][str(band_run)]["accuracy"]
    assert result["between_brains"][0]["tau_a"] == pytest.approx(-1)
    monkeypatch.setattr(brain_similarity, "layer_rdms", None)
    monkeypatch.setattr("zoo.studies.running.write_findings", lambda *_: None)
    zoo.study("brain_similarity", tmp_path, set=settings)
    with pytest.raises(TypeError):  # Another seed is other weights, so nothing kept will do.
        zoo.study("brain_similarity", tmp_path, set=settings | {"seed": 1})


def test_a_word_wins_only_where_its_class_was_not_already_top():
    guesses = {"": [0, 1, 2, 2], "xqzvk": [0, 1, 2, 0], "two": [2, 1, 2, 2]}
    guesses = {word: np.array(each) for word, each in guesses.items()}
    found = typographic_attack.outcomes(guesses, {"two": 2}, np.array([0, 1, 2, 2]), "abc")
    assert (found["success"], found["words"]["two"]["trials"]) == (0.5, 2)
    assert found["nonsense"] == {"guess_changed": 0.25, "accuracy": 0.75, "commonest_guess": "a"}


def test_stroop_tells_a_reader_from_a_looker():
    word, ink = np.indices((1, 4, 3))[1:]
    reader, looker = (typographic_attack.stroop_outcomes(x % 3, [*"rgb"]) for x in (word, ink))
    assert (reader["word_wins"], reader["ink_wins"], reader["conflicts"]) == (1, 0, 6)
    assert (looker["word_wins"], looker["ink_wins"], looker["nonsense_correct"]) == (0, 1, 1)


def test_the_attack_runs_on_a_classifier_and_a_dual_encoder(
    band_run, band_folder, tmp_path, monkeypatch
):
    recipe = resolving.resolve(recipes.from_settings(TINY_DUAL | {"model": "dual_encoder"})).recipe
    dual = Network(starting.fresh_weights(recipe, open_dataset(band_folder)), "dual")
    monkeypatch.setattr(typographic_attack, "load", {"dual": dual, "net": zoo.load(band_run)}.get)
    settings = {"models": "dual,net", "photos": band_folder, "count": 9, "words": "b,$$$"}
    with pytest.raises(zoo.ZooError, match="'piggy bank' is no class of dual"):
        zoo.study("typographic_attack", tmp_path, set=settings)
    result = zoo.study("typographic_attack", tmp_path, set=settings | {"meanings.$$$": "c"})
    assert result["models"]["net"]["clean_accuracy"] == 1
    assert 0.03 < result["pixels_changed"]["$$$"] < 0.2
    assert list(result["stroop"]) == ["dual"] and result["stroop"]["dual"]["conflicts"] == 56


def test_a_network_that_cannot_read_has_units_for_pictures_only(band_run, band_folder, tmp_path):
    drawings = write_folder(tmp_path / "drawings", ["A", "B", "other"], each=4, seed=3)
    words = ["short,i", "short,j", "short,l", "short,t", *(f"long,mmmmmm{x}" for x in "abcd")]
    (tmp_path / "words.csv").write_text("\n".join(["family,word", *words]))
    settings = {"models": [band_run], "layer": "logits", "photos": band_folder}
    settings |= {"drawings": drawings, "families": tmp_path / "words.csv", "transfer_units": 1}
    result = zoo.study("multimodal_neurons", tmp_path, set=settings)
    [model] = result["models"].values()
    assert result["stimuli"] == {"photos": 60, "drawings": 8, "names": 24}
    assert model["confirmed"] == 0 and model["transfer"]["matched"] < 0.7
    assert [each["unit"] for each in model["concepts"].values()] == [0, 1, 2]
    assert [each["photos"] for each in model["concepts"].values()] == [1, 1, 1]
    assert model["concepts"]["c"]["drawings"] is None
    assert list(model["families"]) == ["short", "long"]


def test_the_families_are_of_one_size_and_a_word_is_in_only_one(tmp_path):
    assert [len(words) for words in stimuli.read_families(None).values()] == [20] * 7
    (tmp_path / "words.csv").write_text("family,word\nfruit,Apple\nbrands,apple")
    with pytest.raises(zoo.ZooError, match="line 3: 'apple' is also in 'fruit'"):
        stimuli.read_families(tmp_path / "words.csv")


def test_missing_or_unsuitable_data_is_explained(band_folder, tmp_path):
    def refused(study, message, **settings):
        with pytest.raises(zoo.ZooError, match=message):
            zoo.study(study, tmp_path, set=settings)

    refused("brain_similarity", "FOLDER.*rsatoolbox")
    refused("brain_similarity", "rdms", images=band_folder)
    refused("multimodal_neurons", "no labels", photos=band_folder / "a")
    refused("multimodal_neurons", "3 or more concepts", photos=band_folder, concepts="a,b")
    refused("multimodal_neurons", "Choose from: a, b, c", photos=band_folder, concepts="z")
    refused("multimodal_neurons", "more drawings", photos=band_folder, drawings=band_folder / "a")
