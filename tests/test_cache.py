import os

import numpy as np
import pytest

from tests.support import finish, start
from zoo import ZooError, cache

MEBIBYTE = np.zeros(2**20, np.uint8)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ZOO_CACHE_DIR", str(tmp_path))
    return tmp_path


def test_past_its_limit_the_entries_used_longest_ago_go_and_nothing_else(folder, monkeypatch):
    monkeypatch.setenv("ZOO_CACHE_LIMIT", str(3.5 / 1024))
    own = [folder / "data" / "mnist" / f"{'0' * 32}.npz", folder / "features" / "mine.npz"]
    for path in own:
        path.parent.mkdir(parents=True)
        path.write_bytes(bytes(2**22))
    keys = [cache.key_of(number) for number in range(5)]
    for age, key in enumerate(keys[:3]):
        cache.store("features", key, values=MEBIBYTE)
        os.utime(folder / "features" / f"{key}.npz", (age, age))
    cache.load("features", keys[0])
    cache.store("words", keys[3], values=MEBIBYTE)
    cache.store("words", keys[4], values=MEBIBYTE.repeat(4))
    assert {path.stem for path in folder.rglob("*.npz")} == {
        keys[0],
        keys[2],
        keys[3],
        *(x.stem for x in own),
    }


@pytest.mark.parametrize(
    "damage", [lambda x: x[:100], lambda x: b"", lambda x: x.replace(b"\7", b"\6")]
)
def test_a_damaged_entry_is_a_miss_and_is_then_replaced(damage, folder):
    cache.store("words", key := cache.key_of("a"), values=np.full(999, 7, np.uint8))
    (path := folder / "words" / f"{key}.npz").write_bytes(damage(path.read_bytes()))
    assert cache.load("words", key) is None
    cache.store("words", key, values=[7])
    assert cache.load("words", key)["values"] == [7]


def test_a_cache_that_cannot_be_written_is_only_a_miss(folder, monkeypatch):
    (folder / "file").touch()
    monkeypatch.setenv("ZOO_CACHE_DIR", str(folder / "file" / "cache"))
    cache.store("search", "key", values=[1])
    assert cache.load("search", "key") is None and cache.scratch_space() == (None, 0)
    cache.file_path("key", ".pth").write_text("a download still has a place")


def test_a_limit_that_is_no_number_is_refused(monkeypatch):
    monkeypatch.setenv("ZOO_CACHE_LIMIT", "5GB")
    with pytest.raises(ZooError, match="a number of GiB"):
        cache.limit()


def test_compiled_programs_are_kept_and_heal(folder):
    program = """
import jax, pathlib, os
from zoo.api.compilation import remember_compilations
remember_compilations()
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
hits = []
jax.monitoring.register_event_listener(lambda event, **_: hits.append(event.endswith("cache_hits")))
for turn in range(4):
    jax.clear_caches(), hits.clear()
    jax.jit(jax.numpy.cos)(1.0)
    print(sum(hits))
    for path in pathlib.Path(os.environ["ZOO_CACHE_DIR"]).glob("compiled/*") if turn == 1 else ():
        path.write_bytes(path.read_bytes()[:100])
"""
    output, errors = finish(start("-c", program))
    assert output.split() == ["0", "1", "0", "1"] and "persistent" not in errors
