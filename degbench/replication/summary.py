"""Check that contrasts can be combined, combine them, and put the outcome into words."""

from collections.abc import Sequence
from itertools import combinations

import pandas as pd

from degbench.common.errors import InputError, format_list
from degbench.replication.concordance import REPLICATION_LEVEL, find_reversed, tabulate_concordance
from degbench.replication.genes import combine_genes
from degbench.replication.study import StudyResult
from degbench.settings.findings import ReplicationSettings
from degbench.studies.summary import Summary

_MIN_SHARED_FRACTION = 0.1
_SHOWN_COLUMNS = ["symbol", "direction", "fdr", "log2_fold_change", "ci_low", "ci_high", "i2"]
_METHOD = (
    "Each study was analysed alone, and genes were matched by symbol. The p-value tests whether a "
    "gene changes, in one direction, in at least {} of the studies (partial conjunction; Benjamini "
    "and Heller 2008). The pooled change is a random-effects estimate by REML, with a modified "
    "Hartung-Knapp interval. With few studies that interval is wide, and often spans zero for a "
    "gene that replicates: its direction is then surer than its size. I² is the percentage of the "
    "studies' differences that their own errors do not explain."
)


def _check_studies(studies: Sequence[StudyResult]) -> None:
    for first, second in combinations(studies, 2):
        if first.kind != second.kind:
            raise InputError(
                f"{first.name} ({first.description['change']}) and {second.name} "
                f"({second.description['change']}) estimate different kinds of change."
            )
        if shared := first.profiles.find_shared(second.profiles):
            names = (a if a == b else f"{a} = {b}" for a, b in shared)
            raise InputError(
                f"{first.name} and {second.name} share samples ({format_list(names, 6)}), so one "
                "cannot replicate the other. Use only one of them, or add those samples to "
                "`exclude` in one."
            )


def _check_shared_genes(studies: Sequence[StudyResult]) -> None:
    """Each study must be linked to the first, directly or through others."""
    linked, rest = [studies[0]], {study.name: study for study in studies[1:]}
    for study in linked:
        for other in list(rest.values()):
            count = len(study.genes.index.intersection(other.genes.index))
            if count > _MIN_SHARED_FRACTION * min(len(study.genes), len(other.genes)):
                linked.append(rest.pop(other.name))
    if rest:
        other = next(iter(rest.values()))
        own, theirs = (format_list(item.genes["symbol"][:3]) for item in (studies[0], other))
        raise InputError(
            f"{studies[0].name} (genes such as {own}) shares few genes with {other.name} "
            f"({theirs}). Genes are matched by symbol: give a data set that lacks symbols "
            "`annotation` or, for Entrez or Ensembl ids, `organism`."
        )


def _describe_genes(genes: pd.DataFrame, study_count: int, min_studies: int, fdr: float) -> str:
    called = genes[genes["fdr"] <= fdr]
    counts = called["direction"].value_counts().reindex(["up", "down", "both"]).dropna()
    parts = format_list(
        f"{n:,.0f} {name.replace('both', 'in both directions')}" for name, n in counts.items()
    )
    text = (
        f"{len(called):,} of {genes['fdr'].count():,} genes change in one direction in at least "
        f"{min_studies} of the {study_count} studies, at an FDR of {fdr:g}"
    )
    if called.empty:
        return f"{text}."
    return f"{text} ({parts}). Strongest: {format_list(called['symbol'][:5])}."


def _describe_reversal(names: list[str], study_count: int) -> str:
    if not names:
        return ""
    others = "those of the other studies" if len(names) < study_count else "each other"
    return (
        f"Warning: the changes of {format_list(names)} run against {others}. Groups may be "
        "reversed: check `reference` and `test`."
    )


def describe_absent(symbols: list[str], genes: pd.DataFrame) -> str:
    known = set(genes["symbol"].str.upper().tolist())
    if absent := [symbol for symbol in symbols if symbol.upper() not in known]:
        return f"There is no forest plot of {format_list(absent)}, which no two studies measure."
    return ""


def summarize_replication(
    name: str, studies: Sequence[StudyResult], settings: ReplicationSettings, fdr: float
) -> Summary:
    """Raises `InputError` for contrasts that share samples, or share few genes."""
    _check_studies(studies)
    _check_shared_genes(studies)
    min_studies = settings.min_studies
    genes, concordance = (
        combine_genes(studies, min_studies, fdr),
        tabulate_concordance(studies, fdr),
    )
    reversed_names = find_reversed(concordance)
    summary = Summary.create(f"Replication: {name}".strip(": "), _METHOD.format(min_studies))
    texts = [
        _describe_reversal(reversed_names, len(studies)),
        _describe_genes(genes, len(studies), min_studies, fdr),
        describe_absent(settings.forest_genes, genes),
    ]
    summary.outline.conclusion = " ".join(filter(None, texts))
    rows = (
        {"study": study.name, **study.description, "genes": len(study.genes)}
        | {"called": (study.genes["fdr"] <= fdr).sum()}
        | {"may_be_reversed": study.name in reversed_names}
        for study in studies
    )
    summary.add_table("genes", genes, "The genes that replicate best", _SHOWN_COLUMNS)
    summary.add_table("studies", pd.DataFrame(rows), "The studies")
    caption = (
        "Of the shared genes that a study calls, the fractions that change in the same direction "
        f"in the other, and that do so with a one-sided p-value below {REPLICATION_LEVEL:g}"
    )
    summary.add_table("concordance", concordance, caption)
    return summary
