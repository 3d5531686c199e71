import itertools

import jax
import numpy as np
import pytest

from zoo.cognitive import cohort, nam
from zoo.data import phonemes

ENGLISH = phonemes.load()
NAMES = ["kAt", "kAp", "kAst", "kAt^l", "bAt", "kat", "At", "kar", "kard"]
WORDS = ENGLISH.indices(NAMES)


def row(name):
    return WORDS[NAMES.index(name)]


def test_a_cohort_shrinks_and_never_holds_a_rhyme():
    members = np.asarray(jax.jit(cohort.members)(WORDS, row("kAt")))
    assert members.sum(axis=1).tolist() == [9, 7, 4, 2, 1, 1, 1]
    shares = jax.jit(cohort.probabilities)(WORDS, row("kAt"), np.arange(1.0, 10))
    np.testing.assert_allclose(shares[2], [0.1, 0.2, 0.3, 0.4, 0, 0, 0, 0, 0], atol=1e-6)


def test_a_word_that_starts_another_is_unique_only_at_the_silence():
    heard = ENGLISH.indices(["kar", "kard", "bAt", "zip", "kAt^lz"])
    points = jax.jit(jax.vmap(cohort.uniqueness_point, (None, 0)))(WORDS, heard)
    assert points.tolist() == [4, 4, 1, -1, 4]


def test_neighbours_are_exactly_the_strings_one_edit_away():
    strings = ["".join(x) for n in range(1, 5) for x in itertools.product("at", repeat=n)]
    rows = ENGLISH.indices(strings)
    found = np.asarray(jax.jit(jax.vmap(nam.neighbours, (None, 0)))(rows, rows))
    for heard, flags in zip(strings, found, strict=True):
        edits = {
            heard[:at] + new + heard[at + cut :]
            for at, new, cut in itertools.product(range(5), ("", "a", "t"), (0, 1))
        }
        assert set(itertools.compress(strings, flags)) == edits & set(strings) - {heard}


def test_the_choice_rule_and_its_gradient():
    weights = np.float32([2, 1, 1, 50, 4, 0, 0, 50, 50])
    choice = jax.value_and_grad(lambda weights: nam.probabilities(WORDS, row("kAt"), weights)[0])
    value, slopes = jax.jit(choice)(weights)
    assert value == pytest.approx(0.25)
    np.testing.assert_allclose(slopes[:5], np.array([6, -2, -2, 0, -2]) / 64, atol=1e-6)
