"""The report's sections on calibration, on studies and on the papers' claims."""

from collections.abc import Iterable
from copy import replace
from pathlib import Path

import pandas as pd

from degbench.analysis.file_names import REPLICATION_FIGURES
from degbench.report.figure_index import INDEX_NAME, FigureEntry
from degbench.report.html.formatting import format_number
from degbench.report.html.parts import ContrastPart, Figures, Section, Table
from degbench.studies.summary import Summary

_MAX_EXPANDED_ROWS, _MAX_CHECK_ROWS = 30, 12


def _merge_intervals(table: pd.DataFrame) -> pd.DataFrame:
    """Merge each pair of `NAME_low` and `NAME_high` columns into the `NAME` column."""
    for name in [name for name in table if f"{name}_low" in table]:
        value, low, high = (table[name + end].map(format_number) for end in ("", "_low", "_high"))
        merged = value.where(low == high, value + " (" + low + " to " + high + ")")
        table = table.assign(**{name: merged}).drop(columns=[f"{name}_low", f"{name}_high"])
    return table


def build_study_section(summary: Summary, figure_directory: Path | None) -> Section:
    outline = summary.outline
    blocks: list[str | Table | Figures] = [*filter(None, (outline.conclusion, outline.text))]
    if figure_directory:
        blocks.append(Figures(figure_directory, [p.name for p in outline.plots], is_wide=True))
    for name, caption in outline.captions.items():
        if (table := summary.tables.get(name, pd.DataFrame())).empty:
            continue
        if "method" in table:
            table = table.assign(method=table["method"].replace(outline.labels))
        blocks.append(Table(_merge_intervals(table), caption, len(table) > _MAX_EXPANDED_ROWS))
    blocks += outline.caveats.values()
    return Section(outline.title, blocks, outline.note)


def find_figures(results: Path) -> Path | None:
    return results / "figures" if (results / "figures" / INDEX_NAME).exists() else None


def _build_short_section(summary: Summary, figures: Figures) -> Section:
    """Show the first rows of each table, without the columns that are blank in them."""
    outline = summary.outline
    blocks: list[str | Table | Figures] = [outline.conclusion, figures, outline.text]
    for name, caption in outline.captions.items():
        table = summary.tables[name]
        if len(rows := table[outline.shown_columns.get(name, table.columns)][:_MAX_CHECK_ROWS]):
            if len(rows) < len(table):
                caption += f": {len(rows)} of the {len(table):,} in {name}.tsv"
            rows = rows.loc[:, (rows.notna() & (rows != "")).any()]
            blocks.append(Table(_merge_intervals(rows), caption))
    return Section(outline.title, blocks)


def _build_check_section(summary: Summary, results: Path) -> Section:
    entries = [FigureEntry(plot.name, plot.title, plot.caption) for plot in summary.outline.plots]
    return _build_short_section(summary, Figures(results, [e.name for e in entries], True, entries))


def load_replication_section(results: Path) -> Section:
    summary = Summary.load(results, "replication")
    section = _build_short_section(summary, Figures(results, REPLICATION_FIGURES, is_wide=True))
    return replace(section, headline=summary.outline.conclusion)


def load_contrast_part(results: Path, check_names: Iterable[str] = ()) -> ContrastPart:
    advice, figures = Summary.load(results, "advice"), find_figures(results)
    checks = [Summary.load(results, name) for name in check_names]
    sections = [_build_check_section(check, results) for check in checks]
    sections += [build_study_section(advice, figures)] if advice.outline.captions else []
    outlines = [check.outline for check in checks]
    return ContrastPart(results, figures, sections, advice.outline.conclusion, outlines)


def build_claims_section(summary: Summary) -> Section:
    """Show the verdicts, followed by a collapsed table of their evidence."""
    if (claims := summary.tables.get("claims", pd.DataFrame()).fillna("")).empty:
        return build_study_section(summary, None)
    tables = summary.tables | {"claims": claims[["id", "claim", "verdict", "basis"]]}
    section = build_study_section(replace(summary, tables=tables), None)
    evidence = claims.filter(
        ["id", "verdict", "published", "criterion", "observed", "basis_detail", "figure"]
    )
    caption = "Each claim's criterion and evidence"
    section.blocks.insert(2, Table(evidence, caption, is_collapsed=True))
    return section
