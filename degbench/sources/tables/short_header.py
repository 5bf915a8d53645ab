"""Align a header that has one name fewer than its table has columns."""

import re
from itertools import takewhile

import numpy as np
import pandas as pd

from degbench.common.arrays import Floats
from degbench.common.errors import InputError
from degbench.sources.ids import ANNOTATION_COLUMN, is_named
from degbench.sources.tables.values import MISSING_MARKERS

_LABEL_COLUMN = (
    r"(gene|probe(set)?|feature|transcript|protein|mirna|target|reporter|assay|sample)s?"
    r"|.*(idref|name|symbol|accession|description)"
    rf"|{ANNOTATION_COLUMN}"
)


def _is_label_name(name: str) -> bool:
    """`AffyID` names ids, and `lipid` does not."""
    return is_named(name, _LABEL_COLUMN) or bool(re.search(r"(ID|Id|[\W_]id)$", name))


def _is_like_a_sample(last: Floats, others: Floats) -> bool:
    """A sample is the extreme of some rows; a mean never is, and an SD or a sum always."""
    is_extreme = (last < np.fmin.reduce(others, axis=1)) | (last > np.fmax.reduce(others, axis=1))
    can_be_inside = len(last) < 3 * others.shape[1]
    return bool((is_extreme.any() or can_be_inside) and is_extreme.mean() < 0.95)


def has_unnamed_first_column(header: list[str], rows: list[list[str]], input_name: str) -> bool:
    """R omits its row names from the header. Otherwise, the last column is the unnamed one."""
    cells = pd.DataFrame(rows).iloc[:, 1:]
    cells = cells.mask(cells.isin(MISSING_MARKERS)).replace(",", ".", regex=True)
    numbers = cells.apply(pd.to_numeric, errors="coerce").to_numpy(float)
    is_numeric = 2 * np.isfinite(numbers).sum(axis=0) >= cells.count().to_numpy()
    label_count = len(list(takewhile(_is_label_name, header)))
    if is_numeric.mean() <= 0.5:  # a sample sheet, whose ids do not repeat
        return not (label_count and cells.iloc[:, 0].duplicated().mean() > 0.3)
    has_decimals = (numbers % 1 > 0).any(axis=0)
    is_value = is_numeric & (has_decimals | ~has_decimals.any())
    if label_count:
        is_numbered = all(row[0].isdigit() and len(row[0]) < 4 for row in rows[:20])
        return not is_value[label_count - 1] or (is_numbered and not has_decimals[label_count - 1])
    first_stem, *stems = (re.sub(r"[\W\d_].*", "", name.casefold()) for name in header)
    if (
        len(header) < 4
        or not is_value[0]
        or first_stem in stems
        or len(set(stems)) > len(stems) / 2
    ):
        return True
    shares_initial = any(stem[:1] == first_stem[:1] for stem in stems)  # `Control` beside `ctrl2`
    if not (shares_initial and _is_like_a_sample(numbers[:, -1], numbers[:, :-1])):
        raise InputError(
            f"{input_name} has one more column than its header has names. If '{header[0]}' names "
            "the ids, add a name for the last column; if it is a sample, add one for the first."
        )
    return True
