"""The files of a contrast's advice. Writing them without a calibration does not import SciPy."""

from pathlib import Path

import pandas as pd

from degbench.settings.calibration import CALIBRATION_PLOTS
from degbench.studies.summary import Summary

TITLE = "Which test, and how many samples"
FIRST_COLUMNS = ["method", "n_per_group", "false_positive_rate", "realized_fdr", "power"]
DEPTH_COLUMNS = ["method", "depth", "reads", "fold_change", "power", "power_low", "power_high"]
_EMPTY_COLUMNS = {
    "depth": DEPTH_COLUMNS,
    "calibration": FIRST_COLUMNS,
    "error_rates": ["method", "null", "false_positive_rate", "realized_fdr"],
    "power": ["method", "genes", "fold_change", "n_per_group", "power"],
    "sample_sizes": ["method", "genes", "fold_change", "n_per_group"],
    "verdicts": ["method", "verdict", "false_positive_rate", "realized_fdr", "power"],
}


def summarize_no_advice(reason: str = "calibration is turned off") -> Summary:
    summary = Summary.create(TITLE, "")
    summary.outline.conclusion = f"No advice is given: {reason}."
    summary.tables = {name: pd.DataFrame(columns=names) for name, names in _EMPTY_COLUMNS.items()}
    return summary


def save_advice(advice: Summary, directory: Path) -> None:
    advice.save(directory, "advice", CALIBRATION_PLOTS)
