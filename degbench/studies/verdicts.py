"""Evaluate each study's claim parts, and merge them into one verdict per claim."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from degbench.common.tables import read_table
from degbench.methods.registry import MethodRegistry
from degbench.studies.basis import BASES, Basis, split_by_basis
from degbench.studies.criteria import (
    DIFFERS,
    INCONCLUSIVE,
    NOT_REPRODUCED,
    NOT_RUN,
    REPRODUCED,
    WORST_FIRST,
    Claim,
    find_worst_verdict,
)
from degbench.studies.hirakawa2008 import claims as hirakawa
from degbench.studies.hirakawa2008.published import add_table1
from degbench.studies.jeanmougin2010 import claims as jeanmougin
from degbench.studies.jeanmougin2010.published import add_run_times, add_table3
from degbench.studies.jeanmougin2010.ranges import describe_ranges, tabulate_ranges
from degbench.studies.records import NotMeasuredError, Records
from degbench.studies.summary import Summary

PAPERS = {"hirakawa2008": hirakawa.CLAIMS, "jeanmougin2010": jeanmougin.CLAIMS}
PART_COLUMNS = [
    *("id", "study", "part", "required", "value", "low", "high"),
    *("verdict", "decides", "basis", "basis_detail"),
]
_TEXT_COLUMNS = ("id", "part", "required", "basis", "basis_detail", "method", "source")


def _evaluate_claim(
    claim: Claim, study: str, records: Records, basis: Basis, can_decide: bool
) -> list[tuple[Any, ...]]:
    """Return the columns from `part` to `decides`."""
    try:
        parts = list(claim.checks[study](records))
        if not any(part.is_decisive and part.verdict != NOT_RUN for part in parts):
            raise NotMeasuredError("the cells that it concerns")
    except NotMeasuredError as error:
        text = f"the configuration of {study} lacks {error}"
        return [(text, "", *[np.nan] * 3, NOT_RUN, False)] if can_decide else []
    return [
        (
            *(part.text, part.requirement, *map(float, part.estimate)),
            *(basis.qualify_verdict(part.verdict), can_decide and part.is_decisive),
        )
        for part in parts
    ]


def evaluate_claim_parts(study: str, records: Records, protocol: str) -> pd.DataFrame:
    """The data closest to the paper's decide. Parts on other data are shown for comparison."""
    groups = list(split_by_basis(study, records, protocol))
    rows = [
        (claim.id, study, *columns, *basis)
        for claims in PAPERS.values()
        for claim in claims
        if study in claim.checks
        for index, (basis, selection) in enumerate(groups)
        for columns in _evaluate_claim(claim, study, selection, basis, can_decide=index == 0)
    ]
    return pd.DataFrame(rows, columns=PART_COLUMNS)


def _count_names(verdicts: pd.Series) -> list[str]:
    counts = verdicts.value_counts()
    return [
        f"{count} {'differ' if name == DIFFERS and count > 1 else name}"
        for name in WORST_FIRST[::-1]
        if (count := counts.get(name, 0))
    ]


def _describe_worst_part(parts: pd.DataFrame) -> tuple[str, str]:
    """Return the worst verdict, and a sentence on the median part with that verdict.

    A part has no value if an FDR is never attained or a method gives no result.
    """
    verdict = find_worst_verdict(set(parts["verdict"]))
    totals = ", ".join(_count_names(parts["verdict"]))
    if missing_count := (parts["verdict"] == NOT_RUN).sum():
        totals += f", {missing_count} without a value"
    worst = parts[parts["verdict"] == verdict].sort_values("value", kind="stable")
    row = worst.iloc[len(worst) // 2]
    interval = f"95% interval {row.low:.3g} to {row.high:.3g}"
    error = interval if row.low < row.high else "no Monte Carlo error"
    prefix = f"Parts: {totals}. Typical of '{verdict}': " if len(parts) > 1 else ""
    return verdict, f"{prefix}{row.part} is {row.value:.3g} ({error}; required: {row.required})."


def _select_basis(parts: pd.DataFrame, verdict: str) -> tuple[str, list[str]]:
    """Return a verdict's basis and its details, from the decisive `parts`.

    One part suffices for a failure, so that has the strongest basis among the failing parts.
    Any other verdict needs every part, so it has the weakest.
    """
    if verdict in (NOT_REPRODUCED, DIFFERS):
        parts = parts[parts["verdict"] == verdict]
        parts = parts[parts["basis"] == min(parts["basis"], key=BASES.index)]
    details = list(filter(None, dict.fromkeys(parts["basis_detail"])))
    return max(parts["basis"], key=BASES.index), details


def _merge_parts(claim: Claim, parts: pd.DataFrame, failures: Mapping[str, str]) -> dict[str, str]:
    decisive = parts[parts["decides"].astype(bool)]
    verdict, observed = _describe_worst_part(decisive) if len(decisive) else (NOT_RUN, "")
    gaps = [f"{study} was not run" for study in claim.checks if study not in set(parts["study"])]
    is_unconfigured = (parts["verdict"] == NOT_RUN) & (parts["required"].fillna("") == "")
    gaps += parts.loc[is_unconfigured, "part"].tolist()
    if reasons := " ".join(failures[study] for study in claim.checks if study in failures):
        verdict, observed = NOT_RUN, f"{reasons} {observed and f'From the other data: {observed}'}"
    elif verdict == NOT_RUN:
        observed = "; ".join(gaps)
    elif verdict == REPRODUCED and gaps:
        verdict = INCONCLUSIVE
    basis, details = "", list[str]()
    if verdict != NOT_RUN:
        basis, details = _select_basis(decisive, verdict)
        details += gaps
    columns = {"observed": observed.strip(), "verdict": verdict}
    return columns | {"basis": basis, "basis_detail": "; ".join(details)}


def merge_claims(parts: pd.DataFrame, failures: Mapping[str, str]) -> pd.DataFrame:
    return pd.DataFrame(
        {"id": claim.id, "paper": paper, "claim": claim.statement, "published": claim.published}
        | _merge_parts(claim, parts[parts["id"] == claim.id], failures)
        | {"criterion": claim.criterion, "figure": claim.figure}
        for paper, claims in PAPERS.items()
        for claim in claims
    )


def count_verdicts(claims: pd.DataFrame) -> str:
    """Return the tally by basis."""
    sentences = [
        f"{basis.capitalize()}: {', '.join(_count_names(verdicts))}."
        for basis in BASES
        if len(verdicts := claims.loc[claims["basis"] == basis, "verdict"])
    ]
    if not_run_count := (claims["verdict"] == NOT_RUN).sum():
        sentences.append(f"Not run: {not_run_count}.")
    return " ".join(sentences)


def judge_claims(
    study_directories: Mapping[str, Path], failures: Mapping[str, str], registry: MethodRegistry
) -> Summary:
    """Merge the finished studies. `failures` says why a study lacks some or all of its data."""

    def read_study_table(study: str, name: str) -> pd.DataFrame:
        return read_table(study_directories[study] / f"{name}.tsv", _TEXT_COLUMNS)

    tables = (read_study_table(study, "claims") for study in study_directories)
    parts = pd.concat(list(filter(len, tables)) or [pd.DataFrame(columns=PART_COLUMNS)])
    claims, ranges, evidence = merge_claims(parts, failures), None, {}
    if "power_sensitivity" in study_directories:
        ranges = tabulate_ranges(read_study_table("power_sensitivity", "outcomes"))
        evidence = describe_ranges(ranges)
    summary = Summary.create(
        "The papers' claims",
        f"{len(claims)} claims by Hirakawa et al. 2008 (H) and Jeanmougin et al. 2010 (J)."
        f" {count_verdicts(claims)} Only a claim that fails on the paper's own protocol and data is"
        f" '{NOT_REPRODUCED}'. With assumed or changed settings, or other data, it '{DIFFERS}',"
        " which does not refute the paper. A claim is checked in parts, each against its 95%"
        " interval, and takes the verdict of its worst part.",
    )
    for claim_id, sentence in evidence.items():
        claims.loc[claims["id"] == claim_id, "observed"] += f" {sentence}"
        summary.outline.text += f" {claim_id}: {sentence}"
    summary.add_table("claims", claims, "Verdicts")
    summary.tables["claim_parts"] = parts
    if "cutoff_table" in study_directories:
        add_table1(summary, read_study_table("cutoff_table", "calls"))
    if "power_simulation" in study_directories:
        simulated = read_study_table("power_simulation", "error_and_power")
        add_table3(summary, simulated, ranges, registry)
    if ranges is not None:
        caption = "The range of J6, J7, J13 and Table 3's grades over other assumed settings"
        summary.add_table("ranges", ranges, caption)
    if "run_times" in study_directories:
        add_run_times(summary, read_study_table("run_times", "run_times"))
    summary.outline.labels = {name: method.label for name, method in registry.items()}
    return summary
