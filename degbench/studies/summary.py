"""A study's results for the report: text, tables and plot specifications."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import pandas as pd
from pydantic import BaseModel

from degbench.common.tables import read_table, write_table

_TEXT_COLUMNS = {"method", "other", "source", "panel", "series", "comparison", "mark", "samples"}
_TEXT_COLUMNS |= {
    "probe",
    "symbol",
    "gene_id",
    "set",
    "leading_genes",
    "study",
    "excluded_sample",
    "relabelled_sample",
    "relabelled_as",
}


class Plot(BaseModel):
    """A figure of one table. `Y_low` and `Y_high` columns become intervals."""

    name: str
    title: str
    caption: str
    kind: Literal["lines", "curves", "dots", "cloud", "lists", "scatter", "bars", "sets"]
    """Lines have a marker per value and curves none. Dots give each series a row, at its `y`.
    Bars give each `x` a row."""
    x: str = ""
    y: str = ""
    x_label: str = ""
    y_label: str = ""
    series: str = "method"
    columns: int = 2
    """Panels per row. The table's `panel` column, if any, names them."""
    guide: float | Literal["diagonal"] | None = None
    log_x: bool = False
    same_scale: bool = True
    warning: str = ""
    """Drawn in the figure, so that a copy of the file keeps it."""


class Outline(BaseModel):
    title: str
    text: str
    note: str = ""
    conclusion: str = ""
    verdict: str = ""
    captions: dict[str, str] = {}
    """The caption of each table that the report shows."""
    shown_columns: dict[str, list[str]] = {}
    """For a table of which the report shows only some columns."""
    plots: list[Plot] = []
    labels: dict[str, str] = {}
    caveats: dict[str, str] = {}
    format: Literal[1] = 1


@dataclass
class Summary:
    outline: Outline
    tables: dict[str, pd.DataFrame]
    """Every table that is saved, including one per plot under the plot's name."""

    @classmethod
    def create(cls, title: str, text: str) -> Self:
        return cls(Outline(title=title, text=text), {})

    def add_table(
        self, name: str, table: pd.DataFrame, caption: str, shown_columns: Iterable[str] = ()
    ) -> None:
        self.tables[name], self.outline.captions[name] = table, caption
        if columns := [column for column in shown_columns if column in table]:
            self.outline.shown_columns[name] = columns

    def add_plot(self, table: pd.DataFrame, plot: Plot) -> None:
        if len(table):
            self.tables[plot.name] = table
            self.outline.plots.append(plot)

    def save(
        self, directory: Path, name: str = "study", expected_tables: Iterable[str] = ()
    ) -> None:
        """Each of `expected_tables` that does not apply is written without rows."""
        (directory / f"{name}.json").write_text(self.outline.model_dump_json(indent=1), "utf-8")
        empty_tables = dict.fromkeys(expected_tables, pd.DataFrame(columns=["method"]))
        for table_name, table in (empty_tables | self.tables).items():
            write_table(table, directory / f"{table_name}.tsv")

    @classmethod
    def load(cls, directory: Path, name: str = "study") -> Self:
        outline = Outline.model_validate_json((directory / f"{name}.json").read_bytes())
        names = [*outline.captions, *(plot.name for plot in outline.plots)]
        return cls(outline, {n: read_table(directory / f"{n}.tsv", _TEXT_COLUMNS) for n in names})
