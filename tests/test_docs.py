"""The manual's examples run, and its links lead somewhere."""

import importlib
import re
import shlex
import shutil

import numpy as np
import pytest
from absl import flags
from PIL import Image

import zoo
from tests.support import ROOT, bands, write_folder
from zoo.cli.main import main
from zoo.models import registry

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))

# Examples that need published weights, other data, a cluster or minutes. Their flags are checked.
HEAVY = re.compile(
    r"\.imagenet|\.openai|loadmat|cifar10|fashion_mnist|search[:.]|captions\.csv|--coordinator"
    r"|zoo benchmark|--model=(hmax|cornet)"
)
SHORTENED = {"train": "--steps=2", "study": "--settings", "neuron": "--steps=0"}


def examples_in(page):
    """Each block of Python and each line that calls `zoo`, in order."""
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.S | re.M):
        if language == "python":
            yield "python", block
        elif language != "text":
            lines = re.sub(r"(?m)^python (\w+)\.py", r"zoo \1", block.replace("\\\n", ""))
            yield from (("zoo", line) for line in lines.splitlines() if line.startswith("zoo "))


def run_command(line):
    _, name, *words = shlex.split(line.replace("=mnist", "=digits"), comments=True)
    if HEAVY.search(line) and name != "study":
        values = flags.FlagValues()
        importlib.import_module(f"zoo.cli.{name}").define_flags(values)
        values([name, *words])
    else:
        words = [word for word in words if name != "study" or not word.startswith("--output")]
        assert main([name, *words, *SHORTENED.get(name, "").split()]) == 0, line


@pytest.fixture(scope="module")
def readers_files(tmp_path_factory):
    """What the examples take for granted."""
    folder = tmp_path_factory.mktemp("manual")
    zoo.train(workdir=folder / "runs/lenet", steps=30, set={"data.holdout": 0.1})
    write_folder(folder / "pets", ["cat", "dog"])
    for name in ("stimuli", "scans"):
        shutil.copytree(folder / "pets/cat", folder / name)
    for name, image in zip(("a", "b", "seven"), bands(3)[0], strict=True):
        Image.fromarray(image).save(folder / f"{name}.png")
    np.save(folder / "human_it.npy", 1 - np.corrcoef(bands(8)[0].reshape(8, -1)))
    return folder


@each_page
def test_examples_run(page, readers_files, tmp_path, monkeypatch):
    examples = list(examples_in(page))
    trains_its_own = re.search(r'workdir="?runs/lenet', page.read_text())
    ignored = shutil.ignore_patterns("runs") if trains_its_own else None
    monkeypatch.chdir(shutil.copytree(readers_files, tmp_path / "work", ignore=ignored))
    monkeypatch.setattr(registry, "_MODELS", dict(registry._MODELS))
    names = {"zoo": zoo}
    for kind, text in examples:
        if kind == "zoo":
            run_command(text)
        elif HEAVY.search(text):
            compile(text, page.name, "exec")
        else:
            exec(text, names)


def test_every_function_is_in_the_python_page():
    page = (ROOT / "docs/python.md").read_text()
    assert [name for name in zoo.__all__ if not re.search(rf"`(zoo\.)?{name}\b", page)] == []


@each_page
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in titles
            ]
