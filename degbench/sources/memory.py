"""In-memory objects as a source. The returned Dataset shares no data."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from degbench.common.errors import InputError
from degbench.settings.contrast import SourceSettings
from degbench.sources.anndata_input import read_anndata
from degbench.sources.counts.tables import drop_other_columns
from degbench.sources.dataset import (
    Dataset,
)
from degbench.sources.tables.frames import FrameTable, format_cells
from degbench.sources.tables.matrix import read_matrix
from degbench.sources.tables.sheets import TextTable


def read_object(
    settings: SourceSettings, data: Any, sheet: TextTable | None, prefers_counts: bool
) -> Dataset:
    """Read a DataFrame, AnnData or Dataset, which messages call `settings.source`."""
    name = settings.source[0]
    if settings.sha256:
        raise InputError(f"'sha256' pins a file, but {name} is an in-memory object. Remove it.")
    if isinstance(data, pd.DataFrame):
        dataset = read_matrix(FrameTable.from_frame(name, data), sheet, settings.exclude)
        return dataset if sheet else drop_other_columns(dataset, settings.exclude)
    if isinstance(data, Dataset):
        data.check_axes()
        if sheet:
            sheet.check_orientation(name, data.probes.index, data.samples.index)
        values = np.array(data.values, float, order="F")
        probes, samples = (
            pd.DataFrame({str(key): format_cells(frame[key]) for key in frame}, frame.index)
            for frame in (data.probes, data.samples)
        )
        return replace(data, values=values, probes=probes, samples=samples)
    if hasattr(data, "isbacked"):  # duck typing, because anndata is optional and slow to import
        return read_anndata(name, data, sheet, prefers_counts)
    raise InputError(f"Expected a DataFrame, AnnData or Dataset; got {type(data).__name__}.")
