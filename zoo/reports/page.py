"""Self-contained HTML pages. Every text is escaped, and every picture is inside the file."""

import base64
import io
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from zoo.files import PathLike, replacing
from zoo.reports.figures import save_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def embedded(media_type: str, content: io.BytesIO) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content.getvalue()).decode()}"


def picture(pixels: np.ndarray) -> str:
    """The address of a PNG of [height, width, 1 or 3], with values from 0 to 255."""
    levels = pixels.clip(0, 255).astype(np.uint8)
    content = io.BytesIO()
    Image.fromarray(levels[..., 0] if levels.shape[-1] == 1 else levels).save(content, "PNG")
    return embedded("image/png", content)


def drawing(figure: "Figure") -> str:
    content = io.BytesIO()
    save_figure(figure, content, format="svg", metadata={"Date": None})
    return embedded("image/svg+xml", content)


def write_page(path: PathLike, template: str, **context: Any) -> None:
    with replacing(path) as draft:
        draft.write_bytes(rendered(template, **context))


def rendered(template: str, **context: Any) -> bytes:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("zoo.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(context).encode(errors="backslashreplace")
