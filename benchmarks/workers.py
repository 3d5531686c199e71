"""One side of one row, in a process of its own that takes steps when it is told to."""

import contextlib
import dataclasses
import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from cases import CASES, Case

# PyTorch's variants, as a mode and an environment. It is faster when glibc keeps freed memory.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": "4000000000", "MALLOC_TRIM_THRESHOLD_": "4000000000"}
TORCH_VARIANTS = {
    "channels_last": ("channels_last", _KEEP_MEMORY),
    "eager": ("eager", _KEEP_MEMORY),
    "default_malloc": ("channels_last", {}),
    "compile": ("compile", _KEEP_MEMORY),
}


def environment(device: str, variant: str | None = None) -> dict[str, str]:
    settings = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}  # The sides share the card.
    if device == "cpu":
        settings |= {"JAX_PLATFORMS": "cpu", "CUDA_VISIBLE_DEVICES": ""}
    return os.environ | settings | (TORCH_VARIANTS[variant][1] if variant else {})


class WorkerFailed(Exception):
    """The process ended without an answer; its own message is on standard error."""


class Worker:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process
        self.peak_bytes = 0

    def seconds(self, steps: int) -> float:
        """The time of one step, out of `steps`."""
        assert self.process.stdin and self.process.stdout
        print(steps, file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        if not line:
            raise WorkerFailed
        seconds, self.peak_bytes = json.loads(line)
        return seconds


@contextlib.contextmanager
def worker(row: str, side: str, variant: str | None, **settings: Any) -> Iterator[Worker]:
    request = json.dumps({"row": row, "side": side, "variant": variant, **settings})
    with subprocess.Popen(
        [sys.executable, __file__, request],
        env=environment(settings["device"], variant),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        yield Worker(process)


def _zoo(case: Case, precision: str) -> Callable[[int], Any]:
    """The trainer's own loop, with shuffling, augmentation and metrics."""
    import zoo
    from zoo.api.workloads import workload

    model = case.model
    if case.registered:
        from flax_peer import Stock

        model = "stock"
        zoo.register_model(model, Stock)
    work = workload(
        model,
        case.mode,
        batch_size=case.batch_size,
        precision=precision,
        image_size=case.image_size,
        architecture=json.loads(json.dumps(case.architecture)),  # Lists, as in a recipe.
        set=[f"data.channels={case.channels}"],
    )
    return lambda steps: work.run(steps)


def _peak_bytes(side: str, device: str) -> int:
    """On CPU the whole process's, libraries included; on a GPU that of the arrays on the card."""
    if device == "cpu":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    if side == "torch":
        import torch

        return torch.cuda.max_memory_allocated()
    import jax

    return jax.devices("gpu")[0].memory_stats()["peak_bytes_in_use"]


def serve(row: str, side: str, variant: str, precision: str, device: str, scale: int) -> None:
    case = dataclasses.replace(CASES[row], batch_size=CASES[row].batch_size * scale)
    answers, sys.stdout = sys.stdout, sys.stderr
    if side == "torch":
        import torch_peer

        if (torch_peer.DEVICE == "cuda") != (device == "gpu"):
            sys.exit("This PyTorch cannot use the GPU.")
        run = torch_peer.prepare(case, precision, TORCH_VARIANTS[variant][0])
    elif side == "flax":
        import flax_peer

        run = flax_peer.prepare(case, precision)
    else:
        run = _zoo(case, precision)
    for steps in map(int, sys.stdin):
        started = time.perf_counter()
        run(steps)
        seconds = (time.perf_counter() - started) / steps
        print(json.dumps([seconds, _peak_bytes(side, device)]), file=answers, flush=True)


if __name__ == "__main__":
    serve(**json.loads(sys.argv[1]))
