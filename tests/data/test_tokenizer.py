import gzip
import itertools
import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from zoo.data.tokenizer import SMALLEST_VOCABULARY, Tokenizer
from zoo.errors import ZooError

CAPTIONS = ["a red apple", "a green apple", "red, red roses!", "the greenest grass", "Café 🙂"]


@pytest.fixture(scope="module")
def tokenizer():
    return Tokenizer.train(CAPTIONS, 600, context_length=8)


def lengths(ids):
    return (ids.argmax(1) - 1).tolist()


def merges_by_recounting(words):
    pieces = [[*word[:-1], word[-1] + "</w>"] for word in words]
    while counts := Counter(pair for word in pieces for pair in itertools.pairwise(word)):
        best = min(counts, key=lambda pair: (-counts[pair], pair))
        yield " ".join(best)
        for word in pieces:
            for place in range(len(word)):
                if tuple(word[place : place + 2]) == best:
                    word[place : place + 2] = ["".join(best)]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.text("abc", min_size=1, max_size=9), max_size=12))
def test_training_equals_recounting_after_every_merge(words):
    assert list(Tokenizer.train(words, 1000, 8).merges) == list(merges_by_recounting(words))


def test_training_ignores_the_order_of_texts_and_stops_at_the_vocabulary(tokenizer):
    assert Tokenizer.train(CAPTIONS[::-1], 600, 8) == tokenizer
    small = Tokenizer.train(CAPTIONS, SMALLEST_VOCABULARY + 3, 8)
    assert (small.size, small.merges) == (SMALLEST_VOCABULARY + 3, tokenizer.merges[:3])


def test_known_words_are_one_token_and_unseen_text_is_spelt_out(tokenizer):
    ids, truncated = tokenizer.encode(["A  RED apple", "zq", "qz", "東", ""])
    assert ids.dtype == np.int32
    assert (lengths(ids), truncated) == ([3, 2, 2, 3, 0], 0)
    assert len(np.unique(ids, axis=0)) == 5
    assert set(ids[:, 0]) == {tokenizer.size - 2}
    assert set(ids.max(1)) == {tokenizer.size - 1}
    assert not ids[4, 2:].any()


def test_long_texts_keep_the_end_token_and_are_counted(tokenizer):
    texts = ["red " * 5, "red " * 6, "red " * 7, "red " * 10_000, "z" * 10_000]
    ids, truncated = tokenizer.encode(texts)
    assert (lengths(ids), truncated) == ([5, 6, 6, 6, 6], 3)
    assert set(ids.max(1)) == {tokenizer.size - 1}


def test_no_texts_give_no_rows(tokenizer):
    assert tokenizer.encode([])[0].shape == (0, 8)


def test_it_survives_json(tokenizer):
    assert Tokenizer.from_dict(json.loads(json.dumps(tokenizer.to_dict()))) == tokenizer


@pytest.mark.parametrize("merges", [["r e", "re d</w>"], [["r", "e"], ["re", "d</w>"]]])
def test_a_file_may_hold_merges_as_strings_or_pairs(tmp_path, merges):
    path = tmp_path / "tokenizer.json"
    path.write_text(json.dumps({"model": {"merges": merges}}))
    assert Tokenizer.from_file(path, 4).encode(["red"])[0].tolist() == [[514, 513, 515, 0]]


@pytest.mark.parametrize(
    ("vocabulary", "context_length", "message"), [(100, 8, "514 or more"), (600, 2, "3 or more")]
)
def test_impossible_sizes_are_refused(vocabulary, context_length, message):
    with pytest.raises(ZooError, match=message):
        Tokenizer.train(CAPTIONS, vocabulary, context_length)


@pytest.fixture(scope="module")
def ours_and_open_clips():
    peer = pytest.importorskip("open_clip.tokenizer")
    with gzip.open(peer.default_bpe()) as file:
        merges = file.read().decode().split("\n")[1:48895]
    return Tokenizer(tuple(merges), 77), peer.SimpleTokenizer()


AWKWARD = [
    *["\u201cit\u2019s\u201d", "'LL", "'\u017f", "&amp;amp;", "&#x1F642;", "&lt;b&gt;", "<b>", "&"],
    *["naïve", "e\u0301", "cafÃ©", "İ", "ΟΔΟΣ", "ß", "\ufb01", "\uff21", "東京", "½²", "3.14"],
    *["👩🏽\u200d🚀", "🇫🇷", "\u0345", "\ud83d", "\ud83d\ude42", "\x00", "\x1c", "\x1b[31m", "\x85"],
    *["<end_of_text>", "<START_OF_TEXT>", "<|endoftext|>", "</w>", "!", "word " * 40],
    *[" ", "\t", "\r\n", "\xa0", "\u2028", "\ufeff"],
]
TEXTS = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=8), max_size=8).map("".join)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(TEXTS)
@example(" ".join(AWKWARD[:20]))
@example("antidisestablishmentarianism " * 13)
def test_ids_equal_open_clips(ours_and_open_clips, text):
    ours, theirs = ours_and_open_clips
    np.testing.assert_array_equal(ours.encode([text])[0], theirs([text]).numpy())
