"""RSA with bootstrap intervals, against rsatoolbox.

    python benchmarks/rsa.py --bootstraps 1000

Both score a model's RDM against four subjects' by Kendall's tau-a, resample the images, and find
the noise ceiling once. The RDMs are random and of 92 images, unless --rdms names measured ones.
"""

import argparse
import time
import warnings

import numpy as np
import rsatoolbox
from scipy.spatial.distance import pdist, squareform

from zoo.data.rdms import read_rdms
from zoo.interpret.rsa import compare


def ours(model: np.ndarray, subjects: np.ndarray, bootstraps: int) -> list[float]:
    result = compare({"model": model}, subjects, bootstraps, permutations=0)
    score = result["layers"]["model"]
    return [score["tau_a"], *result["noise_ceiling"], *score["tau_a_ci95"]]


def theirs(model: np.ndarray, subjects: np.ndarray, bootstraps: int) -> list[float]:
    data, fixed = rsatoolbox.rdm.RDMs(subjects), rsatoolbox.model.ModelFixed("model", model)
    # Its default also finds the ceiling in every sample, which is work that ours does not do.
    result = rsatoolbox.inference.eval_bootstrap_pattern(
        fixed, data, method="tau-a", N=bootstraps, boot_noise_ceil=False
    )
    tau = rsatoolbox.rdm.compare(fixed.predict_rdm(), data, "tau-a").mean()
    return [tau, *result.noise_ceiling, *np.percentile(result.evaluations, [2.5, 97.5])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bootstraps", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--rdms", help="a .npy file of two or more subjects")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "Noise ceiling for tau")
    rng = np.random.default_rng(0)
    if options.rdms:
        subjects = read_rdms(options.rdms, np.load(options.rdms).shape[-1])
    else:
        truth = rng.normal(size=(92, 20))
        subjects = np.stack([pdist(rng.normal(truth), "correlation") for _ in range(4)])
    model = pdist(rng.normal(squareform(subjects.mean(axis=0)), 0.1), "correlation")

    seconds: dict[str, list[float]] = {"zoo": [], "rsatoolbox": []}
    answers = {}
    for _ in range(options.rounds):
        for name, analyse in zip(seconds, (ours, theirs), strict=True):
            started = time.perf_counter()
            answers[name] = analyse(model, subjects, options.bootstraps)
            seconds[name].append(time.perf_counter() - started)
    line = "{:<11}{:.2f} s; tau-a {:.7f}, ceiling {:.7f} to {:.7f}, interval {:.3f} to {:.3f}"
    for name, times in seconds.items():
        print(line.format(name, np.median(times), *answers[name]))
    print(f"{np.median(seconds['rsatoolbox']) / np.median(seconds['zoo']):.1f} times as fast")


if __name__ == "__main__":
    main()
