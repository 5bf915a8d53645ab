"""Detect sample fields that are associated with the groups, and so could explain a change."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from degbench.common.arrays import Floats, Ints
from degbench.common.notes import Note
from degbench.design import fields
from degbench.design.builder import Design
from degbench.design.matching import encode_levels
from degbench.sources.dataset import SECOND_CHANNEL
from degbench.sources.fields import normalize_text

_MIN_EXPLAINED_FRACTION = 0.3
_MAX_P_VALUE = 0.01


def flag_confounded_fields(samples: pd.DataFrame, design: Design) -> Iterator[Note]:
    selected = samples.iloc[design.sample_indices]
    for field, cells in selected.drop(
        columns=[*design.tested_fields, *design.adjusted_for]
    ).items():
        if normalize_text(str(field)) in fields.NAME_FIELDS:
            continue
        counterpart = selected.get(str(field).removesuffix(SECOND_CHANNEL), cells)
        if str(field).endswith(SECOND_CHANNEL) and set(counterpart) == set(cells):
            continue  # the other side of a dye swap
        observed = ~fields.is_missing(cells)
        groups = np.unique(design.group[observed], return_inverse=True)[1]
        if groups.size < 4 or not groups.any():
            continue
        cells = cells[observed]
        codes, numbers = encode_levels(cells), fields.parse_numbers(cells)
        has_repeats = codes.max() + 1 <= codes.size / 2
        if has_repeats and len(set(zip(codes, groups, strict=True))) == codes.max() + 1:
            if not _is_group_alias(cells, selected[design.field][observed], groups):
                text = (
                    f"'{field}' has no value that two groups share. Unless it is another name for "
                    "the groups, its effect cannot be told from theirs."
                )
                yield Note("Confounding", text, warning=True)
        elif (has_repeats and _is_dependent(codes, groups)) or _has_mean_shift(numbers, groups):
            text = f"'{field}' differs strongly between the groups."
            yield Note("Confounding", f"{text} Consider `adjust_for` or `where`.", warning=True)


def _is_group_alias(cells: pd.Series, labels: pd.Series, groups: Ints) -> bool:
    """Whether all `cells` of some group contain a distinctive word of its label: 'B2' for 'B'."""
    label_words = [set(fields.WORD.findall(normalize_text(text))) for text in labels]
    cell_words = [set(fields.WORD.findall(normalize_text(text))) for text in cells]
    common = set.intersection(*label_words)
    shared_words = ((a & b) - common for a, b in zip(label_words, cell_words, strict=True))
    has_word = np.fromiter(map(bool, shared_words), bool)
    return any(has_word[groups == group].all() for group in range(groups.max() + 1))


def _is_dependent(codes: Ints, groups: Ints) -> bool:
    """Pearson's test, with Cramér's V² as the effect size."""
    counts = np.zeros((codes.max() + 1, groups.max() + 1))
    np.add.at(counts, (codes, groups), 1)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / codes.size
    chi_square = ((counts - expected) ** 2 / expected).sum()
    is_strong = chi_square > _MIN_EXPLAINED_FRACTION * codes.size * (min(counts.shape) - 1)
    return bool(is_strong and chdtrc(codes.max() * groups.max(), chi_square) < _MAX_P_VALUE)


def _has_mean_shift(numbers: Floats, groups: Ints) -> bool:
    """One-way analysis of variance, with R² as the effect size."""
    residual_df = groups.size - groups.max() - 1
    is_serial_number = (np.diff(np.sort(numbers)) == 1).all()
    if np.isnan(numbers).any() or not np.ptp(numbers) or residual_df < 1 or is_serial_number:
        return False
    means = np.bincount(groups, numbers) / np.bincount(groups)
    unexplained = max(float(np.var(numbers - means[groups]) / np.var(numbers)), 1e-12)
    f_statistic = (1 - unexplained) / groups.max() / (unexplained / residual_df)
    p_value = fdtrc(groups.max(), residual_df, f_statistic)
    return bool(1 - unexplained > _MIN_EXPLAINED_FRACTION and p_value < _MAX_P_VALUE)
