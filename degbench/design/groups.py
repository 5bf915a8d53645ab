"""Assign samples to the groups that patterns name."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from degbench.common.arrays import Ints
from degbench.common.errors import InputError
from degbench.common.notes import Note
from degbench.design.fields import split_cell
from degbench.design.matching import Matcher
from degbench.design.wildcards import check_wildcards
from degbench.sources.fields import format_cells, format_counts, normalize_text


class Factor(NamedTuple):
    levels: Ints
    """Each cell's group, or −1 for none."""
    labels: tuple[str, ...]
    notes: list[Note]


def build_factor(cells: pd.Series, keyed: list[tuple[list[str], str]], scope: str) -> Factor:
    """`keyed` has each group's patterns, and the setting that gave them."""
    groups, members, labels = _assign_groups(cells, keyed, scope)
    levels = np.full(len(cells), -1)
    levels[members] = groups
    notes = [*_flag_near_matches(cells, members), *_describe_spellings(cells, members, groups)]
    return Factor(levels, labels, notes)


def _assign_groups(
    cells: pd.Series, keyed: list[tuple[list[str], str]], scope: str
) -> tuple[Ints, Ints, tuple[str, ...]]:
    """Return each member's group and index in `cells`, ordered by group, and the group labels."""
    patterns = [alternatives for alternatives, _ in keyed]
    if not all(patterns):
        raise InputError("`groups`: each group needs at least one value.")
    matcher = Matcher.from_cells(cells, patterns)
    masks = np.array([matcher.match_any_part(cells, p, key, scope) for p, key in keyed])
    pattern_labels = [" or ".join(alternatives) for alternatives in patterns]
    if (overlap := masks.sum(axis=0) > 1).any():
        names = (repr(pattern_labels[i]) for i in np.flatnonzero(masks[:, overlap].any(axis=1)))
        raise InputError(
            f"A sample can be in one group only, but both {' and '.join(names)} match the "
            f"'{cells.name}' of {format_cells(cells[overlap])}."
        )
    labels = []
    for (alternatives, key), mask in zip(keyed, masks, strict=True):
        if len(conflicting := cells[mask & ~matcher.match_all_parts(cells, alternatives)]):
            raise InputError(
                f"'{cells.name}' has conflicting values in {format_cells(conflicting)}. "
                "Correct them in a sample sheet, or `exclude` those samples."
            )
        check_wildcards(cells[mask], cells[masks.any(axis=0) & ~mask], alternatives, matcher, key)
        labels.append(_build_label(cells[mask], alternatives, matcher))
    groups, members = np.divmod(np.flatnonzero(masks), len(cells))
    return groups, members, tuple(labels if len(set(labels)) == len(labels) else pattern_labels)


def _build_label(cells: pd.Series, patterns: list[str], matcher: Matcher) -> str:
    """Use the data's spelling if a pattern matches one value, and otherwise the pattern's words."""
    values = (value for cell in cells.iloc[::-1] for value in split_cell(cell))
    spellings = {matcher.fold_text(value): value for value in values}
    names = []
    for pattern in patterns:
        matches = [value for value in spellings.values() if matcher.matches_value(value, pattern)]
        words = " ".join(pattern.replace("*", " ").split()) or pattern
        names.append(matches[0] if len(matches) == 1 else words)
    return " or ".join(dict.fromkeys(names))


def _flag_near_matches(cells: pd.Series, members: Ints) -> list[Note]:
    """An extra full stop or space would otherwise exclude a sample silently."""
    folded = cells.map(Matcher.from_cells(cells).fold_text)
    keys = folded.map(lambda cell: re.sub(r"[\s_]|[.,;]+$|-(?=[^\W\d])", "", cell))
    missed = cells[keys.isin(keys.iloc[members]) & ~cells.index.isin(cells.index[members])]
    text = (
        f"In no group, though their '{cells.name}' is nearly that of one: {format_cells(missed)}. "
        "To include them, add that spelling to the group."
    )
    return [] if missed.empty else [Note("Groups", text, True, tuple(missed.index))]


def _describe_spellings(cells: pd.Series, members: Ints, groups: Ints) -> list[Note]:
    selected = cells.iloc[members]
    variant_counts = selected.groupby([groups, selected.map(normalize_text)]).transform("nunique")
    merged = selected[variant_counts > 1]
    text = f"Spellings that differ in case were merged: {format_counts(merged)}."
    return [] if merged.empty else [Note("Groups", text)]
