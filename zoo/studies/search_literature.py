"""Published visual-search results, to show beside ours."""

import numpy as np

from zoo.data.search.behaviour import Curve

STIMULI = {"feature": "Feature", "conjunction": "Conjunction", "2v5": "2 among 5s"}

# Nicholson and Prinz (2019), from github.com/NickleDave/visual-search-nets at 0.3.1: test
# accuracy, as the mean of 4 or 5 replicates. Keys are the experiment and the network.
NETWORK_SET_SIZES = (1, 2, 4, 8)
NETWORKS = {
    ("exp1", "VGG16"): {
        "feature": (1.0, 1.0, 0.992, 0.930),
        "conjunction": (1.0, 0.998, 0.972, 0.894),
        "2v5": (1.0, 0.901, 0.715, 0.634),
    },
    ("exp1", "AlexNet"): {
        "feature": (1.0, 1.0, 0.994, 0.948),
        "conjunction": (1.0, 1.0, 0.980, 0.926),
        "2v5": (0.988, 0.823, 0.636, 0.603),
    },
    ("exp2", "AlexNet"): {
        "feature": (1.0, 1.0, 0.999, 1.0),
        "conjunction": (1.0, 1.0, 1.0, 0.962),
        "2v5": (0.999, 0.999, 0.975, 0.860),
    },
    ("control", "AlexNet"): {
        "feature": (1.0, 0.999, 0.994, 0.941),
        "conjunction": (1.0, 1.0, 0.985, 0.925),
        "2v5": (0.918, 0.722, 0.549, 0.510),
    },
}


def _people(stimulus: str, times: list[list[int]], errors: list[list[float]]) -> Curve:
    accuracy = 1 - np.mean(errors, axis=0) / 100
    return Curve(f"people, {stimulus}", np.array([3, 6, 12, 18]), accuracy, np.array(times))


# Wolfe, Palmer and Horowitz (2010), with the display on until the response: mean correct
# reaction times in ms and errors in percent, for absent and then present targets.
PEOPLE = {
    "feature": _people(
        "feature",
        [[437, 430, 424, 426], [395, 404, 408, 413]],
        [[1.8, 1.6, 1.3, 0.7], [2.3, 2.3, 2.2, 3.1]],
    ),
    "conjunction": _people(
        "conjunction",
        [[565, 631, 787, 955], [515, 534, 591, 650]],
        [[1.9, 1.5, 1.2, 1.1], [2.2, 2.6, 3.0, 4.9]],
    ),
    "2v5": _people(
        "2v5",
        [[814, 1192, 1825, 2244], [687, 839, 1119, 1332]],
        [[1.7, 1.3, 1.2, 1.3], [1.9, 1.8, 5.2, 9.3]],
    ),
}


def published_curves() -> list[Curve]:
    """Experiment 1's networks, then people."""
    networks = [
        Curve(f"{network}, {stimulus}", np.array(NETWORK_SET_SIZES), np.array(accuracy))
        for (experiment, network), curves in NETWORKS.items()
        if experiment == "exp1"
        for stimulus, accuracy in curves.items()
    ]
    return [*networks, *PEOPLE.values()]
