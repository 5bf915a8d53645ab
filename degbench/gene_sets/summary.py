"""Test a contrast's gene sets, and put the outcome into words."""

import numpy as np
import pandas as pd

from degbench.analysis.model import ContrastModel
from degbench.checks.check import Check
from degbench.common.errors import InputError, MethodError, format_list
from degbench.gene_sets.alignment import estimate_group_shifts
from degbench.gene_sets.matching import MatchedSets
from degbench.gene_sets.table import build_set_table
from degbench.studies.summary import Plot, Summary

_PLOTTED_SET_COUNT = 20
_SHOWN_COLUMNS = ["set", "size", "comparison", "direction", "fdr", "camera_fdr", "leading_genes"]
_QUESTIONS = (
    "The two tests answer different questions, and both allow for genes that vary together. fry "
    "(Giner and Smyth 2016) asks whether a set's genes changed at all, on average in one "
    "direction; the p-value and FDR are its own. camera (Wu and Smyth 2012) asks whether they "
    "changed more than the other genes did. That is a stronger claim, for which small studies "
    "rarely have the power. Where much of the genome changes, fry calls many sets, and camera "
    "shows which of them stand out. The leading genes changed most clearly in the set's direction."
)


def _describe_outcome(table: pd.DataFrame, threshold: float) -> str:
    called, camera_count = (
        table[table["fdr"] <= threshold],
        (table["camera_fdr"] <= threshold).sum(),
    )
    text = (
        f"Of the sets tested ({table['p_value'].count():,}), {len(called):,} changed (fry) and "
        f"{camera_count:,} changed more than the other genes (camera), at an FDR of {threshold:g}."
    )
    names = [f"{row.set} ({row.direction})" for row in called.head(3).itertuples()]
    if names:
        text += f" Strongest: {format_list(names)}."
    if len(empty := table.loc[table["size"] == 0, "set"]):
        text += f" Not tested, for lack of measured genes: {format_list(empty, 3)}."
    return text


def check_gene_sets(model: ContrastModel, matched: MatchedSets) -> Check:
    try:
        table = build_set_table(model, matched, shifts := estimate_group_shifts(model))
    except MethodError as error:
        raise InputError(f"`gene_sets` cannot be tested on this contrast: {error}") from None
    text = _QUESTIONS
    if shifts.any():
        text += f" Unchanged genes differed between the groups by {np.ptp(shifts):.3f} (log2), as"
        text += " they do when most changes go one way, and that shift was removed for these tests."
    if "comparison" in table:
        text += " Each row is for the pair of groups that differs most, adjusted for that choice."
    if matched.credits:
        text += f" The sets are from {'; and '.join(matched.credits)}."
    summary, threshold = Summary.create("Gene sets", text), model.analysis.fdr
    summary.outline.conclusion = " ".join([_describe_outcome(table, threshold), *matched.coverage])
    summary.add_table("gene_sets", table, "The strongest sets", _SHOWN_COLUMNS)
    plot = Plot(
        name="gene_sets_plot",
        title="The strongest gene sets",
        caption="Each test's FDR, to the right for a set that went up and to the left for one "
        f"that went down. Beyond the dashed lines it is below {threshold:g}. The numbers in "
        "brackets are the measured genes.",
        kind="sets",
        guide=threshold,
    )
    columns = ["set", "size", "direction", "fdr", "camera_direction", "camera_fdr"]
    summary.add_plot(table.dropna(subset="fdr").head(_PLOTTED_SET_COUNT)[columns], plot)
    return Check("gene_sets", summary)
