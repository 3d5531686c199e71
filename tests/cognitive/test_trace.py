import json

import jax
import numpy as np
import pytest

from benchmarks import words_numpy
from tests.cognitive.slopes import slope_and_difference
from zoo.cognitive import trace
from zoo.data import lexicons, phonemes


def lexicon_of(*words):
    return lexicons.Spoken(words, tuple(map(tuple, words)), np.ones(len(words)), phonemes.load())


def hear(lexicon, word, feedback=0.03):
    speech = trace.speech(lexicon.inventory, [word])[0]
    parameters = trace.Parameters(word_to_phoneme=feedback)
    return jax.device_get(trace.run(trace.network(lexicon), speech, parameters))


@pytest.fixture(scope="module")
def slex(reference_data):
    folder = reference_data / "reference/data"
    return lexicons.spoken(folder / "trace_slex.csv", folder / "trace_features.csv")


@pytest.mark.data
def test_all_three_layers_follow_the_reference(slex, reference_data):
    reference = json.loads((reference_data / "reference/data/trace_reference.json").read_text())
    order = [slex.inventory.places[symbol] for symbol in reference["phoneme_order"]]
    assert list(slex.words) == reference["word_order"]
    speech = trace.speech(slex.inventory, ["^br^pt"]).reshape(63, 99)
    np.testing.assert_allclose(speech, reference["runs"][0]["input_layer"], atol=1e-6)
    final_t = []
    for run in reference["runs"]:
        history = hear(slex, "^br^pt", run["word_to_phoneme"])
        layers = {
            "feature_layer": history.features.reshape(91, 63, 99),
            "phoneme_layer": history.phonemes[:, order],
            "word_layer": history.words,
        }
        for name, layer in layers.items():
            for cycle, expected in run.get(name, {}).items():
                np.testing.assert_allclose(layer[int(cycle)], expected, atol=1e-5)
        for word, expected in run["word_at_slice_4_by_cycle"].items():
            ours = history.words[:, slex.words.index(word), trace.ONSET]
            np.testing.assert_allclose(ours, expected, atol=1e-5)
        final_t.append(history.phonemes[60, slex.inventory.places["t"], 14])
    np.testing.assert_allclose(final_t, [0.5843, 0.5203], atol=6e-5)


LOCK = {
    "lak": [0.0538, 0.2329, 0.4245, 0.5189, 0.5551],
    "lat": [0.0538, 0.1779, 0.1388, 0.0313, -0.0419],
    "rak": [0.0215, 0.0561, 0.0361, -0.0216, -0.0636],
    "bist": [-0.0165, -0.0877, -0.1631, -0.1961, -0.2062],
}
BEAKER = {
    "bik^r": [0.0435, 0.1427, 0.3619, 0.5656, 0.6355],
    "bit^l": [0.0435, 0.1115, 0.1192, -0.0195, -0.1416],
    "spik^r": [-0.0113, -0.0604, -0.0844, -0.1180, -0.1591],
    "kar^S": [-0.0187, -0.0819, -0.1454, -0.2021, -0.2235],
}


@pytest.mark.data
@pytest.mark.parametrize(
    ("table", "rhyme_slice", "peaks", "cycles"),
    [(LOCK, 4, [0.314, 0.199], [36, 39]), (BEAKER, 2, [0.265, 0.085], [40, 48])],
    ids=["lock", "beaker"],
)
def test_cohort_and_rhyme_competitors(slex, table, rhyme_slice, peaks, cycles):
    for word in table:
        slex = slex.including(word, tuple(word))
    units = [slex.words.index(word) for word in table]
    curves = hear(slex, next(iter(table))).words[:, units, [4, 4, rhyme_slice, 4]].T
    np.testing.assert_allclose(curves[:, 20:61:10], list(table.values()), atol=6e-5)
    leads = curves[1:3] - curves[3]
    np.testing.assert_allclose(leads.max(axis=1), peaks, atol=6e-4)
    assert leads.argmax(axis=1).tolist() == cycles
    if table is BEAKER:
        assert np.flatnonzero(leads[1] > leads[0] + 1e-6)[0] == 66


def test_long_english_input_matches_a_dense_implementation():
    lexicon = lexicon_of("kAt", "hAt", "^", "kAt^lcg", "IntRnAS^n^lIzeS^n")
    speech = trace.speech(lexicon.inventory, lexicon.words)
    assert speech.shape[-1] > 99
    ours = np.asarray(trace.run(trace.network(lexicon), speech, cycles=130, history=False).words)
    dense = words_numpy.listen(lexicon.inventory.features, lexicon.indices(), speech, 130)
    np.testing.assert_allclose(ours, dense, atol=1e-4)
    assert ours[:, :, trace.ONSET].argmax(axis=1).tolist() == [0, 1, 2, 3, 4]


def test_gradients_under_vmap_match_differences():
    lexicon = lexicon_of("at", "ak")
    network, speech = trace.network(lexicon), trace.speech(lexicon.inventory, ["at"])[0, ..., :30]

    def heard(weight):
        parameters = trace.Parameters(phoneme_to_word=weight)
        return trace.run(network, speech, parameters, cycles=30, history=False).words[0, 4]

    slope, difference = slope_and_difference(heard, 0.05, 0.001)
    assert slope > 1
    assert slope == pytest.approx(difference, rel=0.01)


def test_looks_grow_with_the_best_word():
    looks = jax.jit(trace.fixations)(np.float32([[-0.01, -0.01], [0.2, 0.2], [0.4, 0.3]]))
    favoured = 1 / (1 + np.exp(-0.7))
    np.testing.assert_allclose(looks, [[0, 0], [0.25, 0.25], [favoured, 1 - favoured]], atol=1e-6)
