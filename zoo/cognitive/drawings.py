"""Small pictures written as text: W is white (+1), B black (-1), G grey (0), and / ends a row."""

import numpy as np

from zoo.errors import ZooError

_SHADES = {"W": 1.0, "B": -1.0, "G": 0.0}


def drawn(text: str) -> np.ndarray:
    """The picture [rows, columns] that a text such as "WB/BW" stands for."""
    rows = "".join(text.upper().split()).strip("/").split("/")
    if strays := [letter for letter in "".join(rows) if letter not in _SHADES]:
        raise ZooError(
            f"The picture {text!r} has {strays[0]!r} in it. Write W for white, B for black, "
            "G for grey and / between rows."
        )
    if not rows[0] or len(set(map(len, rows))) > 1:
        raise ZooError(f"The rows of the picture {text!r} must all have one length, as in WB/BW.")
    return np.array([[_SHADES[letter] for letter in row] for row in rows], np.float32)


def spelled(picture: np.ndarray) -> str:
    """The text for the signs of a picture."""
    letters = {shade: letter for letter, shade in _SHADES.items()}
    return "/".join("".join(letters[shade] for shade in row) for row in np.sign(picture).tolist())
