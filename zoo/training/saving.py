"""A run's checkpoints: resuming from the last whole one, saving, and deleting those not kept."""

import time
from pathlib import Path
from typing import Any

import jax
import numpy as np

from zoo import sharding
from zoo.checkpoints import storage
from zoo.checkpoints.description import Description, Weights
from zoo.checkpoints.run_folder import RunFolder, best_step
from zoo.data.record import Record
from zoo.errors import ZooError, get_logger
from zoo.training.calendar import Calendar
from zoo.training.log import MetricsLog
from zoo.training.trainer import Trainer

log = get_logger(__name__)

MOST_WAITING_BYTES = 2**26


def last_whole(run: RunFolder) -> storage.Snapshot | None:
    """The newest checkpoint that reads back right. This changes no file."""
    steps = run.steps()
    for step in reversed(steps):
        try:
            return storage.load_snapshot(run.checkpoint(step))
        except storage.DamagedCheckpoint as error:
            if step == steps[0]:
                raise ZooError(f"{error}\nThere is no earlier one. Use a new --workdir.") from None
            log.warning("%s\nGoing back to the one before it.", error)
    return None


def diverged(run: RunFolder, step: int) -> ZooError:
    steps = run.steps()
    kept = f" The last good checkpoint is {run.path}@{steps[-1]}." if steps else ""
    return ZooError(
        f"The loss became non-finite (NaN or infinite) at step {step}.{kept} In a new --workdir, "
        "try a lower --learning_rate, --set=optimizer.clip_norm=1 or --precision=float32."
    )


class Saver:
    def __init__(
        self, run: RunFolder, description: Description, record: Record, calendar: Calendar
    ) -> None:
        self._record = record
        self._saved: Path | None = None  # The last checkpoint that this process wrote.
        self._run, self._description, self._calendar = run, description, calendar
        self._step: int | None = None
        self._time = time.monotonic()
        self._waiting: storage.Snapshot | None = None

    def resume(self, trainer: Trainer, snapshot: storage.Snapshot) -> dict[str, Any]:
        step = snapshot.weights.description.step or 0
        trainer.restore(step, snapshot.weights.variables, snapshot.optimizer if step else None)
        self._step = step
        return snapshot.progress

    def clear_after(self, step: int) -> None:
        """Makes way for the steps to come, past damaged checkpoints and unfinished saves."""
        if sharding.is_writer():
            for later in self._run.steps():
                if later > step:
                    self._run.set_aside(later)
            self._run.keep_only(self._run.steps())
        sharding.largest_everywhere(0)  # The others wait for the writer.

    @property
    def seconds_at_risk(self) -> float:
        return time.monotonic() - self._time

    def save(self, trainer: Trainer, metrics: MetricsLog) -> None:
        self.flush(metrics)
        if trainer.step != self._step:
            self._write(self._snapshot(trainer, metrics), metrics)
            self._time = time.monotonic()

    def save_best(self, trainer: Trainer, metrics: MetricsLog) -> None:
        """A small state waits in memory for the next save, as a better one may soon replace it."""
        if sum(leaf.nbytes for leaf in jax.tree.leaves(trainer.state)) > MOST_WAITING_BYTES:
            self.save(trainer, metrics)
        elif trainer.step != self._step:
            self._waiting = self._snapshot(trainer, metrics, lasting=True)

    def flush(self, metrics: MetricsLog) -> None:
        """Writes the best step, if it is waiting. No later step may reach the disk before it."""
        waiting, self._waiting = self._waiting, None
        if waiting:
            self._write(waiting, metrics)

    def _snapshot(
        self, trainer: Trainer, metrics: MetricsLog, lasting: bool = False
    ) -> storage.Snapshot:
        variables, optimizer = trainer.on_host(lasting)
        if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves((variables, optimizer))):
            raise diverged(self._run, trainer.step)
        description = self._description.model_copy(update={"step": trainer.step})
        weights = Weights(description, variables, self._record)
        progress = metrics.progress() | {"steps": trainer.steps}
        # At step 0 the optimizer's state is all zeros, and not worth twice the weights' room.
        return storage.Snapshot(weights, optimizer if trainer.step else [], progress)

    def _write(self, snapshot: storage.Snapshot, metrics: MetricsLog) -> None:
        step = snapshot.weights.description.step or 0
        storage.save(self._run.checkpoint(step), snapshot, self._saved)
        self._step, self._saved = step, self._run.checkpoint(step)
        if sharding.is_writer():
            self._run.keep_only(self._calendar.kept(self._run.steps(), best_step(metrics.rows)))
        sharding.largest_everywhere(0)  # No process goes on, or ends, before the save is whole.
