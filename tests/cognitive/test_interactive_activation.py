import jax
import numpy as np
import pytest

from benchmarks import words_numpy
from tests.cognitive.slopes import slope_and_difference
from zoo.cognitive import interactive_activation as ia
from zoo.cognitive import settling
from zoo.data import fonts, lexicons
from zoo.errors import ZooError

SMALL = lexicons.Written(
    ("cat", "cot", "car", "dog"), np.float32([0, -1, -0.5, -0.2]), fonts.load()
)


@pytest.fixture(scope="module")
def original(reference_data):
    folder = reference_data / "reference/data"
    lexicon = lexicons.written(folder / "ia_words.csv", folder / "ia_font.csv")
    return lexicon, ia.network(lexicon), folder


def letter(name):
    return ord(name) - ord("a")


@pytest.mark.data
def test_an_obscured_letter_follows_the_reference_at_every_cycle(original):
    lexicon, network, folder = original
    history = jax.device_get(ia.run(network, lexicon.font.display("WOR*"), exposure=40))
    words = [lexicon.words.index(word) for word in ("work", "word", "weak", "wear")]
    ours = np.hstack([history.words[:, words], history.letters[:, 3, list(map(letter, "krd"))]])
    reference = np.loadtxt(folder / "ia_reference_work.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(ours, reference[:, 1:], atol=1e-5)
    np.testing.assert_allclose(ours[40, [0, 4]], [0.7477, 0.7936], atol=6e-5)


@pytest.mark.data
@pytest.mark.parametrize(
    ("text", "changes", "expected"),
    # In the second, the right half of the bar is seen to be absent, which rules R out.
    [("wor[rk]", {}, (0.7470, 0.7965)), ("wor*", {2: -1, 3: 0}, (0.7615, 0.7961))],
)
def test_other_readings_of_the_obscured_letter(original, text, changes, expected):
    lexicon, network, _ = original
    display = lexicon.font.display(text)
    display[3, list(changes)] = list(changes.values())
    letters, words = jax.device_get(ia.run(network, display, exposure=40))
    ends = words[40, lexicon.words.index("work")], letters[40, 3, letter("k")]
    np.testing.assert_allclose(ends, expected, atol=6e-5)


@pytest.mark.data
@pytest.mark.parametrize(
    ("text", "position", "foil", "activation", "accuracy", "without_feedback"),
    [
        ("read", 1, "o", 0.7666, 0.8060, 0.6753),
        ("_e__", 1, "o", 0.5853, 0.7452, 0.6753),
        ("cave", 1, "o", 0.7705, 0.8157, 0.6760),
        ("mave", 1, "o", 0.7468, 0.8007, 0.6760),
        ("xaqj", 1, "o", 0.4479, 0.6760, 0.6760),
        ("work", 3, "d", 0.7310, 0.7907, 0.6867),
        ("owrk", 3, "d", 0.5923, 0.7343, 0.6867),
    ],
)
def test_choices_under_a_mask(
    original, text, position, foil, activation, accuracy, without_feedback
):
    lexicon, network, _ = original
    display, right = lexicon.font.display(text), letter(text[position])
    for feedback, expected in (0.0, without_feedback), (0.3, accuracy):
        history = ia.run(network, display, ia.Parameters(word_to_letter=feedback), exposure=15)
        curve = np.asarray(
            ia.two_choice(ia.responses(history).letters, position, right, letter(foil))
        )
        assert (curve.argmax(), curve.max()) == (15, pytest.approx(expected, abs=6e-5))
    assert np.asarray(history.letters)[15, position, right] == pytest.approx(activation, abs=6e-5)


@pytest.mark.data
def test_the_most_frequent_neighbour_of_a_pseudoword_wins(original):
    lexicon, network, _ = original
    words = np.asarray(ia.run(network, lexicon.font.display("mave"), exposure=40).words)[40]
    ends = [words[lexicon.words.index(word)] for word in ("have", "made", "make", "gave", "save")]
    np.testing.assert_allclose(ends, [0.377, 0.186, 0.130, 0.046, -0.032], atol=6e-4)


def test_a_batch_in_uneven_parts_matches_a_dense_implementation(monkeypatch):
    monkeypatch.setattr(settling, "_UNITS_AT_ONCE", 4 * len(SMALL.words))
    texts = [["cat", "dog", "cog"], ["_a_", "ca[rp]", "xxx"], ["car", "##t", "cot"]]
    displays = np.array([[SMALL.font.display(text) for text in row] for row in texts])
    watch = np.arange(18).reshape(3, 3, 2) % 4
    ours = ia.run(ia.network(SMALL), displays, watch=watch, history=False).words
    spellings = np.array([list(map(letter, word)) for word in SMALL.words])
    dense = words_numpy.read(SMALL.font.shapes, spellings, SMALL.scores, displays.reshape(9, 3, -1))
    np.testing.assert_allclose(
        ours, np.take_along_axis(dense.reshape(3, 3, 4), watch, 2), atol=1e-5
    )


def test_gradients_under_vmap_match_differences():
    network, display = ia.network(SMALL), SMALL.font.display("cat")

    def seen(feedback):
        parameters = ia.Parameters(word_to_letter=feedback, letter_inhibition=0.05)
        return ia.run(network, display, parameters, cycles=10, history=False).letters[1, 0]

    slope, difference = slope_and_difference(seen, 0.3, 0.01)
    assert slope > 0.1
    assert slope == pytest.approx(difference, rel=0.01)


def test_a_dim_display_loses_segments_but_invents_none():
    display = SMALL.font.display("cat" * 20)
    dim = np.asarray(ia.dimmed(jax.random.key(0), display, 0.3))
    assert ((dim == display) | (dim == 0)).all()
    assert (dim != 0).mean() == pytest.approx(0.3, abs=0.05)


def test_a_display_of_the_wrong_length_is_refused():
    with pytest.raises(ZooError, match="fill a short display with blanks"):
        ia.run(ia.network(SMALL), SMALL.font.display("ca"))
