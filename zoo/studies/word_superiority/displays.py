"""What the model is shown: an experiment drawn from its lexicon, and single examples."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from zoo.data import fonts
from zoo.data.builtin import english
from zoo.data.lexicons import Written
from zoo.errors import ZooError

CONTEXTS = {
    "word": "word",
    "pseudoword": "pseudoword",
    "letter": "letter alone",
    "string": "among rare letters",
}
_CLASSIC = "read/road", "cave/cove", "mave/move", "xaqj/xoqj", "work/word", "owrk/owrd"


class Trial(NamedTuple):
    """A display, and then a choice between one of its letters and a foil."""

    display: str
    position: int
    foil: str

    @property
    def letter(self) -> str:
        return fonts.positions(self.display)[self.position]

    def among(self, signs: Sequence[str]) -> "Trial":
        return self._replace(display=_with(signs, self.position, self.letter))

    def alone(self) -> "Trial":
        return self.among(fonts.BLANK * len(fonts.positions(self.display)))


class Examples(NamedTuple):
    trials: list[Trial]
    obscured: str
    pseudoword: str


def _with(signs: Sequence[str], position: int, sign: str) -> str:
    return "".join([*signs[:position], sign, *signs[position + 1 :]])


def _foils(lexicon: Written, known: set[str], display: str) -> list[Trial]:
    """Every choice for this display, or only those whose foil makes a word if there are any."""
    signs, letters = fonts.positions(display), lexicon.font.letters
    choices = [
        Trial(display, position, foil)
        for position, sign in enumerate(signs)
        for foil in letters
        if sign in letters and foil != sign
    ]
    return [x for x in choices if _with(signs, x.position, x.foil) in known] or choices


def experiment(lexicon: Written, count: int, rng: np.random.Generator) -> dict[str, list[Trial]]:
    """The same choices in each of `CONTEXTS`, one for each of up to `count` random words."""
    letters, known = lexicon.font.letters, set(lexicon.words)
    if lexicon.length < 2 or len(letters) < 2:
        raise ZooError("A letter needs a context and a rival. Use longer words, or a larger font.")
    uses = Counter("".join(lexicon.words))
    rare = sorted(letters, key=lambda letter: uses[letter])[:4]
    pairs = {(at, word[at : at + 2]) for word in lexicon.words for at in range(len(word) - 1)}

    def pseudoword(trial: Trial) -> Trial:
        """One other letter changed: no word, but with the most familiar pairs of letters."""
        changes = [
            _with(trial.display, position, letter)
            for position in range(lexicon.length)
            for letter in letters
            if position != trial.position
        ]

        def merit(text: str) -> tuple[bool, int]:
            familiar = sum((at, text[at : at + 2]) in pairs for at in range(len(text) - 1))
            return text not in known and english.is_fit(text), familiar

        return trial.among(max(rng.permutation(changes).tolist(), key=merit))

    choices = (_foils(lexicon, known, x) for x in rng.permutation(lexicon.words)[:count].tolist())
    words = [each[rng.integers(len(each))] for each in choices]
    return {
        "word": words,
        "pseudoword": [pseudoword(trial) for trial in words],
        "letter": [trial.alone() for trial in words],
        "string": [trial.among(rng.choice(rare, lexicon.length).tolist()) for trial in words],
    }


def examples(
    lexicon: Written,
    items: dict[str, list[Trial]],
    words: list[str],
    obscured: str | None,
    pseudoword: str | None,
) -> Examples:
    """The user's, else the classic ones if the lexicon has their words, else the first item."""
    known, first = set(lexicon.words), items["word"][0]
    if {"read", "cave", "work"} <= known and not lexicon.font.objection("mxqj", ""):
        usual = Examples([_trial(lexicon, text) for text in _CLASSIC], "wor*", "mave")
    else:
        usual = Examples(
            [items[context][0] for context in ("word", "pseudoword", "string")],
            _with(first.display, first.position, f"[{first.letter}{first.foil}]"),
            items["pseudoword"][0].display,
        )
    return Examples(
        [_trial(lexicon, text) for text in words] or usual.trials,
        _checked(lexicon, obscured or usual.obscured),
        _checked(lexicon, pseudoword or usual.pseudoword),
    )


def _checked(lexicon: Written, text: str) -> str:
    if (length := len(lexicon.font.display(text))) != lexicon.length:
        raise ZooError(
            f"{text[:40]!r} has {length} letters, but this model's words all have "
            f"{lexicon.length}. Fill a short display with blanks (_), or change the words' length "
            "with --set=length=N."
        )
    return fonts.lower_case(text)


def _trial(lexicon: Written, text: str) -> Trial:
    """`read/road` asks whether READ had an E or an O. For `read` alone, a foil is found."""
    shown, slash, other = text.partition("/")
    shown = _checked(lexicon, shown)
    signs = fonts.positions(shown)
    if slash:
        rival = _checked(lexicon, other)
        choices = [x for x in _foils(lexicon, set(), shown) if _with(signs, *x[1:]) == rival]
    else:
        choices = _foils(lexicon, set(lexicon.words), shown)
    if not choices:
        raise ZooError(
            f"{text[:40]!r} leaves no letter to ask about. Give a display with a plain letter, or "
            "two that differ in exactly one, as in read/road."
        )
    return choices[0]
