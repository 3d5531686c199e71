"""Convolution, padding, stride and pooling, step by step."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from zoo.cognitive import kernels
from zoo.cognitive.drawings import drawn
from zoo.config import Globs, Section
from zoo.data.images.store import ImageStore
from zoo.data.preprocessing import Preprocessing
from zoo.errors import ZooError, unknown
from zoo.files import input_path
from zoo.reports.figures import panels
from zoo.reports.findings import Block, Chapter, Findings, Part, Plot, Table, gathered
from zoo.studies.blackboard import HEADROOM, grid, numbers
from zoo.studies.setting_types import Number
from zoo.studies.workspace import Workspace

LONGEST_SIDE = 256


class Settings(Section):
    image: str | None = None  # A file. By default the picture is a face of 9x9.
    size: Annotated[int, Field(ge=1, le=LONGEST_SIDE)] = 96  # The file's longer side, at most.
    drawing: str | None = None  # As in WBW/BBB/WBW.
    kernels: Globs = Field(default=list(kernels.KERNELS))
    own_kernel: Annotated[list[list[Number]], Field(max_length=15)] = Field(default=[])
    padding: Annotated[int, Field(ge=0, le=15)] = 0
    stride: Annotated[int, Field(ge=1, le=LONGEST_SIDE)] = 2
    pool: Annotated[int, Field(ge=1, le=LONGEST_SIDE)] = 2
    pooling: Literal["mean", "max"] = "mean"


def run(settings: Settings, workspace: Workspace) -> Findings:
    picture, bank = _picture(settings), _kernels(settings)
    maps = {
        name: np.asarray(kernels.feature_map(picture, kernel, settings.padding, settings.stride))
        for name, kernel in bank.items()
    }
    pooled = {
        name: np.asarray(kernels.pool(features, settings.pool, settings.pooling))
        for name, features in maps.items()
    }
    first = next(iter(bank))
    results, chapters = gathered(
        _one_step(picture, first, bank[first], maps[first], settings),
        _geometry(picture, bank[first], settings),
        _bank(picture, bank, maps, pooled, settings),
    )
    lead = (
        f"A {_shape(bank[first])} kernel with padding {settings.padding} and stride "
        f"{settings.stride} turns the {_shape(picture)} picture into a {_shape(maps[first])} map, "
        f"and pooling leaves {_shape(pooled[first])}. In all, {picture.size:,} pixels become "
        f"{sum(each.size for each in pooled.values()):,} numbers."
    )
    return Findings("Kernels, stride and pooling", lead, {"picture": picture} | results, chapters)


def _shape(values: np.ndarray) -> str:
    return "\N{MULTIPLICATION SIGN}".join(map(str, values.shape))


def _picture(settings: Settings) -> np.ndarray:
    if settings.image and settings.drawing:
        raise ZooError("Give either image or drawing, not both.")
    if not settings.image:
        picture = drawn(settings.drawing) if settings.drawing else kernels.FACE
        if max(picture.shape) > LONGEST_SIDE:
            raise ZooError(f"A drawing may have at most {LONGEST_SIDE} pixels a side.")
        return picture
    store, row = (
        ImageStore([str(input_path(settings.image))], [settings.image]),
        np.arange(1),
    )
    ((height, width, _),) = store.shapes(row)
    scale = min(1, settings.size / max(height, width))
    shape = (max(1, round(height * scale)), max(1, round(width * scale)), 1)
    grey = Preprocessing(shape=shape, mean=(0.5,), std=(0.5,), draft=True)
    return grey.normalize(store.read(row, grey))[0, ..., 0]


def _kernels(settings: Settings) -> dict[str, np.ndarray]:
    if any(len(row) != len(settings.own_kernel) for row in settings.own_kernel):
        raise ZooError("own_kernel must be square, as in [[0,1,0],[1,-4,1],[0,1,0]].")
    bank = {"own": np.array(settings.own_kernel, np.float32)} if settings.own_kernel else {}
    for name in settings.kernels:
        if name not in kernels.KERNELS:
            raise unknown("kernel", name, kernels.KERNELS)
        bank[name] = kernels.KERNELS[name]
    if not bank:
        raise ZooError("There is no kernel. Name some in kernels, or give own_kernel.")
    return bank


def _draw(axes: Any, picture: np.ndarray, title: str) -> None:
    grid(axes, picture, title, "gray", limit=1, numbered=False)


def _outline(axes: Any, row: int, column: int, size: int) -> None:
    from matplotlib.patches import Rectangle

    square = Rectangle((column - 0.5, row - 0.5), size, size, fill=False, color="#12a150")
    axes.add_patch(square).set(linewidth=2.5, clip_on=False, zorder=5)


def _one_step(
    picture: np.ndarray, name: str, kernel: np.ndarray, features: np.ndarray, settings: Settings
) -> Part:
    row, column = map(int, np.unravel_index(np.abs(features).argmax(), features.shape))
    padded, size = np.pad(picture, settings.padding), len(kernel)
    top, left = row * settings.stride, column * settings.stride
    patch = padded[top : top + size, left : left + size]
    figure, axes = panels(1, 5, height=2.6)
    _draw(axes[0], padded, "1. Place the window")
    _outline(axes[0], top, left, size)
    grid(axes[1], patch, "2. Read its pixels", "gray", limit=1)
    grid(axes[2], kernel, f"3. Take the kernel\n({name})")
    grid(axes[3], patch * kernel, "4. Multiply,\ncell by cell")
    grid(axes[4], features, f"5. Write the sum, {numbers(features[row, column])}")
    _outline(axes[4], row, column, 1)
    blocks: list[Block] = [
        "White is +1, black is -1 and grey is 0. A kernel is a small square of weights: one unit, "
        "which sees one window of the picture. The same weights are used at every place, and "
        "their sums make a feature map.",
        Plot("one_step", figure, "The window where this kernel answers most strongly."),
    ]
    return {}, Chapter("One step", blocks)


def _geometry(picture: np.ndarray, kernel: np.ndarray, settings: Settings) -> Part:
    size = len(kernel)
    cases = [(0, 1), (size // 2, 1), (0, 2), (size // 2, 2), (settings.padding, settings.stride)]
    cases = [case for case in dict.fromkeys(cases) if size <= min(picture.shape) + 2 * case[0]]
    figure, axes = panels(2, len(cases), height=4.9)
    rows, sizes = [], []
    for above, below, (padding, stride) in zip(axes, axes[len(cases) :], cases, strict=False):
        features = np.asarray(kernels.feature_map(picture, kernel, padding, stride))
        _draw(above, np.pad(picture, padding), f"Padding {padding}, stride {stride}")
        _outline(above, 0, 0, size)
        if features.shape[1] > 1:
            _outline(above, 0, stride, size)
            above.patches[-1].set(linestyle=":", edgecolor="#b5179e")
        grid(below, features, f"{_shape(features)} map")
        width = picture.shape[1]
        rows.append(
            [width, size, padding, stride, kernels.output_size(width, size, padding, stride)]
        )
        sizes.append({"padding": padding, "stride": stride, "shape": features.shape})
    blocks: list[Block] = [
        "Padding is a grey border that lets the window reach the edge. The stride is how far the "
        "window moves each time. A picture W wide, a kernel K wide, padding P and stride S give a "
        "map whose width is floor((W - K + 2P) / S) + 1.",
        Plot("geometry", figure, "The first window is solid and the second dotted."),
        Table("sizes", ["W", "K", "P", "S", "width of the map"], rows),
    ]
    return {"sizes": sizes}, Chapter("Padding and stride", blocks)


def _bank(
    picture: np.ndarray,
    bank: dict[str, np.ndarray],
    maps: dict[str, np.ndarray],
    pooled: dict[str, np.ndarray],
    settings: Settings,
) -> Part:
    figure, axes = panels(len(bank), 4, height=2.3 * len(bank))
    for row, (name, kernel) in enumerate(bank.items()):
        shown, weights, features, summary = axes[4 * row : 4 * row + 4]
        limit = HEADROOM * float(np.abs(maps[name]).max())
        _draw(shown, picture, "Picture")
        grid(weights, kernel, f"{name.capitalize()} kernel")
        grid(features, maps[name], "Feature map", limit=limit)
        _outline(features, 0, 0, settings.pool)
        grid(summary, pooled[name], f"Pooled by the {settings.pooling}", limit=limit)
        _outline(summary, 0, 0, 1)
    rows = [
        [name, row + 1, column + 1, value]
        for name, values in pooled.items()
        for (row, column), value in np.ndenumerate(values)
    ]
    blocks: list[Block] = [
        "Each kernel finds its own feature. Pooling then keeps one number for each square of the "
        "map, which says roughly where the feature was. Laid out in a row, these numbers are the "
        "input to the next layer.",
        Plot("maps", figure, "Red is positive and blue negative. One pooling square is outlined."),
        Table("pooled", ["kernel", "row", "column", "pooled value"], rows, shown=0),
    ]
    return {"maps": maps, "pooled": pooled}, Chapter("Several kernels, and pooling", blocks)
