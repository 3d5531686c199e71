"""Trains a model into a run folder. The same command again resumes it.

Example: zoo train --model=lenet --dataset=mnist --workdir=runs/lenet
"""

import functools
import os
import sys
import traceback
from typing import Any

from absl import flags

from zoo.cli import shared_flags
from zoo.errors import ZooError, for_caller
from zoo.reports.headlines import headline, set_size_rows
from zoo.reports.tables import aligned


def define_flags(values: flags.FlagValues) -> None:
    string, integer, number = (
        functools.partial(define, default=None, flag_values=values)
        for define in (flags.DEFINE_string, flags.DEFINE_integer, flags.DEFINE_float)
    )
    string("model", help="a name from `zoo list models` (default lenet)")
    string("dataset", help="a name, tfds:NAME, a folder, a table or an .npz file (default digits)")
    string("config", help="a TOML recipe, or a name from `zoo list configs`")
    string("workdir", help="the run folder; by default the recipe's own, under runs/")
    number("epochs", help="the length of the run, in passes over the data")
    integer("steps", help="the length of the run in steps; replaces --epochs")
    integer("batch_size", help="examples a step, over all devices")
    number("learning_rate", help="the schedule's highest rate")
    integer("seed", help="decides the first weights, the order, augmentation and dropout")
    string("precision", help="float32 or bfloat16")
    string("task", help="classify, for labels that look like numbers or lists of tags")
    string("init_from", help="a checkpoint or published weights to start from")
    flags.DEFINE_multi_string("freeze", None, "globs of layers to keep, as in 'conv*,fc1'", values)
    integer("checkpoint_every", help="also keep a checkpoint every so many steps")
    shared_flags.data_dir(values)
    shared_flags.settings(values, "data.holdout=0.1")
    string("coordinator", help="HOST:PORT of process 0, for several processes")
    integer("num_processes", help="how many processes take part")
    integer("process_id", help="this process's number, from 0")
    flags.DEFINE_bool("distributed", False, "take those three from the cluster", values)


def run(operands: list[str], **options: Any) -> None:
    import jax

    from zoo import sharding
    from zoo.api.train import train_run

    try:
        folder, split, metrics = train_run(**options)
    except Exception as error:
        if not jax.distributed.is_initialized():
            raise
        # An ordinary exit would wait minutes for the other processes, and keep the port.
        explained = isinstance(error, ZooError | jax.errors.JaxRuntimeError)
        print(f"error: {error}" if explained else traceback.format_exc(), file=sys.stderr)
        print("Start all the processes again to resume.", file=sys.stderr, flush=True)
        os._exit(1)
    if sharding.is_writer():
        print(for_caller(f"Run folder: {folder.path}\nReport: {folder.report}"))
        if rows := set_size_rows(metrics):
            print(aligned(rows))
        print(f"{split} {headline(metrics)}" if split else "Nothing was held out to score.")
