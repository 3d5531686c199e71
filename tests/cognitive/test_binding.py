import jax
import numpy as np
import pytest

from zoo.cognitive import binding
from zoo.cognitive.units import corners
from zoo.errors import ZooError

LOCAL = np.eye(4, dtype=np.float32)
RING = LOCAL + np.roll(LOCAL, 1, axis=1)  # John 1100, Paul 0110, George 0011, Ringo 1001.
MEMORY = binding.Memory.of(
    [
        ("olive", "colour", "green"),
        ("olive", "colour", "black"),
        ("pea", "colour", "green"),
        ("pea", "goes with", "olive"),
    ]
)


def test_two_units_of_a_triangle_turn_on_the_third_in_two_steps():
    cues = corners(3)
    units = np.array(jax.vmap(binding.spread, (None, 0))(np.array([[0, 1, 2]]), cues).units)
    assert (units[:, 1] == cues).all()
    assert (units[:, 2] == np.where(cues.sum(axis=1, keepdims=True) >= 2, 1, cues)).all()


def test_any_two_parts_of_a_fact_recall_the_third():
    assert MEMORY.ask("pea", "colour", None) == ["green"]
    assert MEMORY.ask("pea", None, "olive") == ["goes with"]
    assert MEMORY.ask(None, "colour", "green") == ["olive", "pea"]
    assert MEMORY.ask("olive", "goes with", None) == MEMORY.ask("pea", None, None) == []
    with pytest.raises(ZooError, match=r"Unknown object 'pear'\. Did you mean 'pea'"):
        MEMORY.ask("pear", "colour", None)


def test_a_second_pass_brings_in_what_was_not_asked():
    assert MEMORY.ask(None, "colour", "green", passes=2) == ["olive", "pea", "black"]


def test_groups_are_distinct_only_in_a_local_code():
    local, ring = (np.array(binding.groups(codes)) for codes in (LOCAL, RING))
    assert (len(np.unique(local, axis=0)), len(np.unique(ring, axis=0))) == (15, 9)
    assert ring[0b1010 - 1].tolist() == ring[0b0101 - 1].tolist() == [1, 1, 1, 1]


@pytest.mark.parametrize("unit", range(4))
def test_a_dead_unit_silences_an_item_only_in_a_local_code(unit):
    assert np.array(binding.recognisable(binding.lesion(RING, unit))).all()
    lost = ~np.array(binding.recognisable(binding.lesion(LOCAL, unit)))
    assert np.flatnonzero(lost).tolist() == [unit]


def test_items_with_one_code_are_not_recognisable():
    assert binding.recognisable(RING[[0, 1, 1, 2]]).tolist() == [True, False, False, True]


def test_overlap_and_capacity():
    assert (np.array(binding.overlaps(LOCAL)) == LOCAL).all()
    assert binding.overlaps(RING).tolist()[0] == [2, 1, 0, 1]
    assert [binding.capacity(4, active) for active in (1, 2, None)] == [4, 6, 16]
    assert binding.units_needed(1000 * 1000, 6, 10) == (1e12, 6e7)
