"""metrics.jsonl and TensorBoard events, which a resumed run continues without gap or repeat."""

import json
import time
from typing import Any

from tensorboard.compat.proto import event_pb2
from tensorboard.summary.writer.record_writer import RecordWriter

from zoo.checkpoints.run_folder import Row, RunFolder
from zoo.files import replacing_own
from zoo.training.trainer import History

EVENTS = "events.out.tfevents"


class MetricsLog:
    """A row gives the mean of the steps since the row before. Only the writer touches files."""

    def __init__(self, run: RunFolder, step: int, progress: dict[str, Any], writer: bool) -> None:
        self.rows = [row for row in run.read_metrics() if row["step"] <= step]
        # A checkpoint can precede its own step's row, and then still holds that row's sums.
        written = bool(self.rows) and self.rows[-1]["step"] == step
        self._sums: dict[str, float] = {} if written else progress.get("sums", {})
        self.pending: int = 0 if written else progress.get("pending", 0)
        self._started = time.monotonic() - progress.get("seconds", 0.0)
        self._run, self._writer = run, writer
        self._events = run.path / f"{EVENTS}.{int(time.time())}.zoo"

    def rewind(self) -> None:
        """Rewrites both files, without any rows from after the checkpoint."""
        if not self._writer:
            return
        with replacing_own(self._run.metrics) as draft:
            draft.write_text("".join(json.dumps(row) + "\n" for row in self.rows))
        for old in self._run.path.glob(f"{EVENTS}.*.zoo"):
            old.unlink()
        self._append_events(
            [event_pb2.Event(file_version="brain.Event:2"), *map(self._event, self.rows)]
        )

    def add(self, history: History) -> None:
        for name, values in history.items():
            # Summed one by one, so that the total does not depend on how steps fell into calls.
            total = self._sums.get(name, 0.0)
            for value in values.tolist():
                total += value
            self._sums[name] = total
        self.pending += len(history["loss"])

    def write_row(self, step: int, epoch: float, scores: dict[str, float]) -> None:
        means = {name: total / self.pending for name, total in self._sums.items()}
        row = {
            "step": step,
            "epoch": round(epoch, 4),
            **means,
            **scores,
            "seconds": self._seconds(),
        }
        self.rows.append(row)
        self._sums, self.pending = {}, 0
        if self._writer:
            with self._run.metrics.open("a") as file:
                file.write(json.dumps(row) + "\n")
            self._append_events([self._event(row)])

    def progress(self) -> dict[str, Any]:
        return {"sums": dict(self._sums), "pending": self.pending, "seconds": self._seconds()}

    def _seconds(self) -> float:
        return round(time.monotonic() - self._started, 3)

    def _append_events(self, events: list[Any]) -> None:
        with self._events.open("ab") as file:
            for event in events:
                RecordWriter(file).write(event.SerializeToString())

    def _event(self, row: Row) -> Any:
        values = [
            {"tag": name, "simple_value": value}
            for name, value in row.items()
            if name not in ("step", "epoch", "seconds")
        ]
        # Rewritten rows keep their spacing, as if the run had never stopped.
        wall_time = time.time() - self._seconds() + row["seconds"]
        return event_pb2.Event(wall_time=wall_time, step=row["step"], summary={"value": values})
