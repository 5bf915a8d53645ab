"""Run a check by its name."""

import pandas as pd

from degbench.analysis.main_fit import MainFit
from degbench.analysis.variants import VariantBuilder
from degbench.checks.check import Check
from degbench.checks.published.summary import check_published_table
from degbench.checks.sensitivity import check_sensitivity
from degbench.settings.contrast import CheckSettings
from degbench.sources.dataset import Dataset
from degbench.sources.published.table import PublishedTable, read_text_table


def run_check(
    name: str,
    settings: CheckSettings,
    deposited: Dataset,
    fit: MainFit,
    frame: pd.DataFrame | None = None,
) -> Check:
    """`fit` is the configured analysis of `deposited`. `frame` replaces `published_table`."""
    model = fit.model
    builder = VariantBuilder(deposited, model.dataset.preprocessing, model.settings, model.analysis)
    if name == "sensitivity":
        return check_sensitivity(builder, fit)
    text_table = read_text_table(settings, frame)
    table = PublishedTable.from_text(text_table, settings, model.dataset.probes)
    return check_published_table(table, builder, fit)
