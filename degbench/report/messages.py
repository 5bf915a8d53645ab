"""Labels and text about a contrast, shared by its figures and the HTML report."""

import pandas as pd

from degbench.analysis.result import ContrastSummary, ContrastTables, MethodOutcome


def truncate_text(text: str, width: int = 26) -> str:
    """Truncate the middle of `text`, because related names often differ at the end."""
    text = " ".join(text.split())
    tail = width // 3
    return text if len(text) <= width else f"{text[: width - tail - 1]}…{text[-tail:]}"


def format_fdr(summary: ContrastSummary) -> str:
    return f"{100 * summary.fdr_level:g}% FDR"


def get_change_label(summary: ContrastSummary) -> str:
    return "log2 fold change" if summary.is_logged else "difference"


def get_scale_label(summary: ContrastSummary) -> str:
    return "log2 CPM" if summary.is_counts else "log2" if summary.is_logged else "unlogged"


def is_two_group(summary: ContrastSummary) -> bool:
    return summary.design == "groups" and not summary.is_f_test


def format_comparison(summary: ContrastSummary) -> str:
    labels = [group.label for group in summary.groups]
    if summary.design != "groups":
        return f"{'Slope on' if summary.design == 'slope' else 'Interaction of'} {summary.field}"
    return " v ".join(labels if summary.is_f_test else labels[::-1])


def get_direction_labels(summary: ContrastSummary) -> tuple[str, str]:
    """Name the genes with a negative change, and those with a positive one."""
    if summary.design == "groups":
        test = truncate_text(summary.groups[1].label, 22)
        return f"Lower in {test}", f"Higher in {test}"
    if summary.design == "slope":
        return (
            f"Falls with {truncate_text(summary.field)}",
            f"Rises with {truncate_text(summary.field)}",
        )
    return "Negative interaction", "Positive interaction"


def get_gene_labels(genes: pd.DataFrame) -> list[str]:
    pairs = zip(genes["symbol"].fillna(""), genes["probe"], strict=True)
    return [truncate_text(symbol or probe, 18) for symbol, probe in pairs]


def get_method_labels(summary: ContrastSummary) -> dict[str, str]:
    return {method.name: method.label for method in summary.methods}


def get_main_method(summary: ContrastSummary) -> MethodOutcome:
    default = MethodOutcome(name=summary.method, label=summary.method, citation="")
    return next((method for method in summary.methods if method.name == summary.method), default)


def get_flagged_samples(summary: ContrastSummary) -> set[str]:
    return {sample for note in summary.notes if note.warning for sample in note.samples}


def is_called(tables: ContrastTables) -> pd.Series:
    is_low = tables.genes.get("fdr", pd.Series(dtype=float)) <= tables.summary.fdr_level
    return is_low & ~tables.genes["control"] if len(is_low) else is_low
