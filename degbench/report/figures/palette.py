"""Colours and markers."""

import zlib
from typing import Any

DARK, GREY, LIGHT = "#1d2733", "#8a8a8a", "#c5cad1"
# From the colour-blind-safe schemes of Okabe and Ito, and of Paul Tol.
BLUE, VERMILION, GREEN, PINK = "#0072b2", "#d55e00", "#009e73", "#cc79a7"
ORANGE, SKY, BLACK, INDIGO = "#e69f00", "#56b4e9", "#000000", "#332288"
WINE, OLIVE, TEAL, PURPLE, FOREST = "#882255", "#999933", "#44aa99", "#aa4499", "#117733"

# There are more methods than distinguishable colours, so markers differ too.
_METHOD_STYLES = {
    "welch": (ORANGE, "o"),
    "anova": (SKY, "s"),
    "wilcoxon": (BLACK, "^"),
    "sam": (GREEN, "D"),
    "rvm": (PINK, "v"),
    "limma": (BLUE, "P"),
    "varmixt": (WINE, "X"),
    "smvar": (VERMILION, "*"),
    "mann_whitney": (BLACK, "<"),
    "golub": (TEAL, "p"),
    "t_type": (INDIGO, ">"),
    "stabilized_t_type": (PURPLE, "h"),
    "fold_change": (OLIVE, "d"),
    "moderated_welch": (FOREST, "o"),
    "joint_t": (VERMILION, "D"),
    "default": (BLACK, "o"),
    "limma_trend": (INDIGO, "P"),
    "limma_robust": (TEAL, "X"),
    "treat": (WINE, "s"),
    "cyber_t": (OLIVE, "^"),
    "ibmt": (PURPLE, "D"),
    "shrinkage_t": (FOREST, "v"),
    "stabilized_t_type_prose": (PINK, "h"),
    "control": (GREY, "x"),
}
_FALLBACK_COLORS = ("#ee3377", "#663333", "#33bbee", "#225555", "#997700", "#cc3311")
_FALLBACK_MARKERS = ("H", "8", "d", "p", "<", ">", "*")
GROUP_COLORS = (BLUE, ORANGE, GREEN, PINK, INDIGO, SKY, WINE, OLIVE, BLACK)
_GROUP_MARKERS = "os^Dv<>p"


def get_method_style(name: str) -> dict[str, Any]:
    code = zlib.crc32(name.encode())
    fallback = (options[code % len(options)] for options in (_FALLBACK_COLORS, _FALLBACK_MARKERS))
    color, marker = _METHOD_STYLES.get(name, fallback)
    return {"color": color, "marker": marker}


def get_group_style(index: int, colors: tuple[str, ...] = GROUP_COLORS) -> dict[str, Any]:
    marker = _GROUP_MARKERS[index % len(_GROUP_MARKERS)]
    return {"color": colors[index % len(colors)], "marker": marker}
