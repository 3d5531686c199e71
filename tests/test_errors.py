import io
import time

import pytest

from zoo import ZooError
from zoo.errors import command_line
from zoo.progress import progress_bar


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("Choose another --workdir.", "Choose another `workdir`."),
        ("Use --split=all, or --limit=3.", 'Use split="all", or limit=3.'),
        ("as in --classes=cat,dog.", 'as in classes=["cat", "dog"].'),
        ("with --set=data.skip_unreadable=true.", 'with set={"data.skip_unreadable": True}.'),
        ("skip it with --skip_unreadable.", "skip it with skip_unreadable=True."),
        ("a--b and `zoo benchmark --output`", "a--b and `zoo benchmark --output`"),
    ],
)
def test_a_remedy_is_in_the_callers_terms(flags, keywords):
    assert str(ZooError(flags)) == keywords
    with command_line():
        assert str(ZooError(flags)) == flags


def test_control_characters_in_a_name_are_shown_and_not_obeyed():
    assert str(ZooError("the class \x1b[2J\r")) == r"the class \x1b[2J\r"


def test_progress_in_a_log_file_is_plain_lines(monkeypatch):
    monkeypatch.setattr("sys.stderr", log := io.StringIO())
    with progress_bar(2, "Outer", " steps") as outer, progress_bar(2, "Inner", " steps") as inner:
        for bar in (outer, inner):
            bar.delay = bar.mininterval = 0
            time.sleep(0.01)
            bar.update()
    assert [line.partition(":")[0] for line in log.getvalue().split("\n")] == ["Outer", "Inner", ""]
    assert log.getvalue().replace("\n", "").isprintable()
