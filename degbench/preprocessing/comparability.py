"""Check that all of a contrast's samples measure the same quantity."""

import numpy as np
import pandas as pd

from degbench.common.arrays import Floats
from degbench.common.distributions import compute_sample_quantiles
from degbench.common.errors import InputError, format_list
from degbench.common.notes import Note

_MIN_PROBES, _MAX_PROBES = 20, 2000
_MAX_SPREAD_RATIO, _MAX_LEVEL_DIFFERENCE, _MIN_CORRELATION = 3, 2, 0.3


def check_comparable(values: Floats, ids: pd.Index, is_scale_stated: bool) -> list[Note]:
    """Raise for samples that lack the differences between genes that the others show.

    `values` is samples × probes. With a stated scale, return a warning instead.
    """
    subset = values[:, :: max(1, values.shape[1] // _MAX_PROBES)]
    quantiles, _ = compute_sample_quantiles(subset, [0.02, 0.25, 0.5, 0.75, 0.98])
    low, lower, medians, upper, high = quantiles
    spreads = high - low
    is_wide = spreads >= np.nanquantile(spreads, 0.75)
    spread, median = np.median(spreads[is_wide]), np.median(medians[is_wide])
    # Ratios to the reference group are flat in it, and spread elsewhere by a minority of genes.
    may_be_ratios = abs(median) < 2 and np.median((upper - lower)[is_wide]) < 1.5
    if subset.shape[1] < _MIN_PROBES or spread < 2 or may_be_ratios:
        return []
    is_outlier = _MAX_SPREAD_RATIO * spreads < spread
    if len(distant := np.flatnonzero(abs(medians - median) > _MAX_LEVEL_DIFFERENCE)):
        correlations = pd.DataFrame(subset[distant].T).corrwith(
            pd.DataFrame(subset[is_wide]).mean()
        )
        is_outlier[distant] |= correlations.to_numpy() < _MIN_CORRELATION
    if not is_outlier.any():
        return []
    text = (
        f"{format_list(ids[is_outlier])} are not on the scale of the other samples: their median "
        f"is {np.median(medians[is_outlier]):.3g} and their range "
        f"{np.median(spreads[is_outlier]):.3g}, against {median:.3g} and {spread:.3g}. If they "
        "alone were centred, the changes are lost: get the uncentred values. If they are failed "
        "assays, or not samples, `exclude` them."
    )
    if is_scale_stated:
        return [Note("Scale", text, True, tuple(ids[is_outlier]))]
    raise InputError(f"{text} To analyse them as they are, state `scale`.")
