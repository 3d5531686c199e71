"""Optimised images: their speed beside torch-lucent's, and how far they drive their channels.

    python benchmarks/visualization.py speed [--layer=layer3] [--steps=8]
    python benchmarks/visualization.py drive CHECKPOINT DATASET LAYER ... [--sheet=FILE.png]

`speed` optimises 16 channels of resnet18.imagenet at 224 pixels on the CPU, each side in a process
of its own. It needs `pip install --no-deps torch-lucent`, and kornia, decorator and ipython.
`lucent` is called as its README shows. `lucent_tuned` has frozen weights, channels-last tensors
and a model that ends at the layer. Both batch the 16 channels.

`drive` draws 32 channels that some image of the dataset activates, and compares each one's mean
on its optimised image with that on the dataset's best.
"""

import argparse
import functools
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from workers import environment

CHANNELS, SIDE, DRAWN = 16, 224, 32
SIDES = ("zoo", "lucent", "lucent_tuned")


def prepare_zoo(layer: str) -> Callable[[int], Any]:
    import zoo

    net = zoo.load("resnet18.imagenet")
    return lambda steps: zoo.visualize(net, layer, range(CHANNELS), steps=steps)


def prepare_lucent(layer: str, tuned: bool) -> Callable[[int], Any]:
    import collections

    import kornia
    import timm
    import torch
    from lucent.optvis import objectives, param, render, transform

    # lucent was written for kornia 0.4, which had these at the top, and compares versions as text.
    kornia.get_rotation_matrix2d = kornia.geometry.transform.get_rotation_matrix2d
    kornia.warp_affine = kornia.geometry.transform.warp_affine
    transform.KORNIA_VERSION = "0.4.1"

    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    if tuned:
        parts = list(model.named_children())
        kept = parts[: [name for name, _ in parts].index(layer) + 1]
        model = torch.nn.Sequential(collections.OrderedDict(kept)).requires_grad_(False)
        model = model.eval().to(memory_format=torch.channels_last)
    goal = objectives.Objective.sum([objectives.channel(layer, i, i) for i in range(CHANNELS)])
    return lambda steps: render.render_vis(
        model,
        goal,
        functools.partial(param.image, SIDE, batch=CHANNELS),
        thresholds=(steps,),
        progress=False,
        show_image=False,
        fixed_image_size=SIDE,  # Or its padding would make the network's input larger than ours.
    )


def time_side(side: str, layer: str, steps: int) -> None:
    """Prints the seconds of a first call of one step, and of each step of a second call."""
    run = prepare_zoo(layer) if side == "zoo" else prepare_lucent(layer, side == "lucent_tuned")
    for count in (1, steps):
        started = time.perf_counter()
        run(count)
        print((time.perf_counter() - started) / count)


def speed(layer: str, steps: int, side: str | None) -> None:
    if side:
        return time_side(side, layer, steps)
    step = {}
    for side in SIDES:
        command = [sys.executable, *sys.argv, f"--side={side}"]
        settings = environment("cpu", None if side == "zoo" else "channels_last")
        first, step[side] = map(float, subprocess.check_output(command, env=settings).split())
        ratio = step[side] / step["zoo"]
        print(
            f"{side}: {step[side]:.3f} s a step, {ratio:.2f}x the zoo's; first call {first:.1f} s"
        )


def drive(
    checkpoint: str, dataset: str, layers: list[str], steps: int | None, sheet: str | None
) -> None:
    import zoo
    from zoo.reports.stimuli import Stimuli

    net = zoo.load(checkpoint)
    means = zoo.extract(net, layers, dataset, pool="mean", split="all")
    live = [(layer, unit) for layer in layers for unit in np.flatnonzero(means[layer].max(0) > 0)]
    # Each layer has the same chance, or the widest would have nearly all the draws.
    chances = np.array([1 / means[layer].shape[1] for layer, _ in live])
    picks = np.random.default_rng(0).choice(len(live), DRAWN, False, chances / chances.sum())
    images, labels, ratios = [], [], []
    for layer in layers:
        if units := [live[pick][1] for pick in sorted(picks) if live[pick][0] == layer]:
            made = zoo.visualize(net, layer, units, steps=steps).images
            reached = net.activations(made, layer, pool="mean")[layer][range(len(units)), units]
            ratios += list(reached / means[layer].max(axis=0)[units])
            images += list(made)
            labels += [f"{layer} {unit}" for unit in units]
            print(layer, *(f"{each:.2f}" for each in ratios[-len(units) :]), flush=True)
    print(
        f"{sum(each > 1 for each in ratios)} of {DRAWN} beyond the dataset's best; "
        f"lowest {min(ratios):.2f}x, median {np.median(ratios):.2f}x"
    )
    if sheet:
        Stimuli(np.array(images), labels, np.array(ratios), None).save(sheet, columns=8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    jobs = parser.add_subparsers(required=True)
    timing, driving = jobs.add_parser("speed"), jobs.add_parser("drive")
    timing.set_defaults(job=speed)
    timing.add_argument("--layer", default="layer3")
    timing.add_argument("--steps", type=int, default=8)
    timing.add_argument("--side", choices=SIDES, help=argparse.SUPPRESS)
    driving.set_defaults(job=drive)
    driving.add_argument("checkpoint")
    driving.add_argument("dataset")
    driving.add_argument("layers", nargs="+")
    driving.add_argument("--steps", type=int)
    driving.add_argument("--sheet")
    arguments = vars(parser.parse_args())
    arguments.pop("job")(**arguments)


if __name__ == "__main__":
    main()
