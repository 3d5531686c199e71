"""What each column of a table or data frame is: a feature, an identifier, or a group."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from zoo.config import DataConfig
from zoo.errors import ZooError, listed

INDEX = "index"  # Among an example's ids, its place in the user's table, from 0.

_NUMBERED = r"[ _.-]?(id|#|no\.?|nr|nbr|num|number|code|key|name)"
# The row numbers that people, pandas and R write.
_COUNTER = re.compile(
    r"(?i)|#|idx|index|row|unnamed: ?[\d.]+|level_0|\.\.\.1|(row|s|sr)" + _NUMBERED
)
_SUBJECT = re.compile(
    rf"(?i)(subject|subj|patient|participant|person|speaker|mouse|rat|monkey)({_NUMBERED})?|"
    rf"(sub|lesion|animal|user|customer){_NUMBERED}|pid|ptid|rid|mrn|usubjid"
)
_IDENTIFIER = re.compile(r"(?i:id|uid|uuid|.*[ _.-]id|id[ _.-].*)|.*[a-z](Id|ID)")
_FORMAT_1_IDENTIFIER = re.compile(r"(?i:|#|id|idx|index|row|unnamed: ?0|.*[ _.-]id)|.*[a-z](Id|ID)")
_MEASUREMENT = re.compile(
    r"(?i)(?<![a-z])(age|dose|year|temp|temperature|price|size|length|height|weight|mass)(?![a-z])"
)
_FEWEST_GROUPS = 5
_FEWEST_COUNTED = 20  # Fewer rows can rise steadily by chance.

Cells = Sequence[Any] | np.ndarray


class Roles(NamedTuple):
    """Places in the header. Every group is also an identifier."""

    features: list[int]
    identifiers: list[int]
    groups: list[int]
    subjects: list[int]  # The groups that the user's own splits must keep apart too.
    unused: list[int]
    settings: set[str]  # The keys of `DataConfig` that had an effect.


def assign_roles(
    header: Sequence[str],
    columns: Sequence[Cells],
    others: Sequence[int | None],
    config: DataConfig,
    labels: np.ndarray | None = None,
    known: Sequence[str] | None = None,
) -> Roles:
    """Sorts out the columns besides `others`. `known` are a trained model's features, in order."""
    places = {name.casefold(): place for place, name in enumerate(header)}
    used: set[str] = set()

    def named(key: str, names: Sequence[str]) -> list[int]:
        if all(name.casefold() in places for name in names):
            used.add(key)
        return [places[name.casefold()] for name in names if name.casefold() in places]

    chosen = named("group_column", [config.group_column] if config.group_column else [])
    dropped, kept = (named(key, getattr(config, key)) for key in ("drop_columns", "keep_columns"))
    rest = [place for place in range(len(header)) if place not in others]
    identifiers = {p for p in rest if p in chosen or is_named_as_identifier(header[p])}
    if known is None:
        features = [p for p in rest if p in kept or not (p in identifiers or p in dropped)]
        counters = {p for p in features if p not in kept and _counts_rows(header[p], columns[p])}
        if len(counters) < len(features):  # A lone column is the feature, whatever it is like.
            features = [place for place in features if place not in counters]
            identifiers |= counters
    else:
        if missing := [name for name in known if name.casefold() not in places]:
            raise ZooError(
                f"The model was trained with the columns {listed(missing)}, which the table lacks. "
                f"It has {listed(header)}."
            )
        features = [places[name.casefold()] for name in known]
        used -= {"drop_columns"} if set(dropped) & set(features) else set()
        used -= {"keep_columns"} if set(kept) - set(features) else set()
    groups = subjects = chosen
    if config.group_column != "" and not chosen:
        usable = [p for p in sorted(identifiers) if _could_group(header[p], columns[p], labels)]
        subjects = [place for place in usable if _SUBJECT.fullmatch(header[place])]
        counts = {place: len(set(columns[place])) for place in usable}
        repeated = [place for place in usable if counts[place] < len(columns[place])]
        # A few values, as of `gender_id`, are a category. Holding one out would be another task.
        further = [place for place in repeated if counts[place] >= _FEWEST_GROUPS]
        groups = subjects if set(subjects) & set(repeated) else subjects + further
    unused = sorted(set(rest) - identifiers - set(features))
    return Roles(features, sorted(identifiers), groups, subjects, unused, used)


def format_1_features(header: Sequence[str], others: Sequence[int | None]) -> list[int]:
    """The features of a run of format 1, which must go on with the same ones."""
    kept = (place for place, name in enumerate(header) if not _FORMAT_1_IDENTIFIER.fullmatch(name))
    return [place for place in kept if place not in others]


def ids_of(header: Sequence[str], columns: Sequence[Cells], roles: Roles) -> dict[str, np.ndarray]:
    """Each row's place and identifiers, by which users find it again."""
    ids = {INDEX: np.arange(len(columns[0]))}
    for place in roles.identifiers:
        ids[id_name(header[place])] = np.array(columns[place], object)
    return ids


def id_name(title: str) -> str:
    return f"table_{title or INDEX}" if title in ("", INDEX) else title


def is_named_as_identifier(title: str) -> bool:
    return any(kind.fullmatch(title) for kind in (_COUNTER, _SUBJECT, _IDENTIFIER))


def _counts_rows(title: str, cells: Cells) -> bool:
    """Whole numbers, all different, that go in even steps or are too close not to repeat.

    In a table that is, or once was, sorted by label, they give the label away.
    """
    if _MEASUREMENT.search(title):
        return False
    try:
        first = np.array(cells[:_FEWEST_COUNTED], float)
        if len(np.unique(first)) < _FEWEST_COUNTED or (first != first.round()).any():
            return False
        values = np.array(cells, float)
    except (TypeError, ValueError):
        return False
    if not np.isfinite(values).all() or (values != values.round()).any() or values.min() < 0:
        return False
    steps, gaps = np.diff(values), np.diff(np.sort(values))
    # Measurements this close together would all differ less than once in a thousand tables.
    is_dense = len(values) / (2 * np.median(gaps).clip(1)) > 7
    return bool(gaps.all() and (np.mean(steps == np.median(steps)) > 0.7 or is_dense))


def _could_group(title: str, cells: Cells, labels: np.ndarray | None) -> bool:
    """Not a column that follows from the label, such as `class_id`: no class could be divided."""
    if _COUNTER.fullmatch(title) or not is_named_as_identifier(title):
        return False
    classes = np.zeros(len(cells), int) if labels is None else labels
    return len(set(zip(map(str, cells), classes.tolist(), strict=True))) > len(np.unique(classes))
