import os
from pathlib import Path

import pytest

# Workers and the processes that tests start share one GPU.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keeps the tests out of the user's cache. Workers share one, and so share compilations."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base
    os.environ["ZOO_CACHE_DIR"] = str(shared / "cache")
    os.environ["XDG_DATA_HOME"] = str(shared / "data")


@pytest.fixture(autouse=True)
def no_pause_between_retries(monkeypatch):
    monkeypatch.setattr("zoo.downloads.RETRY_SECONDS", (0, 0, 0))


def folder_from(variable):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} does not name the folder of large test data")
    return Path(os.environ[variable])


@pytest.fixture(scope="session")
def reference_data():
    """The folder that holds data/ and reference/."""
    return folder_from("ZOO_TEST_DATA")


@pytest.fixture(scope="session")
def prepared_data():
    """The folder that holds mnist/, fashion_mnist/, cifar10/ and emoji/."""
    return folder_from("ZOO_DATA_DIR")


def pytest_runtest_setup(item):
    if item.get_closest_marker("weights") and os.environ.get("ZOO_TEST_WEIGHTS") != "1":
        pytest.skip("downloads published weights; set ZOO_TEST_WEIGHTS=1")


@pytest.fixture
def no_report(monkeypatch):
    """Drawing a run's report takes longer than a tiny run does."""
    monkeypatch.setattr("zoo.api.train.write_run_report", lambda *_: None)


@pytest.fixture
def on_cpu():
    import jax

    if jax.default_backend() != "cpu":
        pytest.skip("results repeat to the bit only on a CPU")


@pytest.fixture(scope="session")
def band_folder(tmp_path_factory):
    from tests.support import write_folder

    return write_folder(tmp_path_factory.mktemp("bands"), ["a", "b", "c"], each=20)


@pytest.fixture(scope="session")
def band_run(tmp_path_factory, band_folder):
    """A small LeNet that knows a, b and c. Copy the folder before changing it."""
    import zoo
    from tests.support import TINY_LENET

    workdir = tmp_path_factory.mktemp("run")
    settings = TINY_LENET | {"architecture.dropout": 0.1, "data.holdout": 0.2, "evaluations": 3}
    zoo.train(
        "lenet",
        band_folder,
        workdir=workdir,
        steps=90,
        batch_size=16,
        learning_rate=0.01,
        checkpoint_every=30,
        set=settings,
    )
    return workdir
