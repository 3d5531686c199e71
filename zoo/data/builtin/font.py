"""Capitals on a 14-segment display, drawn for this project."""

# Each segment's two ends, in a box that is two units wide and two high.
SEGMENTS = {
    "top": ((0, 2), (2, 2)),
    "mid_left": ((0, 1), (1, 1)),
    "mid_right": ((1, 1), (2, 1)),
    "bottom": ((0, 0), (2, 0)),
    "upper_left": ((0, 1), (0, 2)),
    "upper_centre": ((1, 1), (1, 2)),
    "upper_right": ((2, 1), (2, 2)),
    "lower_left": ((0, 0), (0, 1)),
    "lower_centre": ((1, 0), (1, 1)),
    "lower_right": ((2, 0), (2, 1)),
    "diag_upper_left": ((0, 2), (1, 1)),
    "diag_upper_right": ((2, 2), (1, 1)),
    "diag_lower_left": ((0, 0), (1, 1)),
    "diag_lower_right": ((2, 0), (1, 1)),
}

_LEFT, _RIGHT = "upper_left lower_left", "upper_right lower_right"
_STEM, _BAR = "upper_centre lower_centre", "mid_left mid_right"
_FORK, _LEGS = "diag_upper_left diag_upper_right", "diag_lower_left diag_lower_right"
_ARMS = "diag_upper_right diag_lower_right"

LETTERS = {
    "a": f"{_LEFT} top {_RIGHT} {_BAR}",
    "b": f"{_LEFT} top diag_upper_right {_BAR} lower_right bottom",
    "c": f"top {_LEFT} bottom",
    "d": f"top {_STEM} {_RIGHT} bottom",
    "e": f"{_LEFT} top {_BAR} bottom",
    "f": f"{_LEFT} top {_BAR}",
    "g": f"top {_LEFT} bottom lower_right mid_right",
    "h": f"{_LEFT} {_BAR} {_RIGHT}",
    "i": f"top {_STEM} bottom",
    "j": f"{_RIGHT} bottom",
    "k": f"{_LEFT} mid_left {_ARMS}",
    "l": f"{_LEFT} bottom",
    "m": f"{_LEFT} {_FORK} {_RIGHT}",
    "n": f"{_LEFT} diag_upper_left diag_lower_right {_RIGHT}",
    "o": f"top {_LEFT} bottom {_RIGHT}",
    "p": f"{_LEFT} top upper_right {_BAR}",
    "q": f"top {_LEFT} bottom {_RIGHT} diag_lower_right",
    "r": f"{_LEFT} top upper_right {_BAR} diag_lower_right",
    "s": "top diag_upper_left mid_right lower_right bottom",
    "t": f"top {_STEM}",
    "u": f"{_LEFT} bottom {_RIGHT}",
    "v": f"diag_upper_left diag_lower_right {_RIGHT}",
    "w": f"{_LEFT} {_LEGS} {_RIGHT}",
    "x": f"{_FORK} {_LEGS}",
    "y": f"upper_left {_BAR} upper_right lower_centre",
    "z": "top diag_upper_right diag_lower_left bottom",
}
