"""Flag sequencing libraries with few reads, or with few genes."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from degbench.common.errors import format_list
from degbench.common.notes import Note
from degbench.design.builder import Design

_MIN_SIZE_RATIO, _MIN_GENE_RATIO = 1 / 3, 0.7


def flag_libraries(libraries: pd.DataFrame, design: Design) -> Iterator[Note]:
    """Tissues differ in their number of genes, so that is compared within each group."""
    if libraries.empty:
        return
    sizes, genes = libraries["library_size"], libraries["genes_detected"]
    is_poor = sizes < _MIN_SIZE_RATIO * sizes.median()
    is_poor |= genes < _MIN_GENE_RATIO * genes.groupby(design.group).transform("median")
    if not is_poor.any():
        return
    details = (
        f"{name} ({sizes[name]:,.0f} reads, {genes[name]:,} genes)" for name in sizes.index[is_poor]
    )
    text = (
        f"These may be poor libraries: {format_list(details, 6)}. The medians are "
        f"{sizes.median():,.0f} reads and {genes.median():,.0f} genes."
    )
    if is_poor.sum() > 1 and (groups := np.unique(design.group[is_poor])).size == 1:
        text += f" All are in '{design.labels[groups[0]]}', so their quality can pass for a change."
    advice = "Weights allow for low depth, but not for a failed library; `exclude` leaves one out."
    yield Note("Library", f"{text} {advice}", True, tuple(sizes.index[is_poor]))
