"""Select a plain matrix's column of probe ids, which must not be confused with row numbers."""

import pandas as pd

from degbench.common.errors import InputError
from degbench.common.notes import Note
from degbench.sources.files import LIMITS
from degbench.sources.ids import (
    ANNOTATION_COLUMN,
    PROBE_COLUMN,
    SYMBOL_COLUMNS,
    find_column,
    is_named,
    is_row_number_candidate,
)
from degbench.sources.tables.layout import Table
from degbench.sources.tables.values import MISSING_MARKERS

_GENE_ID_COLUMN = r"(ncbi)?(entrez|gene|entrezgene)(id)?|transcript(cluster)?id"
_STABLE_ID_COLUMN = rf"{_GENE_ID_COLUMN}|ensembl(gene)?(id)?"
_SYMBOL_COLUMN = "|".join([*SYMBOL_COLUMNS, "gene"])


def _is_sample_column(table: Table, column: int) -> bool:
    """Counts repeat and include 0, unlike numeric ids."""
    name, cells = table.header[column], table.get_preview(column)
    is_counts = cells.count("0") > 1 and table.is_numeric(column)
    return bool(name and is_counts and not is_named(name, ANNOTATION_COLUMN))


def find_id_candidates(table: Table, columns: list[int]) -> list[int]:
    """The id column and, if that may hold row numbers or symbols, its possible replacement."""
    first, named = columns[0], find_column(table.header, PROBE_COLUMN)
    if table.header[first] and named is not None:
        return [named]
    gene_column = find_column(table.header, f"{_STABLE_ID_COLUMN}|name")
    if gene_column is not None and _is_sample_column(table, first):
        return [gene_column]
    if is_named(table.header[first], _SYMBOL_COLUMN):
        return [
            first,
            *[i for i in columns[1:] if is_named(table.header[i], _STABLE_ID_COLUMN)][:1],
        ]
    has_row_numbers = is_row_number_candidate(table.header[first], table.get_preview(first))
    if len(columns) == 1 or not has_row_numbers:
        return [first]
    second = columns[1] if named is None else named
    has_id_name = named is not None or is_named(table.header[second], _GENE_ID_COLUMN)
    return [first, second] if has_id_name or not table.is_numeric(second) else [first]


def _are_unique_ids(ids: pd.Index) -> bool:
    return ids.is_unique and not ids.isin(MISSING_MARKERS - {"NA"}).any()


def select_probe_ids(
    input_name: str, candidates: list[pd.Index], is_first_column: bool
) -> tuple[pd.Index, list[Note]]:
    """Uses whole columns, named as in the header: the preview rarely shows a repeated symbol."""
    ids, alternative, caveat = candidates[0], candidates[-1], ""
    if len(candidates) == 1 and is_first_column:
        decimals = ids[ids.str.fullmatch(r"-?\d+[.,]\d+")]
        if ids.name and not is_named(ids.name, PROBE_COLUMN) and 2 * len(decimals) > len(ids):
            raise InputError(
                f"{input_name} has no probe ids: its first column, '{ids.name}', holds values such "
                f"as {decimals[0]}. Add a column of ids or, if these are ids, name it 'probe'."
            )
        return ids, []
    # Entrez and Affymetrix ids exceed the row limit, and row numbers cannot.
    numbers = pd.to_numeric(ids, errors="coerce")
    if len(candidates) > 1 and is_named(ids.name, _SYMBOL_COLUMN):
        if _are_unique_ids(ids) or not _are_unique_ids(alternative):
            return ids, []
        ids = alternative
    elif len(candidates) > 1 and (numbers <= LIMITS["probes"]).all():
        is_prose = alternative.str.contains(" ").mean() > 0.5
        if is_named(alternative.name, PROBE_COLUMN) or (
            _are_unique_ids(alternative) and not is_prose
        ):
            ids = alternative
        elif numbers.max() <= len(numbers):
            caveat = f", which looks like row numbers, as '{alternative.name}' has no unique ids"
    column = f"column '{ids.name}'" if ids.name else "unnamed first column"
    text = f"The row ids of {input_name} are taken from its {column}{caveat}."
    return ids, [Note("Columns", f"{text} To use another column, name it 'probe'.", bool(caveat))]
