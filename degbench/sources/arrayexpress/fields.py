"""Convert the columns of an SDRF to sample fields."""

from collections.abc import Sequence

import pandas as pd

from degbench.sources.arrayexpress.sdrf import Assay
from degbench.sources.arrayexpress.text import Heading, normalize_key
from degbench.sources.dataset import REPEAT_SEPARATOR

DESIGN_FIELD, EXTRACT_FIELD = "array design", "extract name"
# Factors come first, so that they keep the plain name when a characteristic differs.
_KEYED_KINDS = {"factorvalue": "factor", "characteristics": "characteristic"}
_FIXED_FIELDS = {
    Heading("comment", "Sample_title"): "title",
    Heading("sourcename", ""): "source",
    Heading("description", ""): "description",
    Heading("comment", "Sample_description"): "description",
    Heading("samplename", ""): "sample name",
    Heading("extractname", ""): EXTRACT_FIELD,
}
# They may show batches, and are kept only if they vary.
_TECHNICAL_KINDS = {"comment": "comment", "parametervalue": "parameter"}
_TECHNICAL_KINDS |= {kind: kind for kind in ("provider", "performer", "date")}


def _add_field(fields: dict[str, pd.Series], name: str, cells: pd.Series, suffix: str) -> None:
    """Columns of one name are merged, unless they disagree on a sample."""
    spelling = next((key for key in fields if normalize_key(key) == normalize_key(name)), name)
    existing = fields.get(spelling, cells)
    agrees = (existing == "") | (cells == "") | (existing.str.casefold() == cells.str.casefold())
    if agrees.all() and name.casefold() != "sample":
        fields[spelling] = existing.where(existing != "", cells)
    else:
        _add_field(fields, f"{name} ({suffix})", cells, suffix)


def build_fields(assays: Sequence[Assay]) -> pd.DataFrame:
    """One row per assay. Several values of one column are joined."""
    names = [assay.name for assay in assays]
    columns = {
        heading: pd.Series(
            [REPEAT_SEPARATOR.join(dict.fromkeys(a.cells.get(heading, []))) for a in assays],
            names,
            "str",
        )
        for heading in dict.fromkeys(heading for assay in assays for heading in assay.cells)
    }
    fields: dict[str, pd.Series] = {}
    for heading, name in _FIXED_FIELDS.items():
        if heading in columns:
            _add_field(fields, name, columns.pop(heading), "comment")
    for kind, suffix in _KEYED_KINDS.items():
        for heading in (heading for heading in columns if heading.kind == kind):
            _add_field(fields, heading.qualifier or suffix, columns[heading], suffix)
    for (kind, qualifier), cells in columns.items():
        if kind in _TECHNICAL_KINDS and cells.nunique() > 1 and not cells.str.contains("://").any():
            _add_field(fields, qualifier or kind, cells, _TECHNICAL_KINDS[kind])
    return pd.DataFrame(fields, names)
