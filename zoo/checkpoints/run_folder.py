"""A run folder: its recipe, its metrics and its checkpoints. docs/checkpoints.md has the format."""

import contextlib
import itertools
import json
import os
import shutil
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any

import filelock
import tomli_w

from zoo import recipes
from zoo.config import Recipe
from zoo.errors import ZooError, listed
from zoo.files import PathLike, local_path, replacing_own

RUNS = Path("runs")
Row = dict[str, Any]


class RunFolder:
    def __init__(self, path: PathLike) -> None:
        self.path = local_path(path)
        self.config = self.path / "config.toml"
        self.metrics = self.path / "metrics.jsonl"
        self.report = self.path / "report.html"
        self.checkpoints = self.path / "checkpoints"

    @classmethod
    def newest(cls) -> "RunFolder":
        """The run under runs/ that trained last. Results saved beside a run do not count."""
        runs = []
        for path in RUNS.rglob("config.toml"):
            with contextlib.suppress(OSError):  # Someone else's run, perhaps.
                if steps := (run := cls(path.parent)).steps():
                    runs.append((run.checkpoint(steps[-1]).stat().st_mtime_ns, run.path))
        if not runs:
            raise ZooError(f"There is no run under {RUNS}/. Train one, or give --checkpoint.")
        return cls(max(runs)[1])

    def steps(self) -> list[int]:
        """Only a folder that is absent has none. A glob would hide any other error as well."""
        try:
            names = os.listdir(self.checkpoints)  # noqa: PTH208
        except (FileNotFoundError, NotADirectoryError):
            return []
        return sorted(int(name) for name in names if name.isascii() and name.isdecimal())

    def require_steps(self) -> list[int]:
        if not (steps := self.steps()):
            raise ZooError(f"{self.path} holds no checkpoint, so it is not a trained run's folder.")
        return steps

    def checkpoint(self, step: int) -> Path:
        return self.checkpoints / str(step)

    def choose(self, which: str | None) -> Path:
        """The checkpoint that `RUN`, `RUN@STEP` or `RUN@best` means."""
        steps = self.require_steps()
        if which is None and steps == [0]:
            raise ZooError(
                f"{self.path} holds only its untrained step 0. Run its training command again, "
                f"or ask for {self.path}@0."
            )
        if which is None:
            return self.checkpoint(steps[-1])
        if which == "best":
            best = best_step([row for row in self.read_metrics() if row["step"] in steps])
            if best is None:
                raise ZooError(
                    f"{self.path} has no validation score, and a test score never chooses a step. "
                    "Train with --set=data.holdout=0.1, or take the last step."
                )
            return self.checkpoint(best)
        if not which.isdecimal() or int(which) not in steps:
            raise ZooError(f"{self.path} has no step {which!r}. It has: best, {listed(steps, 40)}.")
        return self.checkpoint(int(which))

    def read_metrics(self) -> list[Row]:
        """The whole lines of metrics.jsonl; a kill can cut the last one short."""
        rows = []
        with contextlib.suppress(FileNotFoundError):
            for line in self.metrics.read_bytes().splitlines():
                with contextlib.suppress(ValueError):
                    rows.append(json.loads(line))
        return rows

    def read_recipe(self) -> Recipe | None:
        """The recipe that this folder is used for, if any."""
        if self.config.exists():
            return recipes.validated(Recipe, recipes.read_file(self.config))
        if taken := [
            each for each in (self.metrics, self.report, self.checkpoints) if each.exists()
        ]:
            weights = f", with --init_from={self.path} to go on from its weights" * bool(
                self.steps()
            )
            raise ZooError(
                f"{taken[0]} exists without a config.toml. Choose another --workdir{weights}."
            )
        return None

    def write_recipe(self, recipe: Recipe) -> None:
        with replacing_own(self.config) as draft:
            draft.write_text(tomli_w.dumps(recipe.model_dump(exclude_none=True)), encoding="utf-8")

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other processes out. The system frees the lock however this one ends."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise ZooError(
                f"Another process is training in {self.path}. Wait for it, or choose another "
                "--workdir."
            ) from None
        try:
            yield
        finally:
            lock.release()

    def set_aside(self, step: int) -> None:
        """Moves a damaged checkpoint out of the way, without deleting what is left of it."""
        names = (f"{step}.damaged{number or ''}" for number in itertools.count())
        name = next(name for name in names if not (self.checkpoints / name).exists())
        self.checkpoint(step).rename(self.checkpoints / name)

    def keep_only(self, steps: Container[int]) -> None:
        """Deletes other checkpoints, and what an interrupted save or deletion left behind."""
        for step in self.steps():
            if step not in steps:
                self.checkpoint(step).rename(self.checkpoints / f"{step}.deleted-tmp")
        for leftover in self.checkpoints.glob("[0-9]*-tmp*"):
            shutil.rmtree(leftover)


def best_step(rows: list[Row]) -> int | None:
    """The step with the highest validation score; the latest, among equals."""
    scored = [(row["val_score"], row["step"]) for row in rows if "val_score" in row]
    return max(scored)[1] if scored else None
