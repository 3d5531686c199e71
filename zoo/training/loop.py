"""The training loop: step, log, score, save, and stop when asked."""

import contextlib
import dataclasses
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from zoo import sharding
from zoo.checkpoints.run_folder import RunFolder
from zoo.errors import get_logger
from zoo.progress import progress_bar
from zoo.training.calendar import Calendar
from zoo.training.log import MetricsLog
from zoo.training.saving import Saver, diverged
from zoo.training.signals import Interrupted, StopRequests
from zoo.training.trainer import History, Trainer

log = get_logger(__name__)

SECONDS_A_TURN = 1.5  # Long enough to hide each call's overhead, short enough to stop promptly.


@dataclasses.dataclass
class Loop:
    trainer: Trainer
    run: RunFolder
    calendar: Calendar
    saver: Saver
    metrics: MetricsLog
    score: Callable[[], dict[str, float]]  # Held-out scores of the trainer's current weights.
    save_seconds: float
    chores: Callable[[], None]  # Python work for later, done while the device is busy.
    stop: StopRequests = dataclasses.field(default_factory=StopRequests)

    def fit(self) -> None:
        trainer = self.trainer
        with self.stop.listening():
            with contextlib.suppress(Interrupted):
                self._steps()
            if self.stop.number:
                self.saver.save(trainer, self.metrics)
                log.warning("Stopped at step %d. The same command resumes the run.", trainer.step)
                self.stop.honour()

    def _steps(self) -> None:
        trainer, count = self.trainer, 1
        self._pause(overdue=False)
        bar = progress_bar(trainer.steps, "Training", " steps", initial=trainer.step)
        with bar, trainer.running() as advance, ThreadPoolExecutor(1) as aside:
            first = trainer.step
            while trainer.step < trainer.steps and not self._stopping:
                count = min(count, self.calendar.next_pause(trainer.step) - trainer.step)
                started = time.monotonic()
                history = advance(count)
                # Several processes must cut the run at the same steps and save together.
                seconds, at_risk, number = sharding.largest_everywhere(
                    time.monotonic() - started, self.saver.seconds_at_risk, self.stop.number
                )
                if trainer.step == first + 1:  # Any sooner, they would slow the step's tracing.
                    aside.submit(self.chores)
                self._record(history)
                bar.set_postfix_str(self._status(history), refresh=False)
                bar.update(count)
                if number:
                    self.stop.number = int(number)
                    return
                self._pause(overdue=at_risk > self.save_seconds)
                count = max(int(count * SECONDS_A_TURN / seconds), 1)

    @property
    def _stopping(self) -> bool:
        return bool(self.stop.number) and not self.trainer.placement.spans_processes

    def _record(self, history: History) -> None:
        """Logs the steps just done. The row of the last one waits for `_pause`."""
        end = self.trainer.step
        step = start = end - len(history["loss"])
        if not (finite := np.isfinite(history["loss"])).all():
            self.saver.flush(self.metrics)
            raise diverged(self.run, start + int(finite.argmin()) + 1)
        while step < end:
            upto = min(self.calendar.next_row(step), end)
            self.metrics.add(
                {name: each[step - start : upto - start] for name, each in history.items()}
            )
            if (step := upto) < end:
                self.metrics.write_row(step, self._epoch(step), {})

    def _pause(self, overdue: bool) -> None:
        """Saves and scores the current step, as far as it is due and not yet done."""
        step = self.trainer.step
        if overdue or self.calendar.saves(step):
            self.saver.save(self.trainer, self.metrics)
        if not (self.metrics.pending and self.calendar.logs(step)):
            return
        scores = {}
        if step in self.calendar.evaluations:
            alone = not self.trainer.placement.spans_processes
            with self.stop.interruptible() if alone else contextlib.nullcontext():
                scores = self.score()
            best = max(
                (row.get("val_score", -np.inf) for row in self.metrics.rows), default=-np.inf
            )
            if "val_score" in scores and scores["val_score"] >= best:
                self.saver.save_best(self.trainer, self.metrics)
        self.metrics.write_row(step, self._epoch(step), scores)

    def _epoch(self, step: int) -> float:
        return step * self.trainer.batch_size / self.trainer.examples

    def _status(self, history: History) -> str:
        status = f"epoch {self._epoch(self.trainer.step):.1f}, loss {history['loss'].mean():.3f}"
        for row in reversed(self.metrics.rows[-1000:]):
            for split in ("val", "test"):
                if f"{split}_score" in row:
                    return f"{status}, {split} {row[f'{split}_score']:.2%}"
        return status
