"""Point labels that overlap neither each other nor the labelled points."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from degbench.report.figures.palette import GREY

_FONT_SIZE = 8
_CHARACTER_WIDTH = 0.62 * _FONT_SIZE
_LEADER_LINE = {"arrowstyle": "-", "color": GREY, "lw": 0.5, "shrinkA": 1, "patchA": None}
# Offsets in points, nearest first.
_OFFSETS = [
    (sign * (8 + min(abs(dy), 60) / 2), dy)
    for step in range(14)
    for dy in dict.fromkeys((10 * step, -10 * step))
    for sign in (1, -1)
]


def label_points(axes: Axes, x: Iterable[float], y: Iterable[float], texts: Iterable[str]) -> None:
    """Add labels in order, omitting any that do not fit. Call this last: it freezes the layout."""
    figure = axes.get_figure(root=True)
    assert figure is not None
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine("none")
    to_inches = figure.dpi_scale_trans.inverted()
    bounds = Bbox(axes.bbox.transformed(to_inches).get_points() * 72)
    points = np.column_stack([list(x), list(y)])
    anchors = (axes.transData + to_inches).transform(points) * 72
    occupied = [Bbox.from_bounds(left - 3, bottom - 3, 6, 6) for left, bottom in anchors]
    for point, (left, bottom), text in zip(points, anchors, texts, strict=True):
        width = _CHARACTER_WIDTH * len(text)
        for dx, dy in _OFFSETS:
            box = Bbox.from_bounds(left + dx - width * (dx < 0), bottom + dy - 4.5, width, 9)
            is_inside = bounds.contains(box.x0, box.y0) and bounds.contains(box.x1, box.y1)
            if not is_inside or box.count_overlaps(occupied):
                continue
            occupied.append(box)
            axes.annotate(
                text,
                tuple(point),
                (dx, dy),
                textcoords="offset points",
                ha="left" if dx > 0 else "right",
                va="center",
                fontsize=_FONT_SIZE,
                bbox={"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.5},
                arrowprops=_LEADER_LINE | {"relpos": (dx < 0, 0.5)} if dy else None,
            )
            break
