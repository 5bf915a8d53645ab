"""Find the numeric columns of a matrix that describe samples, but are not samples.

A name alone is not enough: `SD_1` may be a Sprague Dawley rat, and `SUM159` is a cell line.
"""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from degbench.common.arrays import Bools, Floats, Ints
from degbench.common.distributions import compute_sample_quantiles, subsample_rows
from degbench.sources.value_type.counts import is_mostly_whole

_SIDE_WORD = re.compile(
    r"se|sem|sd|std|stdev|stddev|stderr|err|error|dev|deviation|var|variance|cv|n?beads?|narrays"
    r"|detection|det|[pq]val(ues?)?|fdr|padj|weights?|flags?|call|snr|bg|bkg|background|noise"
    r"|quality|score|npix|fc|logfc|fold|ratio|diff"
)
_SUMMARY_WORD = re.compile(r"means?|avg|ave|average|med|median|geomean|sum|total|min|max")
_MAX_REGRESSION_COLUMNS = 200


def _list_words(name: str) -> list[str]:
    joined = re.sub(r"(?i)(?<![a-z])([pq])(?:[ ._-]?val|$)", r" \1val", name)
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", joined)]


def _assign_measures(names: Sequence[str]) -> tuple[list[str], Bools]:
    """Return each column's suspected measure, or a blank, and whether it accompanies another."""
    splits = [re.fullmatch(r"(.+?)[\W_]+([^\W\d_]\D*)", name) for name in names]
    stems = [split[1] if split else name for split, name in zip(splits, names, strict=True)]
    # A suffix of any wording counts if several samples have it: `a_1` and `a_1.uncertainty`.
    whole_names = set(names)
    suffixes = [split[2] if split and split[1] in whole_names else "" for split in splits]
    suffix_counts, stem_counts = Counter(suffixes), Counter(stems)
    measures = [
        " ".join(filter(_SIDE_WORD.fullmatch, _list_words(name)))
        or (suffix if suffix_counts[suffix] > 1 else "")
        for name, suffix in zip(names, suffixes, strict=True)
    ]
    return measures, np.array([stem_counts[stem] > 1 for stem in stems], bool)


def _find_quality_measures(names: Sequence[str], rows: Floats) -> Bools:
    """Mark the columns of each measure whose level or spread is far from the samples'."""
    measures, has_partner = _assign_measures(names)
    if len(set(measures)) < 2:
        return np.zeros(len(names), bool)
    (low, median, high), _ = compute_sample_quantiles(rows.T, [0.05, 0.5, 0.95])
    columns = {"low": low, "median": median, "high": high, "partner": has_partner}
    table = pd.DataFrame(columns).groupby(measures).median().fillna(0)
    signal = table.loc["" if "" in table.index else table["high"].idxmax()]
    ratios = (table["high"] - table["low"]) / (signal["high"] - signal["low"])
    limits = np.where(table["partner"] > 0, 1.5, 3.5)
    is_in_range = table["median"].between(signal["low"], signal["high"])
    is_similar = is_in_range & (ratios < limits) & (ratios * limits > 1)
    return np.isin(measures, table.index[~is_similar & (table.index != signal.name)])


def _is_summary(column: Floats, parts: Floats) -> bool:
    """Whether `column` is the sum of `parts`, or lies between them as a mean or median does."""
    spread = np.median(np.ptp(parts, axis=1))
    if not spread or np.mean(parts == column[:, None], axis=0).max() > 0.7:  # copies
        return False
    if np.median(abs(column - parts.sum(axis=1))) < 0.03 * spread:
        return True
    is_between = np.mean((parts.min(axis=1) <= column) & (column <= parts.max(axis=1))) > 0.98
    is_central = np.median(abs(column - parts.mean(axis=1))) < 0.08 * spread
    return bool(is_between and (parts.shape[1] <= 12 or is_central))


def _select_parts(coefficients: Floats) -> Ints:
    return np.flatnonzero(coefficients > 0.4 * coefficients.max())


def _find_summaries(names: Sequence[str], rows: Floats, named_only: bool) -> Bools:
    """A summary's parts are the columns that predict it in a regression."""
    rows = rows[(abs(rows) < 1e30).all(axis=1)][:2000]
    is_named = np.array([any(map(_SUMMARY_WORD.fullmatch, _list_words(n))) for n in names], bool)
    is_named &= not is_named.all()
    is_summary, others = np.zeros(len(names), bool), np.flatnonzero(~is_named)
    if others.size < 2 or len(rows) < 5:
        return is_summary
    logs = np.arcsinh(rows) if rows.max() > 50 else rows
    can_regress = others.size <= min(_MAX_REGRESSION_COLUMNS, len(rows) / 3)
    for column in np.flatnonzero(is_named)[:_MAX_REGRESSION_COLUMNS]:
        if can_regress:
            parts = others[_select_parts(np.linalg.lstsq(logs[:, others], logs[:, column])[0])]
            is_summary[column] = parts.size > 1 and _is_summary(rows[:, column], rows[:, parts])
        else:
            is_summary[column] = bool(
                re.fullmatch(r"means?|avg|average|median", _list_words(names[column])[-1])
            )
    gram = logs[:, others].T @ logs[:, others] if can_regress else np.zeros((1, 1))
    if not named_only and len(rows) >= 50 and (ridge := 1e-13 * gram.trace()):
        # Row j holds the coefficients of column j regressed on all the others.
        precision = np.linalg.inv(gram + ridge * np.eye(others.size))
        weights = np.eye(others.size) - precision / precision.diagonal()[:, None]
        for column, parts in zip(others, map(_select_parts, weights), strict=True):
            is_summary[column] = parts.size > 1 and _is_summary(
                rows[:, column], rows[:, others[parts]]
            )
    return is_summary


def find_side_columns(names: pd.Index, values: Floats, is_sequencing: bool = False) -> Bools:
    """Libraries differ in depth, so one may lie between others, equal their sum, or be far off."""
    rows = subsample_rows(values, 1_000_000)
    is_side = _find_quality_measures(list(names), rows)
    if is_sequencing:
        is_side &= [not is_mostly_whole(column) for column in rows.T]
    rest = np.flatnonzero(~is_side)
    is_side[rest] = _find_summaries(list(names[rest]), rows[:, rest], is_sequencing)
    return is_side
