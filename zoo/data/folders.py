"""Datasets from folders of images."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path

from zoo.data.dataset import SPLIT_NAMES, Dataset, Examples
from zoo.data.images.store import ImageStore, open_image
from zoo.data.labels import class_name, indices_of, natural_key, ordered_classes
from zoo.errors import ZooError, listed

_JUNK = {"__macosx", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin", "__pycache__"}

# These count as images even if they cannot be read, so that they are reported and not passed over.
_IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff"),
    *(".ppm", ".pgm", ".pbm", ".jp2", ".avif", ".heic", ".heif"),
)

_log = logging.getLogger(__name__)


def _is_image(entry: os.DirEntry[str]) -> bool:
    if entry.name.lower().endswith(_IMAGE_SUFFIXES):
        return entry.is_file() or entry.is_symlink()
    if not entry.is_file():
        return False
    try:
        open_image(entry.path).close()
    except Exception:  # Notes, tables and whatever else lies beside the images.
        return False
    return True


def _walk(folder: str, prefix: str, above: tuple[str, ...]) -> Iterator[str]:
    real = os.path.realpath(folder)
    if real in above:  # A link back up the tree.
        return
    with os.scandir(folder) as listing:
        entries = [e for e in listing if e.name[0] != "." and e.name.lower() not in _JUNK]
    for entry in sorted(entries, key=lambda entry: natural_key(entry.name)):
        if entry.is_dir():
            yield from _walk(entry.path, f"{prefix}{entry.name}/", (*above, real))
        elif _is_image(entry):
            yield prefix + entry.name


def images_in(folder: Path) -> list[str]:
    """The images at any depth, in natural order, as paths relative to the folder."""
    try:
        files = list(_walk(str(folder), "", ()))
    except OSError as error:
        raise ZooError(f"Cannot read {error.filename}: {error.strerror}.") from error
    if not files:
        raise ZooError(f"There are no images in {folder} or the folders within it.")
    return files


def read_folder(folder: Path) -> Dataset:
    """Reads `CLASS/image` or a flat folder, or `train/`, `val/` and `test/` each so."""
    files = images_in(folder)
    by_split = _by_split(folder, files)
    groups = by_split or {"train": ("", files)}
    names = {split: _labels(folder / top, inner) for split, (top, inner) in groups.items()}
    classes = ordered_classes(name for labels in names.values() for name in labels or ())
    splits = {}
    for split, (top, inner) in groups.items():
        labels = names[split]
        if classes and labels is None:
            _log.warning("%s has no class folders, so it is left out.", folder / top)
            continue
        paths = [f"{folder / top}{os.sep}{file}" for file in inner]
        indices = None if labels is None else indices_of(labels, classes)
        splits[split] = Examples.from_store(ImageStore(paths, paths), indices)
    return Dataset(str(folder), classes or None, splits, unsplit=not by_split)


def _by_split(folder: Path, files: list[str]) -> dict[str, tuple[str, list[str]]]:
    """Each split's folder and the files within it; empty if the top folders are not splits."""
    tops: dict[str, list[str]] = {}
    for file in files:
        top, _, inner = file.partition("/")
        if inner:
            tops.setdefault(top, []).append(inner)
    named = [top for top in tops if top.lower() in SPLIT_NAMES]
    others = [top for top in tops if top not in named]
    # Beside `car` and `plane`, a flat `train` is a class.
    nested = any("/" in inner for top in named for inner in tops[top])
    if not named or (others and len(named) == 1 and not nested):
        return {}
    if others:
        _log.warning("Only the splits of %s are used, not %s.", folder, listed(others))
    splits: dict[str, tuple[str, list[str]]] = {}
    for top in named:
        split = SPLIT_NAMES[top.lower()]
        if split in splits:
            raise ZooError(f"{folder} has both {splits[split][0]} and {top}. Keep one of them.")
        splits[split] = (top, tops[top])
    return splits


def _labels(folder: Path, files: list[str]) -> list[str] | None:
    """Each file's class, or None if the folder is not divided into classes."""
    loose = [file for file in files if "/" not in file]
    if loose and len(loose) < len(files):
        _log.warning(
            "%s has images outside its class folders (%s), so it is read without labels. For "
            "labels, move them into a class's folder or out of the dataset.",
            folder,
            listed(loose, 3),
        )
    if loose:
        return None
    tops = [file.partition("/")[0] for file in files]
    if len(set(tops)) == 1 and all(file.count("/") > 1 for file in files):
        _log.warning("%s is read as one class. Is %s the dataset?", folder, folder / tops[0])
    return [class_name(top) for top in tops]
