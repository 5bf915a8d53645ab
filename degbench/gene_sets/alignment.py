"""Remove the shift that scaling by depth leaves in unchanged genes.

When many genes rise, TMM and TPM lower the rest a little. No gene shows that, but fry does.
"""

import numpy as np
import pandas as pd

from degbench.analysis.model import ContrastModel
from degbench.common.arrays import Floats
from degbench.preprocessing.normalization.decision import MIN_PROBES
from degbench.preprocessing.normalization.offsets import estimate_offsets

_MIN_RELATIVE_SHIFT = 0.1  # in a gene's standard errors; null splits of real counts stay below it


def estimate_group_shifts(model: ContrastModel) -> Floats:
    """Per sample, the log2 shift of its group; zero unless it is large enough to matter."""
    dataset, selection, design = model.dataset, model.selection, model.design
    is_automatic = dataset.preprocessing.normalize == "auto" and selection.is_logged
    if is_automatic and dataset.row_name == "gene" and model.spec.gene_count >= MIN_PROBES:
        is_censored = np.zeros(model.spec.gene_count, bool)
        # voom's logarithms, as those of `selection` fall with the depth.
        values = np.vstack([part[0] for part in model.spec.weighted.group_values])
        offsets = estimate_offsets(values, is_censored, design.group_model, False)
        if offsets and offsets.groups.relative_size > _MIN_RELATIVE_SHIFT:
            return np.array(
                pd.Series(offsets.samples[:, 0]).groupby(design.group).transform("mean")
            )
    return np.zeros(len(design.group))
