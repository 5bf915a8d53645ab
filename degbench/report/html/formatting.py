"""Format numbers, lists and table columns as text."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

_MISSING = "–"
_MAX_TEXT_LENGTH = 40
_HEADINGS = {
    "log2_fold_change": "log2 fold change",
    "p_value": "p-value",
    "ci_low": "95% CI, low",
    "ci_high": "95% CI, high",
    "floored": "Floored values",
    "pi0": "π₀",
    "cutoff": "Cut-off",
    "fdr_mean": "FDR, mean",
    "fdr_median": "FDR, median",
    "fdr_75": "FDR, 75th percentile",
    "fdr_90": "FDR, 90th percentile",
    "cut_low": "Lower cut",
    "cut_high": "Upper cut",
    "false_median": "False calls, median",
    "false_90": "False calls, 90th percentile",
    "n_per_group": "Samples per group",
    "survives_leave_one_out": "Survives leave-one-out",
    "i2": "I², %",
    "camera_fdr": "camera's FDR",
    "realized_fdr": "Realised FDR",
}


class Column(NamedTuple):
    heading: str
    kind: Literal["number", "verdict", "text", "prose"]
    cells: list[str]


def format_list(items: Iterable[str]) -> str:
    words = list(items)
    return " and ".join([", ".join(words[:-1]), words[-1]] if len(words) > 1 else words)


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_number(value: float) -> str:
    """Round to three significant figures, keeping every integer digit."""
    if math.isnan(value):
        return _MISSING
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if (magnitude := abs(value)) == 0:
        return "0"
    if magnitude < 0.001 or magnitude >= 1e9:
        return f"{value:.1e}".replace("e-0", "e-")
    return f"{value:,.0f}" if magnitude >= 99.95 else f"{value:#.3g}"


def _format_cell(value: object) -> str:
    # Concrete types come first: checks against abstract classes are slow.
    if isinstance(value, float):
        return format_number(value)
    if isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Real):
        return f"{value:,}" if isinstance(value, Integral) else format_number(float(value))
    return _MISSING if value is None or value is pd.NA else str(value)


def _format_heading(name: str) -> str:
    if name in _HEADINGS or not name.islower() or " " in name:
        return _HEADINGS.get(name, name)
    text = " ".join("FDR" if word == "fdr" else word for word in name.split("_"))
    return text[:1].upper() + text[1:]


def _format_column(name: str, values: pd.Series) -> Column:
    # Counts have a float dtype when some are missing.
    if values.dtype.kind == "f" and values.dropna().mod(1).eq(0).all():
        values = values.astype("Int64") if not (values.abs() >= 1e9).any() else values
    heading, cells = _format_heading(name), [_format_cell(value) for value in values.tolist()]
    if values.dtype.kind in "iuf":
        return Column(heading, "number", cells)
    if name == "verdict":
        return Column(heading, "verdict", cells)
    is_long = max(map(len, cells), default=0) > _MAX_TEXT_LENGTH
    return Column(heading, "prose" if is_long else "text", cells)


def format_columns(frame: pd.DataFrame) -> list[Column]:
    return [_format_column(str(name), values) for name, values in frame.items()]
