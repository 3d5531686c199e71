"""Reads measured representational dissimilarity matrices (RDMs)."""

import os

import numpy as np
from numpy.typing import ArrayLike

from zoo.errors import ZooError
from zoo.files import PathLike, input_path

FEWEST_IMAGES, MOST_IMAGES = 4, 2000

Source = PathLike | ArrayLike

_SHAPES = "[n, n], [subjects, n, n] or [subjects, repeats, n, n]"


def read_rdms(source: Source, images: int) -> np.ndarray:
    """Each subject's upper triangle, [subjects, pairs], from a .npy file or an array.

    Repeats are averaged. `images` is the number of rows that the matrices must have.
    """
    is_file = isinstance(source, str | os.PathLike)
    name = str(source) if is_file else "The array of RDMs"
    stack = _mapped(name) if is_file else np.asarray(source)
    _check_shape(stack, name, images)
    upper = np.triu_indices(images, 1)
    stack = stack.reshape(len(stack) if stack.ndim > 2 else 1, -1, images, images)
    subjects = np.empty((len(stack), len(upper[0])))
    for number, repeats in enumerate(stack):
        matrix = repeats.mean(axis=0, dtype=np.float64)
        _check_values(matrix, upper, f"{name}, subject {number}," if len(stack) > 1 else name)
        subjects[number] = matrix[upper]
    return subjects


def _mapped(path: str) -> np.ndarray:
    """Mapping reads only the header, so a wrong size is refused at once. It never unpickles."""
    local = input_path(path)
    try:
        return np.lib.format.open_memmap(local, mode="r")
    except OSError as error:
        raise ZooError(f"Cannot read {path}: {error.strerror}. Name a .npy file.") from None
    except (ValueError, EOFError):
        if local.suffix.lower() != ".npy":
            raise ZooError(
                f"RDMs are read from .npy files, and {path} is not one. Load it (scipy.io.loadmat "
                f"reads MATLAB's files), and write {_SHAPES} with numpy.save."
            ) from None
        raise ZooError(
            f"{path} is not a whole .npy file of numbers. Write it with numpy.save, as {_SHAPES}."
        ) from None


def _check_shape(stack: np.ndarray, name: str, images: int) -> None:
    if stack.dtype.kind not in "biuf":
        raise ZooError(f"{name} holds {stack.dtype}, and must hold real numbers.")
    if stack.ndim not in (2, 3, 4) or stack.shape[-1] != stack.shape[-2] or not stack.size:
        raise ZooError(
            f"{name} has the shape {list(stack.shape)}, and must be {_SHAPES}. Put subjects first; "
            "scipy.spatial.distance.squareform makes a triangle square."
        )
    if (rows := stack.shape[-1]) != images:
        raise ZooError(
            f"{name} is {rows} x {rows}, but there are {images} images. Give one image for each "
            "row, in the same order."
        )
    if not FEWEST_IMAGES <= images <= MOST_IMAGES:
        raise ZooError(
            f"RDMs can be compared for {FEWEST_IMAGES} to {MOST_IMAGES:,} images, not {images:,}."
        )


def _check_values(matrix: np.ndarray, upper: tuple[np.ndarray, ...], name: str) -> None:
    above, below = matrix[upper], matrix.T[upper]

    def first(wrong: np.ndarray) -> str:
        return f"row {upper[0][wrong.argmax()]}, column {upper[1][wrong.argmax()]}"

    if (missing := ~np.isfinite(above) | ~np.isfinite(below)).any():
        raise ZooError(
            f"{name} has no number at {first(missing)}, or at its mirror image. Fill in both "
            "triangles, or leave that image out."
        )
    if (uneven := np.abs(above - below) > 1e-4 * np.abs(above).max()).any():
        raise ZooError(
            f"{name} is not symmetric at {first(uneven)}. Copy one triangle to the other, or "
            "average the matrix with its transpose."
        )
    if np.ptp(above) == 0:
        raise ZooError(f"{name} gives every pair the same value, so there is nothing to compare.")
    # Cross-validated distances can be negative, so a diagonal of zeros is always accepted.
    if (matrix.diagonal() > max(above.mean(), 1e-4 * np.abs(above).max())).all():
        raise ZooError(
            f"{name} has high values on its diagonal, so it holds similarities. Give "
            "dissimilarities, such as 1 minus the correlation."
        )
