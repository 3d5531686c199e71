"""The six studies of units and rules, run as a teacher would run them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import zoo
from zoo.cognitive.stroop import network
from zoo.studies import binding, hebb, stroop


def test_units_takes_the_teacher_s_unit(tmp_path):
    settings = ["weights=2,-1", "inputs=1,1", "gains=2", "temperatures=2", "corners=0,1,2,3"]
    found = zoo.study("units", tmp_path, set=settings)
    assert found["unit"] == {"inputs": [1, 1], "net": 1, "output": 1, "truth_table": [0, 0, 1, 1]}
    assert_allclose(found["sigmoid_at_1"] + found["chance_at_1"], [0.8808, 0.6225], atol=5e-5)
    assert found["corners"]["cubic"] == [0, 1, 2, 3]
    assert found["corners"]["sigma_pi"] == [0, 1, 1, 0]
    assert "net input of 1 and an output of 1" in (tmp_path / "report.html").read_text("utf-8")


def test_xor_takes_the_teacher_s_points(tmp_path):
    found = zoo.study("xor", tmp_path, set="points=[[0,0,1],[0,1,0],[1,0,0],[1,1,1]]")
    assert [task["solved"] for task in found["perceptron"].values()] == [True, True, False, False]
    assert found["delta"]["yours"]["error"] == pytest.approx(0.25, abs=1e-4)
    assert 25 < found["backpropagation"]["solved"] < 50
    assert_allclose(found["backpropagation"]["best"], [1, 0, 0, 1], atol=0.1)
    assert "can never learn your task" in (tmp_path / "report.html").read_text("utf-8")


def test_hebb_takes_the_teacher_s_patterns(tmp_path):
    settings = ["patterns=WBW/BWB", "cues=WBG/GGG,WWW/WWW", "stored=2", "columns.size=24"]
    found = zoo.study("hebb", tmp_path, set=settings)
    assert found["patterns"]["recalled"] == {"WBG/GGG": "WBW/BWB", "WWW/WWW": "GGG/GGG"}
    assert found["two_pixels"]["plain"]["recalled"]["WB"] == "GG"
    assert found["capacity"] == {"images": 2, "random": 96}
    assert found["oja"]["degrees_off"] < 5
    left = {name: each["left"] for name, each in found["columns"].items()}
    assert left["closed_at_20"] < left["closed_at_100"] < left["normal"]


def test_kernels_takes_the_teacher_s_image_and_kernel(tmp_path):
    pixels = np.full((6, 10, 3), 255, np.uint8)
    pixels[:, :4] = 0
    Image.fromarray(pixels).save(tmp_path / "step.png")
    settings = {"image": tmp_path / "step.png", "own_kernel": [[-1, 1], [-1, 1]], "stride": 1}
    found = zoo.study("kernels", tmp_path, set=settings | {"kernels": "edge", "pooling": "max"})
    assert_allclose(found["maps"]["own"], [[0, 0, 0, 4, 0, 0, 0, 0, 0]] * 5, atol=1e-5)
    assert_allclose(found["pooled"]["own"], [[0, 4, 0, 0]] * 2, atol=1e-5)
    assert list(found["maps"]) == ["own", "edge"]


def test_binding_takes_the_teacher_s_facts_and_codes(tmp_path):
    facts = tmp_path / "facts.csv"
    facts.write_text(
        "Value;Object;Feature\n$5_$;cat;price\nfour;cat;legs\nfour;old\xa0dog;legs\n", "utf-8"
    )
    settings = [f"facts={facts}", "queries=cat:price:?,?:legs:four", "codes=a:110,b:010,c:001"]
    found = zoo.study("binding", tmp_path, set=settings)
    assert found["answers"] == {"cat:price:?": ["$5_$"], "?:legs:four": ["cat", "old dog"]}
    assert (found["distributed"]["survivors"], found["distributed"]["group_patterns"]) == (1, 5)


def test_stroop_reproduces_the_published_network(tmp_path):
    found = zoo.study("stroop", tmp_path, set="observed=450,570,400,340,350,330")
    assert found["cycles"] == {
        "color": {"control": 35, "conflict": 47, "congruent": 30},
        "word": {"control": 24, "conflict": 25, "congruent": 23},
    }
    color, word = (list(task.values()) for task in found["noisy"]["mean"].values())
    # Three standard errors of the difference between two means of 4,000 trials.
    assert (np.abs(np.subtract(color, [35.9, 49.0, 30.6])) < [0.9, 1.6, 0.7]).all()
    assert_allclose(word, [24.1, 24.7, 23.6], atol=0.5)
    assert found["noisy"]["accuracy"]["color"]["conflict"] == pytest.approx(0.992, abs=0.006)
    assert found["fit"] == pytest.approx({"slope": 10, "intercept": 100, "r_squared": 1})
    assert_allclose(found["learned"]["weights"]["color"], [2.2, 1.3], atol=0.05)


def test_stroop_gives_no_time_for_a_wrong_answer():
    settings = stroop.Settings(attention=0.0)
    found, _ = stroop._without_noise(network(attention=0.0), settings)
    assert found["answers"]["color"]["conflict"] == "wrong"
    assert found["cycles"]["color"]["conflict"] is None


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("units", ["inputs=1,0"], "3 weights but 2 inputs"),
        ("xor", ["points=[[0,0,1],[1,1,2]]"], "both classes"),
        ("kernels", ["own_kernel=[[1,2]]"], "must be square"),
        ("kernels", ["kernels=vertcal"], "Did you mean 'vertical'"),
        ("kernels", ["drawing=WB/BW"], "does not fit"),
        ("kernels", ["image=absent.png"], "absent.png"),
        ("binding", ["facts=cat:four"], "'cat:four' is not object:feature:value"),
        ("binding", ["queries=hm:colour:?"], "Did you mean 'ham'"),
        ("stroop", ["color=1,2,3"], "color"),
    ],
)
def test_a_mistake_in_a_setting_is_named(tmp_path, name, settings, cause):
    with pytest.raises(zoo.ZooError, match=cause):
        zoo.study(name, tmp_path, set=settings)


def test_mistakes_in_later_chapters_are_named():
    with pytest.raises(zoo.ZooError, match="WB differs from WW/BB"):
        hebb.memory.own_patterns(hebb.Settings(cues=["WB"]))
    with pytest.raises(zoo.ZooError, match="not a covariance"):
        hebb.growth.oja(hebb.growth.OjaSettings(covariance=[[1, 2], [2, 1]]), 0)
    with pytest.raises(zoo.ZooError, match=r"diverged at oja\.rate"):
        hebb.growth.oja(hebb.growth.OjaSettings(rate=5), 0)
    with pytest.raises(zoo.ZooError, match="same number of bits"):
        binding.codes.compared(binding.Settings(codes=["a:10", "b:011"]))
