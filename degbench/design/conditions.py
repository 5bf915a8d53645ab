"""Select the samples that satisfy `where`."""

import numpy as np
import pandas as pd

from degbench.common.arrays import Ints
from degbench.common.errors import InputError
from degbench.common.notes import Note
from degbench.design.matching import Matcher
from degbench.design.wildcards import check_wildcards
from degbench.sources.fields import find_field, format_counts, normalize_text


def _resplit_conditions(samples: pd.DataFrame, where: dict[str, list[str]]) -> dict[str, list[str]]:
    """Correct FIELD=VALUE conditions that were split at an `=` inside the field name."""
    fields = {tuple(map(normalize_text, field.split("="))): field for field in samples.columns}
    conditions: dict[str, list[str]] = {}
    for name, patterns in where.items():
        if not patterns:
            conditions[name] = []
        for pattern in patterns:
            parts = [name, *pattern.split("=")]
            prefixes = (tuple(map(normalize_text, parts[:end])) for end in range(1, len(parts)))
            key = next((prefix for prefix in prefixes if prefix in fields), (name,))
            field = fields[key] if len(key) > 1 else name
            conditions.setdefault(field, []).append("=".join(parts[len(key) :]))
    return conditions


def filter_samples(
    samples: pd.DataFrame, where: dict[str, list[str]]
) -> tuple[Ints, str, list[Note]]:
    """Return the indices of the samples, the conditions' text for messages, and notes."""
    where, notes = _resplit_conditions(samples, where), []
    mask = np.ones(len(samples), dtype=bool)
    for name, patterns in where.items():
        cells = samples[find_field(samples, name, "where")]
        matcher = Matcher.from_cells(cells)
        matches = matcher.match_any_part(cells, patterns, "where")
        exact = matcher.match_all_parts(cells, patterns)
        # Where the value also occurs alone, a further one makes a combination, not a detail.
        if exact.any() and len(combined := cells[matches & ~exact]):
            text = (
                f"Left out, as their '{cells.name}' combines several values: "
                f"{format_counts(combined)}. To include them, list every value in `where`."
            )
            notes.append(Note("Groups", text, samples=tuple(combined.index)))
            matches = exact
        check_wildcards(cells[matches], cells[~matches], patterns, matcher, "where")
        mask &= matches
    conditions = " and ".join(f"{name} = {' or '.join(values)}" for name, values in where.items())
    if where and not mask.any():
        raise InputError(f"`where`: no sample meets every condition ({conditions}).")
    return np.flatnonzero(mask), f" with {conditions}" if where else "", notes
