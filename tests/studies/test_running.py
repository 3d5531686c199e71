import importlib
import json
import operator

import numpy as np
import pytest

import zoo
from zoo.cli.main import main
from zoo.data import study_tables
from zoo.reports.figures import literal, panels
from zoo.reports.findings import Chapter, Findings, Gallery, Plot, Table, write_findings
from zoo.studies.catalog import STUDIES
from zoo.studies.running import settings_of

HOSTILE = "=<script>alert(1)</script> $\\oops$"


@pytest.mark.parametrize("name", STUDIES)
def test_every_study_has_both_scales_and_says_when_it_is_reduced(name):
    quick = getattr(importlib.import_module(f"zoo.studies.{name}"), "QUICK", {})
    assert bool(settings_of(name, "quick", ())[1]) == bool(quick)
    assert not settings_of(name, "full", ())[1]


def test_a_shortened_full_run_says_how():
    assert settings_of("visual_search", "full", "epochs=20")[1] == ["epochs = 20, not 200"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Name one study"),
        (["strop"], "Did you mean 'stroop'"),
        (["xor", "--scale=ful"], "Did you mean 'full'"),
        (["visual_search", "--set=epoch=3"], "Did you mean 'epochs'"),
    ],
)
def test_mistakes_name_their_remedy(arguments, message, capsys):
    assert main(["study", *arguments]) == 1
    assert message in capsys.readouterr().err


def test_an_output_that_is_a_file_is_refused(tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(zoo.ZooError, match="not a writable folder"):
        zoo.study("xor", tmp_path / "notes")


@pytest.mark.parametrize(
    ("file", "text"),
    [("report.html", "a run's"), ("results.json", '{"study": "stroop"}'), ("results.json", "[]")],
)
def test_another_s_results_are_not_overwritten(tmp_path, file, text):
    (tmp_path / file).write_text(text)
    with pytest.raises(zoo.ZooError, match=f"{file} is from something else"):
        zoo.study("xor", tmp_path)


def test_an_input_with_the_name_of_a_table_is_not_overwritten(tmp_path, monkeypatch):
    findings = Findings("", "", {}, [Chapter("", [Table("words", ["word"], [["cat"]])])])
    monkeypatch.setattr(
        "zoo.studies.naming.run",
        lambda settings, _: study_tables.read(settings.lexicon, ["word"]) and findings,
    )
    monkeypatch.chdir(tmp_path)
    (tmp_path / "words.csv").write_text("word\nmine")
    with pytest.raises(zoo.ZooError, match=r"words\.csv is also an input"):
        zoo.study("naming", ".", set="lexicon=words.csv")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["word\nmine"]


@pytest.mark.parametrize(
    ("name", "key", "text", "value"),
    [
        ("depth", "sharing.shifts", "3", [3]),
        ("depth", "parts", "greedy, gabors,greedy", ["greedy", "gabors"]),
        ("tolerance", "octaves", "0.5", [0.5]),
        ("feedback", "widths", "8", [8]),
        ("invariance", "search.displays", "400", [400]),
        ("invariance", "tasks", "2v5, shifted", ["2v5", "shifted"]),
        ("visual_search", "hidden", "256", [256]),
        ("search_models", "guidance", "50", [50]),
    ],
)
def test_a_list_takes_one_value_or_several(name, key, text, value):
    settings, _ = settings_of(name, "quick", f"{key}={text}")
    assert operator.attrgetter(key)(settings) == value


def test_users_text_stays_text_in_the_page_the_tables_and_the_figures(tmp_path):
    figure, (axes,) = panels()
    axes.set_title(literal(HOSTILE))
    blocks = [
        HOSTILE,
        Table("table", [HOSTILE, "n"], [[HOSTILE, np.float32(0.5)]], HOSTILE),
        Plot("plot", figure, HOSTILE),
        Gallery([(np.zeros((2, 2, 1)), HOSTILE)], HOSTILE),
    ]
    results = {"values": np.array([1, np.nan])}
    write_findings(
        tmp_path, Findings(HOSTILE, HOSTILE, results, [Chapter(HOSTILE, blocks)], HOSTILE)
    )
    assert "<script" not in (tmp_path / "report.html").read_text()
    assert (tmp_path / "table.csv").read_text().splitlines()[1] == f"'{HOSTILE},0.5"
    assert json.loads((tmp_path / "results.json").read_text()) == {"values": [1, None]}
