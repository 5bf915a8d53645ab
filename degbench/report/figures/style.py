"""The Matplotlib style, and a figure class that applies it whenever it is rendered."""

import io
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from degbench.report.figures.palette import DARK, GREY, GROUP_COLORS

_RC_PARAMS: dict[Any, Any] = {
    # Text is measured in the bundled DejaVu, which is wider than the fonts a viewer falls back on.
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Arial"],
    "font.size": 9,
    "text.parse_math": False,
    "text.color": DARK,
    "axes.edgecolor": GREY,
    "axes.labelcolor": DARK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9.5,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=GROUP_COLORS),
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": DARK,
    "ytick.labelcolor": DARK,
    "grid.color": "#e8ebef",
    "legend.frameon": False,
    "legend.handletextpad": 0.4,
    "legend.columnspacing": 1.2,
    "savefig.dpi": 160,
    "svg.fonttype": "none",
    "svg.hashsalt": "degbench",
}


@contextmanager
def use_style() -> Iterator[None]:
    """Replace the caller's `rcParams` temporarily. Never `yield` a figure inside this context."""
    with matplotlib.style.context(_RC_PARAMS, after_reset=True), warnings.catch_warnings():
        # An SVG viewer draws the text, with its own fonts for glyphs that DejaVu lacks.
        warnings.filterwarnings("ignore", "(?s)Glyph .* missing from")
        yield


class StyledFigure(Figure):
    """Matplotlib creates ticks and resolves fonts at render time, which needs the style again."""

    draw = use_style()(Figure.draw)
    savefig = use_style()(Figure.savefig)

    def _repr_png_(self) -> bytes:
        stream = io.BytesIO()
        self.savefig(stream, format="png", dpi="figure")
        return stream.getvalue()

    def add_legend(self, entries: Mapping[str, Artist], **options: Any) -> None:
        """Add a legend above the axes. Explicit labels preserve those that start with `_`."""
        label_width = max(map(len, entries), default=0) + 6
        options["ncols"] = max(1, int(self.get_figwidth() * 14 // label_width))
        self.legend(list(entries.values()), list(entries), loc="outside upper center", **options)


def create_figure(
    width: float = 5.6, height: float = 4.2, **subplot_options: Any
) -> tuple[StyledFigure, Any]:
    """Return a figure, sized in inches, and its axes. Call this under `use_style`."""
    figure = StyledFigure(figsize=(width, height), layout="constrained")
    FigureCanvasSVG(figure)
    return figure, figure.subplots(**subplot_options)
