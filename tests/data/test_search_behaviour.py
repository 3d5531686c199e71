import pytest

from zoo.data.search.behaviour import read_curves
from zoo.errors import ZooError

TRIALS = """My experiment

Participant;Set size;Target present;Correct;RT ms
ann;2;yes;TRUE;400,5
ann;2;yes;TRUE;500,5
ann;2;yes;FALSE;9000
ann;2;no;TRUE;600
ann;8;yes;TRUE;700
ANN;8;no;TRUE;1000
"""


def read(tmp_path, text):
    (tmp_path / "data.csv").write_text(text)
    return read_curves(tmp_path / "data.csv", 256)


def test_trials_are_averaged_with_times_from_correct_ones_only(tmp_path):
    (curve,) = read(tmp_path, TRIALS)
    assert (curve.name, curve.set_sizes.tolist()) == ("ann", [2, 8])
    assert curve.times.tolist() == [[600, 1000], [450.5, 700]]
    assert curve.accuracy == pytest.approx([(2 / 3 + 1) / 2, 1])


def test_summaries_are_weighted_by_their_trials_and_split_by_stimulus(tmp_path):
    rows = "a,1,0.1,30\na,1,0.5,10\na,4,0.3,5\nb,1,0,1\nb,4,0.25,1"
    first, second = read(tmp_path, f"stimulus,set_size,error_rate,trials\n{rows}")
    assert first.accuracy == pytest.approx([0.8, 0.7]) and first.times is None
    assert (second.name, second.accuracy.tolist()) == ("b", [1, 0.75])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("size,accuracy\n1,1", "needs set_size"),
        ("set_size,accuracy\n1,0.9\n2,85", "line 3: accuracy is 85, but must be a share"),
        ("set_size,accuracy\n1.5,0.9", "line 2: set_size is 1.5"),
        ("set_size,accuracy\n4,0.9", "only set size 4"),
        ("set_size,rt_ms\n4,500\n8,600", "need a target_present column"),
        ("set_size,target_present,rt_ms\n4,1,0.5\n8,0,0.6", "must be in milliseconds"),
        (
            "set_size,target_present,rt_ms\n4,1,500\n4,0,600\n8,0,700",
            "present trials at set size 8",
        ),
    ],
)
def test_bad_tables_name_their_fault(tmp_path, text, message):
    with pytest.raises(ZooError, match=message):
        read(tmp_path, text)
