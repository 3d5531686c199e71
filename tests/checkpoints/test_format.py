"""Run folders of released formats must keep opening. Never write these fixtures again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import zoo
from zoo.checkpoints.run_folder import RunFolder

FIXTURES = Path(__file__).parent / "fixtures"
STRIPES = np.uint8(np.indices((28, 28)).sum(axis=0) % 7 * 40)


def test_version_1_opens_whole_and_resumes(tmp_path):
    run = shutil.copytree(FIXTURES / "format_1", tmp_path / "run")
    expected = json.loads((FIXTURES / "format_1.json").read_text())
    net = zoo.load(run)
    assert (net.description.format_version, net.classes) == (1, list("0123456789"))
    assert zoo.load(f"{run}@best").description.step == expected["best"]
    np.testing.assert_allclose(net.predict(STRIPES)[0], expected["stripes"], atol=2e-3)
    assert zoo.evaluate(net)["accuracy"] == pytest.approx(expected["accuracy"], abs=0.003)

    RunFolder(run).keep_only([297])
    resumed = zoo.train(config=run / "config.toml", workdir=run)
    np.testing.assert_allclose(resumed.predict(STRIPES)[0], expected["stripes"], atol=2e-3)
    assert RunFolder(run).read_metrics()[-1]["step"] == 300


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    run = shutil.copytree(FIXTURES / "format_1", tmp_path / "run")
    path = run / "checkpoints" / "300" / "_CHECKPOINT_METADATA"
    path.write_text(path.read_text().replace('"format_version": 1', '"format_version": 99'))
    with pytest.raises(zoo.ZooError, match=r"format version 99.*Upgrade"):
        zoo.load(run)
