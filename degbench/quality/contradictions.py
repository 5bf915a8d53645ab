"""Detect a sample field that describes the groups, but assigns some samples differently."""

import re
from collections.abc import Iterator
from itertools import permutations
from math import comb

import numpy as np
import pandas as pd

from degbench.common.arrays import Bools, Ints
from degbench.common.errors import format_list
from degbench.common.notes import Note
from degbench.design import fields
from degbench.design.builder import Design
from degbench.sources.dataset import SECOND_CHANNEL
from degbench.sources.fields import normalize_text

# The limit on the probability that the association with the groups is chance.
_MAX_P_VALUES = {r"source|title|description": 0.05, r"tissue|disease|diagnos|cell type": 0.005}
_MIN_TYPICAL_FRACTION, _MAX_CONFLICTING_FRACTION = 0.9, 0.5


def _list_words(text: str) -> list[str]:
    return [word for word in fields.WORD.findall(normalize_text(text)) if len(word) > 1]


def _find_by_words(words: list[list[str]], groups: Ints, labels: tuple[str, ...]) -> Bools:
    """Mark the samples that have another group's words, and lack their own group's."""
    label_words = [set(_list_words(label)) for label in labels]
    distinctive = [
        own - set().union(*(w for w in label_words if w is not own)) for own in label_words
    ]
    mentions = np.array([[not each.isdisjoint(cell) for each in distinctive] for cell in words])
    is_named = mentions.any(axis=1)
    conflicts = is_named & ~mentions[np.arange(len(groups)), groups]
    # Half of the samples conflict if a crossed factor happens to use the same words.
    is_crossed = abs(conflicts.sum() / max(is_named.sum(), 1) - 0.5) < 0.15
    return conflicts & (mentions.any(axis=0).all() and is_named.mean() > 0.5 and not is_crossed)


def _find_by_association(codes: Ints, groups: Ints, max_p_value: float) -> Bools:
    """Mark the few samples of one group with the value that is typical of another."""
    conflicts = np.zeros(len(codes), bool)
    for first, second in permutations(np.unique(groups), 2):
        is_typical = codes == np.bincount(codes[groups == first]).argmax()
        inside, outside = is_typical[groups == first], is_typical[groups == second]
        if inside.mean() >= _MIN_TYPICAL_FRACTION and outside.mean() <= _MAX_CONFLICTING_FRACTION:
            size, total = inside.size, inside.size + outside.size
            count = int(inside.sum() + outside.sum())
            tail = (
                comb(count, k) * comb(total - count, size - k)
                for k in range(inside.sum(), size + 1)
            )
            if sum(tail) / comb(total, size) < max_p_value:  # Fisher's exact test
                conflicts |= is_typical & (groups == second)
    return conflicts


def flag_contradictions(samples: pd.DataFrame, design: Design) -> Iterator[Note]:
    selected = samples.iloc[design.sample_indices]
    for field, cells in selected.drop(
        columns=[*design.tested_fields, *design.adjusted_for]
    ).items():
        name, observed = normalize_text(str(field)), ~fields.is_missing(cells)
        if observed.sum() < 4 or name.endswith(SECOND_CHANNEL):
            continue
        cells, groups = cells[observed], design.group[observed]
        words = list(map(_list_words, cells))
        conflicts = _find_by_words(words, groups, design.labels)
        limit = next((p for pattern, p in _MAX_P_VALUES.items() if re.search(pattern, name)), 0)
        if limit and len(design.labels) == 2 and not conflicts.any():
            # Numbers in nearly unique values count the samples; in repeated values they are doses.
            is_numbered = 2 * cells.nunique() > len(cells)
            keys = pd.Series(list(map(" ".join, words))) if is_numbered else cells.str.lower()
            conflicts = _find_by_association(pd.factorize(keys)[0], groups, limit)
        if len(ids := tuple(cells.index[conflicts])):
            text = (
                f"'{field}' contradicts '{design.field}': {format_list(ids)} have the '{field}' of "
                f"another group. {ids[0]} is in '{design.labels[groups[conflicts][0]]}', but has "
                f"'{cells[ids[0]]}'. Check which field is right."
            )
            yield Note("Groups", text, True, ids)
