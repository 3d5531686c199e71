"""Datasets from folders of images."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from zoo.config import DataConfig
from zoo.data.dataset import Dataset, Examples
from zoo.data.images.store import ImageStore, open_image
from zoo.data.labels import (
    class_name,
    indices_of,
    natural_key,
    ordered_classes,
    spelling_notes,
    usual_spellings,
)
from zoo.data.split_names import mentioned_split, split_folders
from zoo.errors import ZooError, listed
from zoo.files import storable

_JUNK = {"__macosx", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin", "__pycache__"}

# These count as images even if they cannot be read, so that they are reported and not passed over.
IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff"),
    *(".ppm", ".pgm", ".pbm", ".jp2", ".avif", ".heic", ".heif"),
)


def _is_image(entry: os.DirEntry[str]) -> bool:
    if entry.name.lower().endswith(IMAGE_SUFFIXES):
        return entry.is_file() or entry.is_symlink()
    if not entry.is_file():
        return False
    try:
        open_image(entry.path).close()
    except Exception:  # Notes, tables and whatever else lies beside the images.
        return False
    return True


def _walk(
    folder: str, prefix: str, above: tuple[str, ...], strict: bool, others: list[str]
) -> Iterator[str]:
    real = os.path.realpath(folder)
    if real in above:  # A link back up the tree.
        return
    with os.scandir(folder) as listing:
        entries = [e for e in listing if e.name[0] != "." and e.name.lower() not in _JUNK]
    for entry in sorted(entries, key=lambda entry: natural_key(entry.name)):
        if entry.is_dir():
            yield from _walk(entry.path, f"{prefix}{entry.name}/", (*above, real), strict, others)
        elif _is_image(entry):
            yield prefix + entry.name
        elif strict and entry.is_symlink() and not os.path.exists(entry.path):  # noqa: PTH110
            raise ZooError(
                f"{entry.path} is a link to {Path(entry.path).readlink()}, which is not there. It "
                "may stand for a folder of images: mount its disk, or remove the link."
            )
        else:
            others.append(prefix + entry.name)


def images_in(folder: Path, strict: bool = True, others: list[str] | None = None) -> list[str]:
    """The images at any depth, in natural order, as paths relative to the folder.

    With `strict`, a link that leads nowhere is refused. Other files are added to `others`.
    """
    try:
        files = list(_walk(str(folder), "", (), strict, [] if others is None else others))
    except OSError as error:
        raise ZooError(f"Cannot read {error.filename}: {error.strerror}.") from error
    if not files:
        raise ZooError(f"There are no images in {folder} or the folders within it.")
    return files


class _Part(NamedTuple):
    """A folder, and the images at any depth within it."""

    folder: Path
    files: list[str]

    @property
    def loose(self) -> list[str]:
        return [file for file in self.files if "/" not in file]

    def children(self) -> dict[str, "_Part"]:
        children: dict[str, _Part] = {}
        for file in self.files:
            top, _, inner = file.partition("/")
            if inner and top not in children:
                children[top] = _Part(self.folder / top, [])
            if inner:
                children[top].files.append(inner)
        return children

    def unwrapped(self) -> "_Part":
        """Past the folders that only wrap another, as in `archive/` or `seg_train/seg_train/`."""
        if self.loose or len(children := self.children()) > 1:
            return self
        [(name, child)] = children.items()
        return child.unwrapped() if name == self.folder.name or not child.loose else self


Labelled = tuple[list[str], list[str] | None]  # Paths, and their classes if they have any.


def read_folder(folder: Path, config: DataConfig, format_1: bool = False) -> Dataset:
    """Reads `CLASS/image` or a flat folder, with splits above or within the classes.

    With `format_1`, it reads no more into the names than the runs of that format did.
    """
    others: list[str] = []
    files = images_in(folder, not format_1, others)
    root = _Part(folder, files if format_1 else _without_masks(files))
    notes = []
    if masks := len(files) - len(root.files):
        notes.append(f"{masks:,} files in masks/ folders beside images/ are not used.")
    if inside := [file for file in others if "/" in file]:
        notes.append(
            f"{len(inside):,} files are not images, and are not used: {listed(inside, 3)}."
        )
    splits = _splits_of(root, format_1)
    if not splits and not format_1:
        root = root.unwrapped()
        splits = _splits_of(root, format_1)
    doubt, used = None, set()
    inner = [] if splits else _repeated_subfolders(root)
    if splits:
        groups = {name: _labelled(x if format_1 else x.unwrapped()) for name, x in splits.items()}
        doubt = next(filter(None, (_stray_images(x.unwrapped()) for x in splits.values())), None)
        taken = {part.folder.name: name for name, part in splits.items()}
        notes += [f"{top}/ is the split {name}." for top, name in taken.items() if top != name]
        if rest := [top for top in root.children() if top not in taken] + root.loose:
            notes.append(f"Not used, as they are in no split: {listed(rest, 5)}.")
    elif not format_1 and (within := _splits_within_classes(root)):
        groups = within
    elif not format_1 and inner and config.class_folders != "outer":
        groups = {"train": _labelled(root, depth=1 if config.class_folders else 0)}
        doubt = None if config.class_folders else _two_readings(root, inner)
    else:
        groups, doubt = {"train": _labelled(root)}, _stray_images(root)
    if list(groups) == ["train"] and inner:
        used.add("class_folders")
    counts = Counter(name for _, names in groups.values() for name in names or ())
    usual = {name: name for name in counts} if format_1 else usual_spellings(counts)
    notes += spelling_notes(usual)
    classes, examples = ordered_classes(usual.values()), {}
    for split, (paths, names) in groups.items():
        if classes and names is None:
            notes.append(f"The split {split} has no class folders, so it is not used.")
            continue
        labels = None if names is None else indices_of(map(usual.__getitem__, names), classes)
        examples[split] = Examples.from_store(ImageStore(paths, paths, format_1), labels)
    unsplit = not splits and list(groups) == ["train"]
    doubt = None if format_1 else doubt
    dataset = Dataset(
        storable(str(folder)),
        classes or None,
        examples,
        unsplit,
        doubt=doubt,
        in_class_folders=True,
    )
    return dataset.noting(*notes).using(*used)


def _without_masks(files: list[str]) -> list[str]:
    """`CLASS/masks/` beside `CLASS/images/` holds annotations, and no examples."""
    folders = {"/" + file.rpartition("/")[0].lower() for file in files}
    masks = {
        f"{x[:-7]}/{name}" for x in folders if x.endswith("/images") for name in ("mask", "masks")
    }
    return [file for file in files if "/" + file.rpartition("/")[0].lower() not in masks]


def _splits_of(root: _Part, exact: bool) -> dict[str, _Part]:
    children = root.children()
    nested = {name: len(child.loose) < len(child.files) for name, child in children.items()}
    folders = split_folders(nested, root.folder, exact)
    return {split: children[name] for split, name in folders.items()}


def _labelled(part: _Part, depth: int = 0) -> Labelled:
    paths = [f"{part.folder}{os.sep}{file}" for file in part.files]
    if part.loose:
        return paths, None
    return paths, [class_name(file.split("/")[depth]) for file in part.files]


def _stray_images(part: _Part) -> str | None:
    if not part.loose or len(part.loose) == len(part.files):
        return None
    return (
        f"{part.folder} has images outside its class folders ({listed(part.loose, 3)}), so they "
        "have no labels. Move them into a class's folder, or out of the dataset."
    )


def _splits_within_classes(root: _Part) -> dict[str, Labelled]:
    """`cat/train/` and `cat/test/`."""
    groups: dict[str, tuple[list[str], list[str]]] = {}
    for name, child in root.children().items():
        inner = child.children()
        if root.loose or child.loose or not all(map(mentioned_split, inner)):
            return {}
        for top, part in inner.items():
            paths, names = groups.setdefault(str(mentioned_split(top)), ([], []))
            paths += _labelled(part)[0]
            names += [class_name(name)] * len(part.files)
    return dict(groups) if len(groups) > 1 else {}


def _repeated_subfolders(root: _Part) -> list[str]:
    """The names that every folder is divided by: `batch1/cat`, `batch2/cat`.

    Numbers, such as years, are taken for parts of a class.
    """
    children = root.children().values()
    if root.loose or len(children) < 2 or any(child.loose for child in children):
        return []
    names, *others = {tuple(child.children()) for child in children}
    numbered = all(any(map(str.isdigit, name)) and len(name) > 2 for name in names)
    return [] if others or len(names) < 2 or numbered else list(names)


def _two_readings(root: _Part, inner: list[str]) -> str:
    return (
        f"The classes of {root.folder} could be {listed(root.children())}, or the folders within "
        f"each: {listed(inner, 5)}. Say which with --set=data.class_folders=outer or inner or, if "
        "the outer ones are splits, name them train, val and test."
    )
