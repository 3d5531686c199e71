"""CLIP's byte-pair tokenizer (Radford et al., 2021), with OpenAI's merges or with learnt ones.

A list of merges fixes every id: 256 bytes, the same bytes at the end of a word, one token a
merge, the start token and, last of all, the end token. So any text can be encoded.
"""

import dataclasses
import functools
import heapq
import html
import itertools
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import regex

from zoo.errors import ZooError

START, END, END_OF_WORD = "<start_of_text>", "<end_of_text>", "</w>"
_WORD = regex.compile(
    rf"{START}|{END}|'s|'t|'re|'ve|'m|'ll|'d|\p{{L}}+|\p{{N}}|[^\s\p{{L}}\p{{N}}]+",
    regex.IGNORECASE,
)

# Each byte is spelt as one visible character: itself if it is one, else one from U+0100 up.
_VISIBLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_INVISIBLE = sorted(set(range(256)) - set(_VISIBLE))
_SPELLING = {byte: chr(byte) for byte in _VISIBLE}
_SPELLING |= {byte: chr(256 + place) for place, byte in enumerate(_INVISIBLE)}
_ALPHABET = [symbol + end for end in ("", END_OF_WORD) for symbol in _SPELLING.values()]
SMALLEST_VOCABULARY = len(_ALPHABET) + 2

Pair = tuple[str, str]


@dataclasses.dataclass(frozen=True)
class Tokenizer:
    """Maps texts to rows of ids: the start token, the text, the end token, then zeros.

    Id 0 is also a real token ("!"), so a row ends at its largest id, not at its first zero.
    """

    merges: tuple[str, ...] = dataclasses.field(repr=False)  # "left right", earliest first.
    context_length: int

    def __post_init__(self) -> None:
        if self.context_length < 3:
            raise ZooError(
                f"A context length of {self.context_length} leaves no room between the start "
                "and end tokens. Use 3 or more."
            )

    @classmethod
    def train(cls, texts: Iterable[str], vocabulary: int, context_length: int) -> Self:
        """Learns at most `vocabulary` tokens. The order of the texts makes no difference."""
        if vocabulary < SMALLEST_VOCABULARY:
            raise ZooError(
                f"A vocabulary of {vocabulary} cannot hold every byte. "
                f"Use {SMALLEST_VOCABULARY} or more."
            )
        words = Counter(
            word
            for text in texts
            for word in itertools.islice(_words(text), context_length)
            if word not in (START, END)
        )
        merges = itertools.islice(_learn_merges(words), vocabulary - SMALLEST_VOCABULARY)
        return cls(tuple(map(" ".join, merges)), context_length)

    @classmethod
    def from_file(cls, path: Path, context_length: int) -> Self:
        """Takes the merges of a CLIP `tokenizer.json`, which holds them as strings or as pairs."""
        merges = json.loads(path.read_bytes())["model"]["merges"]
        spelt = (merge if isinstance(merge, str) else " ".join(merge) for merge in merges)
        return cls(tuple(spelt), context_length)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        return cls(tuple(stored["merges"]), stored["context_length"])

    def to_dict(self) -> dict[str, Any]:
        return {"merges": list(self.merges), "context_length": self.context_length}

    @property
    def size(self) -> int:
        return SMALLEST_VOCABULARY + len(self.merges)

    def encode(self, texts: Sequence[str]) -> tuple[np.ndarray, int]:
        """Returns int32 ids [texts, context_length], and how many texts had to be cut short."""
        room = self.context_length - 2
        # A word is at least one token, so one word beyond the room proves that a text is cut.
        spaced = [" ".join(itertools.islice(_words(text), room + 1)) for text in texts]
        ids = np.zeros((len(spaced), self.context_length), np.int32)
        truncated = 0
        for row, encoding in zip(ids, self._merger.encode_batch(spaced), strict=True):
            tokens = encoding.ids
            truncated += len(tokens) > room
            kept = [self.size - 2, *tokens[:room], self.size - 1]
            row[: len(kept)] = kept
        return ids, truncated

    @functools.cached_property
    def _merger(self) -> Any:
        """Applies the merges to words that `_words` has spelt and spaces divide."""
        import tokenizers

        tokens = [*_ALPHABET, *(merge.replace(" ", "") for merge in self.merges), START, END]
        vocabulary = {token: index for index, token in enumerate(tokens)}
        pairs = [merge.partition(" ")[::2] for merge in self.merges]
        model = tokenizers.models.BPE(vocabulary, pairs, end_of_word_suffix=END_OF_WORD)
        merger = tokenizers.Tokenizer(model)
        merger.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
        merger.add_special_tokens([START, END])
        return merger.compile() if hasattr(merger, "compile") else merger  # From version 1.0.


def _words(text: str) -> Iterator[str]:
    """Cleans and splits a text as open_clip does, and spells each word byte by byte."""
    if "&" in text or not (text.isascii() and text.isprintable()):  # Else there is nothing to fix.
        import ftfy

        text = html.unescape(html.unescape(ftfy.fix_text(text)))
    for word in _WORD.finditer(" ".join(text.split()).lower()):
        yield word[0].encode().decode("latin-1").translate(_SPELLING)


def _learn_merges(words: Counter[str]) -> Iterator[Pair]:
    """Joins the commonest pair of neighbours, again and again; ties go in alphabetical order.

    The tokenizers library has no trainer from version 1.0 on.
    """
    pieces = {word: [*word[:-1], word[-1] + END_OF_WORD] for word in words}
    counts: Counter[Pair] = Counter()
    holders: defaultdict[Pair, set[str]] = defaultdict(set)
    changed: set[Pair] = set()

    def tally(word: str, sign: int) -> None:
        for pair in itertools.pairwise(pieces[word]):
            counts[pair] += sign * words[word]
            holders[pair].add(word)
            changed.add(pair)

    for word in words:
        tally(word, +1)
    queue: list[tuple[int, Pair]] = []
    while changed or queue:
        for pair in changed:
            heapq.heappush(queue, (-counts[pair], pair))
        changed.clear()
        negated_count, best = heapq.heappop(queue)
        if negated_count == 0 or -negated_count != counts[best]:  # Gone, or an outdated entry.
            continue
        yield best
        for word in holders.pop(best):
            tally(word, -1)
            pieces[word] = _joined(pieces[word], best)
            tally(word, +1)


def _joined(pieces: list[str], pair: Pair) -> list[str]:
    result: list[str] = []
    for piece in pieces:
        if result and (result[-1], piece) == pair:
            result[-1] += piece
        else:
            result.append(piece)
    return result
