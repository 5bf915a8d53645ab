"""Compare a result table with that of a rerun."""

from pathlib import Path

import numpy as np
import pandas as pd

from degbench.common.files import hash_file
from degbench.sources.files import open_bytes

_ZERO_TOLERANCE_FACTOR = 1e-4
"""Times the relative tolerance: the absolute one, for differences that cancel to almost 0."""
_PROBABILITY_COLUMNS = ("p_value", "fdr")


def _read_cells(path: Path) -> pd.DataFrame:
    with open_bytes(path) as stream:
        return pd.read_csv(
            stream, sep="\t", keep_default_na=False, na_values="NA", low_memory=False
        )


def _describe_first_difference(stored: pd.DataFrame, rerun: pd.DataFrame, tolerance: float) -> str:
    for name in stored:
        first, second = stored[name].to_numpy(), rerun[name].to_numpy()
        if {first.dtype.kind, second.dtype.kind} in ({"f"}, {"f", "i"}):
            absolute = tolerance * _ZERO_TOLERANCE_FACTOR * (name not in _PROBABILITY_COLUMNS)
            is_equal = np.isclose(first, second, tolerance, absolute, equal_nan=True)
        else:
            is_equal = (first == second) | (pd.isna(first) & pd.isna(second))
        if not is_equal.all():
            index = is_equal.argmin()
            return (
                f"has {first[index]} for '{name}' in line {stored.index[index] + 2}, "
                f"and the rerun has {second[index]}"
            )
    return ""


def compare_tables(stored_path: Path, rerun_path: Path, tolerance: float) -> str:
    """Return how the stored table differs, or a blank. `tolerance` is relative."""
    if hash_file(stored_path) == hash_file(rerun_path):
        return ""
    try:
        stored, rerun = _read_cells(stored_path), _read_cells(rerun_path)
    except ValueError as error:
        return f"is not a readable table: {error}"
    if list(stored) != list(rerun) or len(stored) != len(rerun):
        return "has other columns or another number of rows than in the rerun"
    if not _describe_first_difference(stored, rerun, tolerance):
        return ""
    # Last digits can reorder almost tied rows, so match the rows by their labels.
    keys = [name for name in stored if "f" not in stored[name].dtype.kind + rerun[name].dtype.kind]
    stored, rerun = (table.sort_values(keys, kind="stable") for table in (stored, rerun))
    return _describe_first_difference(stored, rerun, tolerance)
