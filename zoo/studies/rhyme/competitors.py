"""Sets of four words: a target, one that starts like it, a rhyme, and an unrelated one."""

import operator
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zoo.data import lexicons, phonemes
from zoo.data.builtin import english
from zoo.data.lexicons import Spoken
from zoo.data.phonemes import SILENCE, Form
from zoo.errors import ZooError

ROLES = ("target", "cohort", "rhyme", "unrelated")
_CLASSIC = dict(zip(ROLES, ("beaker", "beetle", "speaker", "carriage"), strict=True))


@dataclass(frozen=True)
class Trials:
    """The first trial is the example; any others are the sets to average."""

    lexicon: Spoken
    name: str  # The example's target, which may be no word.
    heard: list[Form]
    units: np.ndarray  # [trials, roles]: places in the lexicon, or -1.

    def of_roles(self, values: np.ndarray) -> np.ndarray:
        """[trials, ..., words] to [trials, ..., roles]."""
        pairs = zip(values, self.units, strict=True)
        return self.where_known(np.stack([each[..., units] for each, units in pairs]))

    def where_known(self, values: np.ndarray) -> np.ndarray:
        """[trials, ..., roles], with NaN for a role that no word fills."""
        known = np.expand_dims(self.units >= 0, tuple(range(1, values.ndim - 1)))
        return np.where(known, values, np.nan)

    def groups(self, values: np.ndarray) -> dict[str, np.ndarray]:
        mean = {"mean": values[1:].mean(axis=0)} if len(values) > 1 else {}
        return {"example": values[0], **mean}


def choose(
    lexicon: Spoken, named: dict[str, str | None], count: int, open_ended: bool
) -> tuple[Trials, list[str]]:
    """Also returns notices. An `open_ended` lexicon takes in any English target."""
    sets = _sets(lexicon, max(count, 1))
    notices: list[str] = []
    given = {role: text for role, text in named.items() if text}
    if "target" not in given:
        forms = [english.pronunciation(word) or () for word in _CLASSIC.values() if open_ended]
        if forms and not any(map(lexicon.inventory.objection, forms)):
            given = _CLASSIC | given
        else:
            given["target"] = lexicon.words[sets[0][0] if sets else 0]
    found = {role: _sounded(lexicon, text, notices) for role, text in given.items()}
    if len({form for _, form, _ in found.values()}) < len(found):
        raise ZooError(f"Two of {', '.join(given.values())} sound the same. Choose other words.")
    for role, (word, form, is_english) in found.items():
        if role != "target" or (is_english and open_ended):
            lexicon = lexicon.including(word, form)
    name, heard, _ = found["target"]
    units = {role: _unit(lexicon, word, form) for role, (word, form, _) in found.items()}
    example = _completed(lexicon, heard, units)
    if example[0] < 0:
        notices.append(f"{name!r} is not in the lexicon, so no unit stands for it.")
    if example[3] < 0:
        raise ZooError("The lexicon has no word left to compare with. Add an unrelated one.")
    notices += [
        f"The lexicon has no {role} competitor for {name!r}. Name one with --set={role}=WORD."
        for role, unit in zip(ROLES[1:3], example[1:3], strict=True)
        if unit < 0
    ]
    forms = [heard, *(lexicon.forms[each[0]] for each in sets[:count])]
    return Trials(lexicon, name, forms, np.array([example, *sets[:count]])), notices


def _unit(lexicon: Spoken, word: str, form: Form) -> int:
    if word in lexicon.words:
        return lexicon.words.index(word)
    return lexicon.forms.index(form) if form in lexicon.forms else -1


def _sounded(lexicon: Spoken, text: str, notices: list[str]) -> tuple[str, Form, bool]:
    """A name, its phonemes, and whether they come from the dictionary. `/lak/` is phonemes."""
    spelt = lexicon.is_spelt
    word = text.lower() if spelt else text
    if word in lexicon.words:
        return word, lexicon.forms[lexicon.words.index(word)], False
    looked_up = english.pronunciation(text) if spelt and "/" not in text else None
    form = looked_up or lexicon.inventory.split(text.strip("/"))
    if not 0 < len(form) <= lexicons.LONGEST:
        raise ZooError(f"{text[:40]!r} cannot be said. Use 1 to {lexicons.LONGEST} phonemes.")
    if cause := lexicon.inventory.objection(form):
        raise ZooError(cause)
    if spelt and not looked_up and "/" not in text:
        notices.append(f"{text!r} is not in the dictionary, so its letters are read as phonemes.")
    return (word if looked_up else phonemes.written(form)), form, bool(looked_up)


def _shared(first: Sequence[str], second: Sequence[str]) -> int:
    """How many phonemes the two have in common from the start."""
    return [*map(operator.eq, first, second), False].index(False)


def _completed(lexicon: Spoken, heard: Form, chosen: dict[str, int]) -> list[int]:
    """Fills the open roles with the best words, and among equals the most frequent.

    Words of the target's length come first, since in TRACE a longer word gets more inhibition.
    """

    def rank(role: str, form: Form) -> tuple[int, ...] | None:
        gap, start = abs(len(form) - len(heard)), _shared(form, heard)
        if role == "cohort":
            return (gap, start) if 2 <= start < min(len(form), len(heard)) else None
        if role == "rhyme":
            end = _shared(form[::-1], heard[::-1])
            return (-end, gap) if not start and max(2, len(heard) - 2) <= end < len(heard) else None
        return start, len(set(form) & set(heard)), gap

    units = dict(chosen)
    for role in ROLES:
        if role not in units:
            taken = {heard, (SILENCE,), *(lexicon.forms[x] for x in units.values() if x >= 0)}
            candidates = (
                (merit, -lexicon.frequencies[unit], unit)
                for unit, form in enumerate(lexicon.forms)
                if form not in taken and (merit := rank(role, form)) is not None
            )
            units[role] = min(candidates, default=(-1,))[-1]
    return [units[role] for role in ROLES]


def _sets(lexicon: Spoken, count: int) -> list[list[int]]:
    """Sets for the commonest targets with a perfect rhyme; short ones only to make up the count."""
    onsets: dict[Form, set[str]] = defaultdict(set)
    for form in lexicon.forms:
        onsets[form[1:]].add(form[0])
    targets = [
        (len(form) < 4, -lexicon.frequencies[unit], unit)
        for unit, form in enumerate(lexicon.forms)
        if len(form) >= 3 and len(onsets[form[1:]]) > 1
    ]
    sets: list[list[int]] = []
    for *_, unit in sorted(targets)[: 4 * count]:
        if len(sets) < count:
            units = _completed(lexicon, lexicon.forms[unit], {"target": unit})
            sets += [units] if min(units) >= 0 else []
    return sets
