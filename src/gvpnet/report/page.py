"""What every page is made of: its templates, its pictures and its file."""

import base64
import html
import io
import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import jinja2
import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gvpnet._files import atomic_write
from gvpnet.model.summary import shown_number, shown_share

_STYLE = {
    "svg.fonttype": "none",  # Text stays text, so the browser's fonts cover every script.
    "svg.hashsalt": "gvpnet",
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.limits": (-4, 6),
}
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("gvpnet.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"number": shown_number, "share": shown_share, "commas": "{:,}".format}


@dataclass(frozen=True)
class Report:
    """One HTML page that needs no server or network. A notebook shows it in a frame."""

    html: str = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to a file."""
        with atomic_write(path) as file:
            file.write(self.html.encode(errors="replace"))

    def _repr_html_(self) -> str:
        return (
            '<iframe title="gvpnet report" sandbox="allow-scripts" '
            f'style="width:100%;height:720px;border:0" srcdoc="{html.escape(self.html)}"></iframe>'
        )


@dataclass(frozen=True)
class Picture:
    source: str
    caption: str


def picture(caption: str, draw: Callable[[Axes], Any], projection: str | None = None) -> Picture:
    """Draw on new axes, and return the result as an image's address."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure = Figure((4.0, 3.0))
        axes = figure.add_subplot(projection=projection)
        if projection is None:
            axes.locator_params(nbins=5)
        draw(axes)
        # Once, and not as a layout engine, which would draw every picture twice.
        figure.tight_layout(pad=0.5)
        figure.set_layout_engine(None)
        figure.savefig(file := io.BytesIO(), format="svg", dpi=110, metadata={"Date": None})
    encoded = base64.b64encode(file.getvalue()).decode()
    return Picture(f"data:image/svg+xml;base64,{encoded}", caption)


def render(template: str, **values: Any) -> Report:
    return Report(_TEMPLATES.get_template(template).render(**values))
