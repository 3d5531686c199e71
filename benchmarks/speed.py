"""Times the zoo, stock Flax and PyTorch's best mode in turns, and prints a Markdown table.

    python benchmarks/speed.py                                   # every row, in float32
    python benchmarks/speed.py 'train/*/128' job --precision float32 bfloat16

The zoo takes steps of its real training loop; the peers take bare steps on one fixed batch. The
row `job` is whole processes on MNIST, read from ZOO_DATA_DIR.
"""

import argparse
import contextlib
import dataclasses
import fnmatch
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cases import CASES
from workers import TORCH_VARIANTS, WorkerFailed, environment, worker

HERE = Path(__file__).resolve().parent
DEFAULT_VARIANTS = {
    "cpu": ["channels_last", "eager", "default_malloc"],
    "gpu": ["channels_last", "eager", "compile"],
}
HOPELESS = 1.3  # A variant so much slower than PyTorch's best after one round takes no more.
COLUMNS = (
    *("work", "precision", "zoo, ms", "stock Flax, ms", "PyTorch, ms", "its best mode"),
    *("speed over PyTorch", "zoo, MiB", "PyTorch's leanest, MiB"),
)


def table_line(*cells: object) -> None:
    def text(cell: object) -> str:
        if isinstance(cell, float):
            return f"{cell:.0f}" if cell >= 100 else f"{cell:.3g}"
        return "" if cell is None else str(cell)

    print("|", " | ".join(map(text, cells)), "|", flush=True)


def compare(row: str, precision: str, args: argparse.Namespace) -> None:
    case = dataclasses.replace(CASES[row], batch_size=CASES[row].batch_size * args.scale)
    sides = [side for side in case.sides if side in args.sides]
    variants = args.torch if "torch" in sides else []
    names = [side for side in sides if side != "torch"] + variants
    settings = {"precision": precision, "device": args.device, "scale": args.scale}
    workers, steps = {}, {}
    with contextlib.ExitStack() as stack:
        for name in names:
            side, variant = ("torch", name) if name in variants else (name, None)
            each = workers[name] = stack.enter_context(worker(row, side, variant, **settings))
            each.seconds(1)
            steps[name] = 1
            for _ in range(3):  # Warms up, and finds how many steps fill a turn.
                steps[name] = max(1, round(args.seconds / each.seconds(steps[name])))
                if steps[name] == 1 and args.device == "cpu":
                    break
        times: dict[str, list[float]] = {name: [] for name in names}
        for _ in range(args.rounds):
            for name in names:
                time.sleep(0.05)  # The last worker's threads stop spinning.
                times[name].append(1e3 * workers[name].seconds(steps[name]))
            fastest = min((min(times[name]) for name in variants), default=0)
            names = [x for x in names if x not in variants or min(times[x]) < HOPELESS * fastest]
    ms = {name: statistics.median(each) for name, each in times.items()}
    memory = {name: each.peak_bytes >> 20 for name, each in workers.items()}
    best = min(variants, key=ms.__getitem__, default=None)
    table_line(
        *(case, precision, ms.get("zoo"), ms.get("flax"), ms.get(best), best),
        f"{ms[best] / ms['zoo']:.2f}x" if best and "zoo" in ms else None,
        *(memory.get("zoo"), min((memory[name] for name in variants), default=None)),
    )


def whole_process(command: list[object], env: dict[str, str]) -> tuple[float, int, str]:
    """Its milliseconds, its peak MiB, and the accuracy on its last line."""
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        arguments = [sys.executable, *map(str, command)]
        process = subprocess.Popen(arguments, env=env, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        elapsed, process.returncode = time.perf_counter() - started, status
        output.seek(0)
        text = output.read()
    scores = re.findall(r"[\d.]+%", text.strip().rpartition("\n")[2])
    if status or not scores:
        print(text, file=sys.stderr)
        raise WorkerFailed
    return 1e3 * elapsed, usage.ru_maxrss >> 10, scores[0]


def compare_jobs(args: argparse.Namespace) -> None:
    variant, runs = args.torch[0], {"cold": [], "warm": [], "peer": []}
    for _ in range(min(args.rounds, 3)):
        with tempfile.TemporaryDirectory() as folder:
            env = environment(args.device) | {"ZOO_CACHE_DIR": f"{folder}/cache"}
            for cache in ("cold", "warm"):
                flags = ["--config=lenet_mnist_quick", f"--workdir={folder}/{cache}"]
                runs[cache].append(whole_process([HERE.parent / "train.py", *flags], env))
            data, recipe = Path(os.environ["ZOO_DATA_DIR"], "mnist"), f"{folder}/warm/config.toml"
            command = [HERE / "torch_peer.py", data, recipe, TORCH_VARIANTS[variant][0]]
            runs["peer"].append(whole_process(command, environment(args.device, variant)))
    peer_ms, peer_memory, peer_score = statistics.median_low(runs["peer"])
    for cache in ("warm", "cold"):
        ms, memory, score = statistics.median_low(runs[cache])
        work = f"whole MNIST job, {cache} cache: {score} (PyTorch {peer_score})"
        ratio = f"{peer_ms / ms:.2f}x"
        table_line(work, "float32", ms, None, peer_ms, variant, ratio, memory, peer_memory)


def parse_arguments() -> argparse.Namespace:
    rows, sides = [*CASES, "job"], ["zoo", "flax", "torch"]
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="rows:\n  " + "\n  ".join(rows),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("rows", nargs="*", default=["*"], help="names or globs")
    add("--precision", nargs="+", choices=["float32", "bfloat16"], default=["float32"])
    add("--device", choices=["cpu", "gpu"], default="gpu" if shutil.which("nvidia-smi") else "cpu")
    add("--sides", nargs="+", choices=sides, default=sides)
    add("--torch", nargs="+", choices=TORCH_VARIANTS, help="the variants of PyTorch to try")
    add("--scale", type=int, default=1, help="multiplies every batch size, to fill a GPU")
    add("--rounds", type=int, default=5)
    add("--seconds", type=float, default=0.4, help="the length of one side's turn")
    args = parser.parse_args()
    for pattern in args.rows:
        if not fnmatch.filter(rows, pattern):
            parser.error(f"no row matches {pattern!r}; --help lists them")
    args.rows = [row for row in rows if any(fnmatch.fnmatch(row, each) for each in args.rows)]
    if "job" in args.rows and "ZOO_DATA_DIR" not in os.environ:
        parser.error("the row `job` needs ZOO_DATA_DIR, the folder that holds mnist/")
    args.torch = args.torch or DEFAULT_VARIANTS[args.device]
    return args


def main() -> None:
    args, failed = parse_arguments(), []
    table_line(*COLUMNS)
    table_line(*["---"] * len(COLUMNS))
    for row in args.rows:
        try:
            if row == "job":
                compare_jobs(args)
            else:
                for precision in args.precision:
                    compare(row, precision, args)
        except WorkerFailed:
            failed.append(row)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
