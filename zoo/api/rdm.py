"""`zoo.rdm`: the dissimilarity matrix of extracted features."""

import numpy as np
from numpy.typing import ArrayLike

from zoo.errors import ZooError
from zoo.files import PathLike, check_output, guarded, local_path, protect
from zoo.interpret.distances import fill_dissimilarities
from zoo.memory import require_memory
from zoo.reports.archives import filling


@guarded
def rdm(features: ArrayLike, output: PathLike | None = None) -> np.ndarray:
    """1 minus Pearson's r between each two rows of one layer's `features`, in float32.

    With `output`, an .npy file, the matrix is built there and comes back mapped and read-only.
    """
    array = np.asarray(features)
    if array.dtype.kind not in "biuf" or array.ndim < 2 or array.size < max(2 * len(array), 1):
        raise ZooError(
            "An RDM needs an array with a row of two or more numbers for each image, such as "
            'zoo.read_features("features.npz")["conv5"].'
        )
    patterns, shape = array.reshape(len(array), -1), (len(array), len(array))
    if output is None:
        require_memory(4 * len(array) ** 2, "Holding this matrix", 'Give output="FILE.npy".')
        fill_dissimilarities(patterns, matrix := np.empty(shape, np.float32))
        return matrix
    protect(lambda: _mapped_files(array))
    check_output(output, ".npy")
    with filling(output, shape) as mapped:
        fill_dissimilarities(patterns, mapped)
    return np.load(local_path(output), mmap_mode="r")


def _mapped_files(array: object) -> list[str]:
    """The file behind an array, also through any views of it."""
    if array is None:
        return []
    return (
        [name]
        if (name := getattr(array, "filename", None))
        else _mapped_files(getattr(array, "base", None))
    )
