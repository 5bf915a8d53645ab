"""Interpret the cells of a sample field."""

import re

import numpy as np
import pandas as pd

from degbench.common.arrays import Bools, Floats
from degbench.sources.dataset import REPEAT_SEPARATOR
from degbench.sources.fields import normalize_text

NAME_FIELDS = ("title", "source", "description", "sample")  # free text that names a sample
SUBJECT_FIELD = re.compile(r"patient|subject|donor|individual|animal|mouse|pair|case|participant")
WORD = re.compile(r"[^\W\d_]+")
# "none" and "-" are omitted: they are real values of fields such as treatment or ER status.
_MISSING_VALUES = {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "--", ".", "?"}
_MISSING_VALUES |= {"unknown", "missing", "not available", "not applicable", "not determined"}


def split_cell(cell: str) -> list[str]:
    """Return several values if the sample repeats the key, and none if the cell is blank."""
    return [part.strip() for part in cell.split(REPEAT_SEPARATOR) if part.strip()]


def is_missing(cells: pd.Series) -> Bools:
    return np.array([normalize_text(cell) in _MISSING_VALUES for cell in cells], dtype=bool)


def parse_numbers(cells: pd.Series) -> Floats:
    """Return NaN for each cell that is not a finite number."""
    texts = cells.str.normalize("NFKC").str.strip().str.replace("−", "-")
    # A comma is a decimal mark only if some cell rules out a thousands separator.
    if texts.str.fullmatch(r"-?(0,\d+|\d+,(\d\d?|\d{4,}))").any():
        texts = texts.str.replace(",", ".")
    numbers = pd.to_numeric(texts, errors="coerce").to_numpy(float, na_value=np.nan)
    return np.where(np.isfinite(numbers), numbers, np.nan)
