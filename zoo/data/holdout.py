"""The seeded draw of a validation split."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from zoo.data.dataset import Dataset, Examples
from zoo.data.keys import keys_of, mixed, recurs_by_chance
from zoo.data.labels import place_in_class
from zoo.data.record import Record


def draw_by_content(dataset: Dataset, share: float, seed: int, record: Record) -> np.ndarray:
    """Which of `train` to hold out. Each is decided by its contents, so others never move it.

    Copies stay together, and so do the examples of a group.
    Whatever is in `record` keeps its side. A class that would miss a side gives it one example.
    """
    examples = dataset.splits["train"]
    keys = examples.keys
    labels = np.zeros(len(keys), int) if examples.labels is None else examples.labels
    table = examples.store.numbers(examples.rows)
    if table is not None and (common := recurs_by_chance(table)).any():
        # These are separate observations, known by their label and by how many come before.
        names = keys_of(name.encode() for name in dataset.classes or ("",))
        labelled = mixed(keys, names[labels])
        keys = np.where(common, mixed(labelled, place_in_class(labelled)), keys)
    units, unit_keys = _units(keys, [examples.group_keys(x) for x in dataset.group_columns])
    lots = mixed(unit_keys, (seed + 1) % 2**64) / 2.0**64

    def units_with(marked: np.ndarray) -> np.ndarray:
        return np.bincount(units, marked, len(lots)) > 0

    trained = units_with(np.isin(keys, record.trained) | record.knows_subject(dataset, examples))
    held_before = units_with(np.isin(keys, record.held_out)) & ~trained
    held = held_before | (~trained & (lots < share))
    _fill_both_sides(held, lots, trained, held_before, units, labels)
    return held[units]


def _units(keys: np.ndarray, groups: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each example's unit, which is all that must stay on its side, and each unit's key."""
    unit_keys, units = np.unique(keys, return_inverse=True)
    if not groups:
        return units, unit_keys
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    # An example without a value is a group of its own.
    columns = [np.where(group == 0, keys, group) for group in groups]
    firsts = []
    for column in (keys, *columns):
        _, first, inverse = np.unique(column, return_index=True, return_inverse=True)
        firsts.append(first[inverse])
    rows = np.tile(np.arange(len(keys)), len(firsts))
    links = coo_array((np.ones(len(rows)), (rows, np.concatenate(firsts))), (len(keys),) * 2)
    count, units = connected_components(links, directed=False)
    # The coarsest column names the unit, so that a patient's new lesion does not move the patient.
    unit_keys = np.full(count, np.iinfo(np.uint64).max, np.uint64)
    np.minimum.at(unit_keys, units, min(columns, key=lambda column: len(np.unique(column))))
    return units, unit_keys


def _fill_both_sides(
    held: np.ndarray,
    lots: np.ndarray,
    trained: np.ndarray,
    held_before: np.ndarray,
    units: np.ndarray,
    labels: np.ndarray,
) -> None:
    """Changes `held`, so that every class is trained on and, if it can be, validated on too."""
    order = np.argsort(labels, kind="stable")
    classes = np.split(units[order], np.flatnonzero(np.diff(labels[order])) + 1)
    for own in classes:
        if held[own].all():
            held[own[np.argmax(lots[own] - held_before[own])]] = False
    is_last = np.zeros(len(held), bool)  # One unit of each class must stay in training.
    for own in classes:
        is_last[own[np.argmax(np.where(held[own], -1, lots[own] + trained[own]))]] = True
    for own in classes:
        free = own[~trained[own] & ~is_last[own]]
        if len(free) and not held[own].any():
            held[free[np.argmin(lots[free])]] = True


def draw_by_position(examples: Examples, share: float, seed: int, record: Record) -> np.ndarray:
    """Exactly `share` of each class, for data that never grows."""
    if examples.store.numbers(examples.rows[:1]) is not None:  # A truth table.
        return draw_as_format_1(examples, share, seed)
    held = _stratified(examples, examples.keys.tolist(), share, seed)
    held |= np.isin(examples.keys, record.held_out)
    return held & ~np.isin(examples.keys, record.trained)


def draw_as_format_1(examples: Examples, share: float, seed: int) -> np.ndarray:
    """The held-out part that a run of format 1 has, for any data."""
    held = _stratified(examples, examples.store.identities(examples.rows), share, seed)
    if held.any():
        return held
    return _stratified(examples, examples.names or range(len(examples)), share, seed)


def _stratified(
    examples: Examples, identities: Sequence[object], share: float, seed: int
) -> np.ndarray:
    copies = defaultdict(list)
    for index, identity in enumerate(identities):
        copies[identity].append(index)
    classes = defaultdict(list)
    for group in copies.values():
        classes[None if examples.labels is None else examples.labels[group[0]]].append(group)
    held = np.zeros(len(examples), bool)
    for groups in classes.values():
        # A hash, because NumPy does not promise the same draws in its next release.
        groups.sort(key=lambda group: hashlib.sha256(b"%d %d" % (seed, group[0])).digest())
        count = min(max(1, round(share * len(groups))), len(groups) - 1)
        held[[index for group in groups[:count] for index in group]] = True
    return held
