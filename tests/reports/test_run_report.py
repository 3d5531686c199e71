import re

import numpy as np

import zoo
from tests.support import bands


def test_the_report_is_whole_self_contained_and_escaped(tmp_path):
    names = np.array(["<script>x</script>", "a & b", "$\\oops$"])
    labels = names[np.random.default_rng(0).integers(3, size=90)]
    zoo.train("perceptron", (bands(90)[0], labels), steps=3, workdir=tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "<script" not in page
    assert "&lt;script&gt;x" in page
    for part in ("Curves", "Confusion matrix", "taken for", "First layer"):
        assert part in page
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert len(sources) > 3
    assert all(source.startswith("data:image/") for source in sources)
