"""Recognise the probes that manufacturers add to check an array."""

import pandas as pd

from degbench.common.arrays import Bools

_AFFYMETRIX = r"(?i:AFFX[-_.].*)"
_AGILENT = r"(GE_)?(Bright|Dark)Corner\d*|\([+-]\)[3eE].*|ETG\d\d_\d+|DCP_\d+_\d+|NegativeControl"
_SPIKE_IN = r"ERCC-\d{5}.*|(POS|NEG)_[A-H](\(.*\))?"


def find_control_probes(ids: pd.Index) -> Bools:
    return ids.str.fullmatch(f"{_AFFYMETRIX}|{_AGILENT}|{_SPIKE_IN}")
