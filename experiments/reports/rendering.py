"""Fill in a page's template. Every value is escaped, and figures are embedded."""

import base64
import io
from contextlib import AbstractContextManager
from pathlib import Path

import jinja2
from matplotlib import style
from matplotlib.figure import Figure

from ..evaluation.formatting import number
from ..figures.canvas import STYLE


def house_style() -> AbstractContextManager[None]:
    """Figures are drawn and rendered inside this, so that the user's Matplotlib settings change nothing."""
    return style.context(["default", STYLE])


def render(template: str | Path, **values: object) -> bytes:
    """A page from one of this folder's templates, or from the file of one that extends `layout.html`."""
    path = Path(__file__).parent / template
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader([path.parent, Path(__file__).parent]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    pages.filters |= {"number": number, "picture": _picture}
    return pages.get_template(path.name).render(values).encode(errors="replace")


def _picture(figure: Figure) -> str:
    content = io.BytesIO()
    figure.savefig(content, format="svg", dpi=160, metadata=dict.fromkeys(["Date", "Creator"]))
    return f"data:image/svg+xml;base64,{base64.b64encode(content.getvalue()).decode()}"
