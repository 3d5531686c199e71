"""Pairs images with texts, from a caption table or from class names and templates."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from zoo.data.dataset import Examples
from zoo.data.templates import prompts_for
from zoo.data.tokenizer import Tokenizer
from zoo.errors import ZooError, get_logger

log = get_logger(__name__)


def tokenize(tokenizer: Tokenizer, texts: Sequence[str]) -> tuple[np.ndarray, int]:
    """Token ids, and how many texts were cut short, which is also logged."""
    tokens, truncated = tokenizer.encode(texts)
    if truncated:
        log.warning("%d of %d texts were truncated to %d tokens.", truncated, *tokens.shape)
    return tokens, truncated


@dataclasses.dataclass(frozen=True)
class Captions:
    """Example i may be paired with `texts[first[i] : first[i] + count[i]]`."""

    texts: list[str]
    first: np.ndarray
    count: np.ndarray
    labelled: bool  # The texts are prompts, and the examples of a class share theirs.

    @classmethod
    def of(
        cls, examples: Examples, classes: Sequence[str] | None, templates: Sequence[str]
    ) -> "Captions":
        if examples.captions is not None:
            count = np.array([len(own) for own in examples.captions], np.int32)
            texts = [text for own in examples.captions for text in own]
            return cls(texts, np.cumsum(count, dtype=np.int32) - count, count, labelled=False)
        if examples.labels is None or classes is None:
            raise ZooError("These images have neither captions nor labels.")
        texts = [text for own in prompts_for(classes, templates) for text in own]
        count = np.full(len(examples), len(templates), np.int32)
        return cls(texts, examples.labels * count, count, labelled=True)

    def distinct_tokens(self, tokenizer: Tokenizer) -> tuple[np.ndarray, np.ndarray, int]:
        """The distinct token rows without common padding, each text's row, and the number cut.

        Texts that differ only in what the tokenizer ignores are one caption to the model.
        """
        tokens, truncated = tokenize(tokenizer, self.texts)
        longest = tokens.argmax(axis=1).max() + 1
        distinct, rows = np.unique(tokens[:, :longest], axis=0, return_inverse=True)
        return distinct, rows.ravel().astype(np.int32), truncated
