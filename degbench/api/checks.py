"""The results of `gene_sets`, `published_table` and `sensitivity`."""

from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from degbench.checks.check import Check


class CheckResult:
    conclusion: str
    verdict: str
    """On a published table under the configured analysis, such as `reproduced`."""
    settings: dict[str, Any]
    """The keywords of `analyze_contrast` that reproduce a published table, if any do."""
    table: pd.DataFrame
    """gene_sets.tsv, reproduction.tsv or sensitivity.tsv."""
    tables: dict[str, pd.DataFrame]
    """All its tables, by file name without the suffix."""

    def __init__(self, check: Check) -> None:
        self.check, outline = check, check.summary.outline
        self.conclusion, self.verdict = outline.conclusion, outline.verdict
        self.settings = dict(check.settings)
        self.tables = {name: table.copy(deep=False) for name, table in check.summary.tables.items()}
        self.table = self.tables[check.name]

    @cached_property
    def figure(self) -> Figure | None:
        from degbench.report.figures.checks import draw_check

        return chart.figure if (chart := draw_check(self.check)) else None

    def __repr__(self) -> str:
        return f"{self.check.summary.outline.title}: {self.conclusion}"

    def _repr_html_(self) -> str:
        table = self.table.head(10).to_html(index=False, na_rep="", float_format="{:.3g}".format)
        return f"<p>{escape(repr(self))}</p>{table}"
