"""The values that the templates render for one contrast."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import pandas as pd

from degbench.analysis.result import ContrastSummary, ContrastTables, MethodOutcome
from degbench.report import messages
from degbench.report.figure_index import read_index
from degbench.report.html.formatting import format_count
from degbench.report.html.parts import ContrastPart, Figures
from degbench.studies.summary import Outline

_LEADING_COLUMNS = ("symbol", "probe", "log2_fold_change", "difference", "fdr", "p_value")
_SUPPORT_COLUMNS = ("supporting_methods", "survives_leave_one_out")


class Overview(NamedTuple):
    """A contrast's entry at the top of the page; small enough to keep for every contrast."""

    anchor: str
    summary: ContrastSummary
    called_count: int
    top_genes: list[str]
    recommendation: str
    checks: Sequence[Outline]


def build_overview(tables: ContrastTables, part: ContrastPart, anchor: str) -> Overview:
    called = tables.genes[messages.is_called(tables)]
    labels = [] if called.empty else messages.get_gene_labels(called.head(20))
    top_genes = list(dict.fromkeys(labels))[:5]
    return Overview(
        anchor, tables.summary, len(called), top_genes, part.recommendation, part.checks
    )


def select_gene_columns(genes: pd.DataFrame) -> pd.DataFrame:
    """Put the main columns first, for narrow screens, and drop those with only empty values."""
    names = dict.fromkeys([*_LEADING_COLUMNS, *_SUPPORT_COLUMNS, *genes])
    empty = {"symbol": "", "floored": 0, "control": False, "blank_in": ""}
    return genes[[n for n in names if n in genes and genes[n].dropna().ne(empty.get(n)).any()]]


def get_headings(summary: ContrastSummary) -> dict[str, str]:
    """Return the headings that depend on the kind of data, by column name."""
    headings = {"probe": summary.id_name.capitalize()}
    return headings | ({"mean_expression": "Mean log2 CPM"} if summary.is_counts else {})


def build_method_table(summary: ContrastSummary) -> pd.DataFrame:
    rows = []
    for method in summary.methods:
        remarks = [
            "Gives the gene list." if method.name == summary.method else "",
            f"Did not run: {method.failure}" if method.failure else "",
            "" if method.has_p_values or method.failure else "FDR from permutations.",
            "No support for the adjusted result." if method.unadjusted else "",
            "It calls too many genes here: see the calibration." if method.inflated else "",
            method.caveat,
        ]
        is_comparable = not (method.failure or method.unadjusted or method.name == summary.method)
        called_count = None if method.failure else method.called
        shared_count = method.shared_with_main if is_comparable else None
        rows.append((method.label, called_count, shared_count, " ".join(filter(None, remarks))))
    return pd.DataFrame(rows, columns=["Test", "Called", "Shared", "Remarks"])


def split_permutation_table(tables: ContrastTables) -> dict[str, pd.DataFrame]:
    if tables.permutation_fdr.empty:
        return {}
    labels = messages.get_method_labels(tables.summary)
    return {
        labels.get(name, name): rows.drop(columns=["method", "unadjusted"], errors="ignore")
        for name, rows in tables.permutation_fdr.groupby("method", sort=False)
    }


def group_figures(part: ContrastPart) -> dict[str, list[Figures]]:
    """Group the figures by the prefix of their names; the default group is `gene`."""
    groups: dict[str, list[str]] = {"sample": [], "overlap": [], "gene": [], "calibration": []}
    if part.figures is None:
        return {prefix: [] for prefix in groups}
    for entry in read_index(part.figures):
        groups.get(entry.name.split("_")[0], groups["gene"]).append(entry.name)
    return {prefix: [Figures(part.figures, names)] for prefix, names in groups.items()}


def format_agreement(summary: ContrastSummary, called_count: int) -> str:
    """Describe how many of the main method's `called_count` genes the other methods call."""
    others = [m for m in summary.methods if m.name != summary.method and not m.failure]
    peers = [method for method in others if not (method.unadjusted or method.inflated)]
    peer_label = peers[0].label if len(peers) == 1 else f"the {len(peers)} other tests"
    if not peers:
        text = "No other test gives a comparable list."
    elif called_count:
        peers.sort(key=lambda method: method.shared_with_main)
        fractions = [method.shared_with_main / called_count for method in peers]
        low, middle, high = (_format_percent(reduce(fractions)) for reduce in (min, median, max))
        text = (
            f"{low} of these genes are also called by {peer_label}."
            if fractions[0] == fractions[-1]
            else f"Across {peer_label}, a median of {middle} of these genes are called too, "
            f"from {low} for {peers[0].label} to {high} for {peers[-1].label}."
            f"{_format_caveats(peers[0], peers[-1])}"
        )
    elif (top := max(peers, key=lambda method: method.called)).called:
        text = (
            f"Other tests that call some genes: {sum(m.called > 0 for m in peers)} of {len(peers)},"
            f" led by {top.label} with {top.called:,}.{_format_caveats(top)}"
        )
    else:
        text = f"No gene is called by {peer_label} either."
    if count := sum(method.inflated for method in others):
        text += f" Not counted: {format_count(count, 'test')} found to call too many."
    if count := sum(method.unadjusted for method in others):
        tests = format_count(count, "test")
        text += f" Not counted as support: {tests} run without the adjustment."
    return text


def _format_caveats(*methods: MethodOutcome) -> str:
    return "".join(f" ({method.label}: {method.caveat})" for method in methods if method.caveat)


def _format_percent(fraction: float) -> str:
    """Round to a whole percentage, but never to 0% or 100%."""
    return f"{min(max(fraction, 0.01), 0.99) if 0 < fraction < 1 else fraction:.0%}"
