"""Which split a folder or a TFDS split stands for, as a person would read its name."""

import re
from collections.abc import Mapping

from zoo.data.dataset import SPLIT_NAMES
from zoo.errors import ZooError

_WORDS = SPLIT_NAMES | {"dev": "val", "eval": "val", "evaluation": "val", "holdout": "test"}
_FILLERS = {"set", "data", "dataset", "image", "images", "img", "imgs", "split", "dir", "folder"}


def _read(name: str) -> tuple[str | None, tuple[str, ...]]:
    """The split that a name such as `seg_train` or `TestSet` mentions, and its other words."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    words = [re.sub(r"(?<=.)(dataset|set|data|images)$", "", word) for word in words]
    splits = {_WORDS[word] for word in words if word in _WORDS}
    others = tuple(word for word in words if word not in _WORDS and word not in _FILLERS)
    return (splits.pop() if len(splits) == 1 else None), others


def mentioned_split(name: str) -> str | None:
    """`train` for `training_set` and for `bullet_train` alike."""
    return _read(name)[0]


def split_folders(nested: Mapping[str, bool], where: object, exact: bool = False) -> dict[str, str]:
    """Each split's folder, or nothing if these folders are classes.

    `nested` says of each folder whether it has folders of its own. With `exact`, only the names of
    `SPLIT_NAMES` count.
    """
    plain = {name: SPLIT_NAMES[name.lower()] for name in nested if name.lower() in SPLIT_NAMES}
    loose = {} if exact else _loosely_named(nested)
    found = plain | {name: split for name, split in loose.items() if split not in plain.values()}
    # Beside `car` and `plane`, a flat `train` is a class.
    if len(found) == 1 < len(nested) and not any(nested[name] for name in found):
        return {}
    folders: dict[str, str] = {}
    for name, split in found.items():
        if folders.setdefault(split, name) != name:
            raise ZooError(
                f"{where} has both {folders[split]} and {name}, which are both named as the split "
                f"{split}. Keep one of them, or put each split's classes in a folder of its own."
            )
    return folders


def _loosely_named(nested: Mapping[str, bool]) -> dict[str, str]:
    """`seg_train` is a split beside `seg_test`, where `bullet_train` alone is a class."""
    read = {name: (split, rest) for name in nested for split, rest in [_read(name)] if split}

    def is_split(name: str) -> bool:
        split, rest = read[name]
        partners = [other for other, (own, _) in read.items() if own != split]
        alike = any(read[other][1] == rest or nested[other] for other in partners)
        return alike or (nested[name] and not rest)

    return {name: split for name, (split, _) in read.items() if is_split(name)}
