"""A figure with its caption and data, and its output files."""

import io
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from degbench.common.tables import write_table
from degbench.report.figure_index import FigureEntry, write_index

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_VECTOR_POINTS = 300
_TARGET_SVG_BYTES = 100_000
_RASTER_DPIS = (160, 115, 80)
_INVALID_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
PLACEHOLDER_SVG = """<svg xmlns="http://www.w3.org/2000/svg" width="400" height="40">
<text x="10" y="25" font-family="sans-serif">This figure does not apply to these results.</text>
</svg>"""


@dataclass(frozen=True, eq=False)
class Chart:
    name: str
    title: str
    caption: str
    figure: Figure
    data: pd.DataFrame | None = None

    def __post_init__(self) -> None:
        """Rasterize dense point sets, to limit the size of vector output."""
        for line in (line for axes in self.figure.axes for line in axes.lines):
            if line.get_marker() != "None" and len(line.get_path()) > _MAX_VECTOR_POINTS:
                line.set_rasterized(True)


def save_charts(
    charts: Iterable[Chart], directory: Path, expected_names: Iterable[str] = ()
) -> None:
    """Write each chart's `NAME.svg` and `NAME.tsv`, and replace the index of `directory`.

    Each of `expected_names` without a chart gets placeholders, which the index omits.
    """
    directory.mkdir(parents=True, exist_ok=True)
    for name in expected_names:
        (directory / f"{name}.svg").write_text(PLACEHOLDER_SVG, "utf-8")
        (directory / f"{name}.tsv").write_text("panel\n")
    entries = {}
    for chart in charts:
        (directory / f"{chart.name}.svg").write_bytes(render_svg(chart))
        if chart.data is not None:
            write_table(chart.data, directory / f"{chart.name}.tsv")
        entries[chart.name] = FigureEntry(chart.name, chart.title, chart.caption)
    write_index(directory, entries.values())


def render_svg(chart: Chart) -> bytes:
    metadata = {"Title": chart.title, "Date": None, "Creator": None, "Format": None, "Type": None}
    for dpi in _RASTER_DPIS:
        stream = io.StringIO()
        chart.figure.savefig(stream, format="svg", dpi=dpi, metadata=metadata)
        svg = re.sub(r"\n +", "\n", _INVALID_XML.sub(" ", stream.getvalue())).encode()
        if len(svg) <= _TARGET_SVG_BYTES or b"<image" not in svg:
            break
    return svg
