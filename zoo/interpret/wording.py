"""The words of a unit: texts that its activity speaks for, and written words that excite it."""

import functools
import os
import re
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from zoo import layers
from zoo.data.dataset import Examples
from zoo.data.lettering import drawn
from zoo.data.tokenizer import END_OF_WORD, Tokenizer
from zoo.errors import ZooError
from zoo.evaluation.harness import Harness
from zoo.files import PathLike, input_path
from zoo.interpret.activations import shape_of
from zoo.interpret.units import one_hot
from zoo.models.calling import Caller, Variables, recording
from zoo.progress import progress_bar

BEAM, BEST_WORDS, LONGEST_PHRASE = 4, 24, 4
TEXTS_AT_ONCE = 512

Words = PathLike | Sequence[str]


def vocabulary(tokenizer: Tokenizer, count: int) -> list[str]:
    """The commonest tokens that end a word and have three letters or more."""
    tokens = (merge.replace(" ", "") for merge in tokenizer.merges)
    words = (re.fullmatch(f"([a-z]{{3,}}){END_OF_WORD}", token) for token in tokens)
    return list(dict.fromkeys(word[1] for word in words if word))[:count]


def read_words(words: Words) -> list[str]:
    """Takes a list, a text with commas, or a file with a word or phrase a line."""
    if isinstance(words, str) and "," in words:
        words = words.split(",")
    elif isinstance(words, str | os.PathLike):
        path = input_path(words)
        try:
            words = path.read_text(encoding="utf-8-sig").splitlines()
        except (OSError, UnicodeError) as error:
            raise ZooError(
                f"Cannot read {words} as a UTF-8 file with one entry a line ({error}). Give such "
                "a file, or two or more entries with commas between them."
            ) from None
    if not (distinct := list(dict.fromkeys(filter(None, map(str.strip, words))))):
        raise ZooError("The list of words is empty.")
    return distinct


def embedding_direction(harness: Harness, examples: Examples, layer: str, unit: int) -> np.ndarray:
    """Where the image embedding moves as a unit rises everywhere, at unit length.

    Goh et al. (2021) treat the logit as x_image' A x_text. This is the unit's row of A, with A
    the mean derivative over `examples`, which every layer of every tower has.
    """
    chosen = one_hot([unit], shape_of(harness, layer)[-1])[0]
    fixed = (harness.runner.caller, layer, "logits" in harness.layers)
    program = functools.partial(_slopes, *fixed, harness.variables, chosen)
    direction = np.concatenate(list(harness.runner.map(program, examples))).mean(axis=0)
    return direction / (np.linalg.norm(direction) or 1)


@functools.partial(layers.jit, static_argnums=(0, 1, 2))
def _slopes(
    caller: Caller,
    layer: str,
    has_logits: bool,
    variables: Variables,
    chosen: jax.Array,
    inputs: jax.Array,
) -> jax.Array:
    def embed(rise: jax.Array) -> jax.Array:
        # Before its scaling to unit length, which would hide a move along the embedding.
        tap, seen = recording(["logits"], {layer: lambda x: x + rise})
        outputs = caller.images(variables, inputs, tap)
        return seen["logits"] if has_logits else outputs

    return jax.jvp(embed, (jnp.zeros_like(chosen),), (chosen,))[1]


def embedded(harness: Harness, texts: Sequence[str]) -> np.ndarray:
    parts = []
    with progress_bar(len(texts), "Reading", " texts") as bar:
        for start in range(0, len(texts), TEXTS_AT_ONCE):
            parts.append(harness.encode_texts(texts[start : start + TEXTS_AT_ONCE]))
            bar.update(len(parts[-1]))
    return np.concatenate(parts)


def text_scores(
    direction: np.ndarray, texts: Sequence[str], embeddings: np.ndarray
) -> dict[str, float]:
    """Each text's cosine with `direction`, best first."""
    cosines = np.einsum("ne,e->n", embeddings, direction)
    return best_first(dict(zip(texts, cosines.tolist(), strict=True)))


def climb(harness: Harness, direction: np.ndarray, words: dict[str, float]) -> dict[str, float]:
    """Grows the best of the scored `words` into phrases, at either end, while the score rises."""
    pieces = list(words)[:BEST_WORDS]
    found = {word: words[word] for word in pieces}
    for _ in range(LONGEST_PHRASE - 1):
        beam = list(found)[:BEAM]
        longer = [
            phrase
            for text in beam
            for word in pieces
            if f" {word} " not in f" {text} "
            for phrase in (f"{text} {word}", f"{word} {text}")
            if phrase not in found
        ]
        if longer := list(dict.fromkeys(longer)):
            found = best_first(found | text_scores(direction, longer, embedded(harness, longer)))
        if list(found)[:BEAM] == beam:
            break
    return found


def shortlist(ranked: Sequence[str], count: int) -> list[str]:
    """The first half of `count` from the top, and the rest evenly from all that follow."""
    if len(ranked) <= count:
        return list(ranked)
    top = count // 2
    spread = np.linspace(top, len(ranked) - 1, count - top).round().astype(int)
    return [*ranked[:top], *(ranked[place] for place in spread)]


def written(words: Sequence[str], shape: tuple[int, ...]) -> Examples:
    return Examples.from_array(np.stack([drawn(word, shape) for word in words]))


def best_first(scores: dict[str, float]) -> dict[str, float]:
    return dict(sorted(scores.items(), key=lambda item: -item[1]))
