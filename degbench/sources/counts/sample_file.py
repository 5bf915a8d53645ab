"""Read one sample's file, as HTSeq, STAR, featureCounts, salmon, kallisto or RSEM writes it."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from degbench.common.arrays import Floats
from degbench.common.errors import InputError, format_list
from degbench.sources.annotation.columns import ENSEMBL_GENE, list_annotation_columns
from degbench.sources.counts.names import find_counting_tool, find_normalized_unit, rank_file
from degbench.sources.ids import ANNOTATION_COLUMN, find_column, is_named
from degbench.sources.tables.layout import Table, find_default_header, open_table
from degbench.sources.value_type.counts import is_mostly_whole

STRAND_COLUMNS = ["unstranded", "stranded_first", "stranded_second"]
_COUNT_COLUMNS = (
    r"numreads|expectedcounts?|estcounts",
    r"(raw|read|rawread|gene|htseq)?counts?|(raw|total(gene|exon))?reads",
)
_FIRST_ID = re.compile(rf"{ENSEMBL_GENE}|N_unmapped")
_UNNAMED_VALUES = "(unnamed values)"
_ID_HEADING = (
    r"(ensembl|entrez|ncbi|target|tracking)?(gene|feature|probe(set)?|transcript)?"
    r"(name|id(ref)?|symbol)?s?"
)


@dataclass(frozen=True)
class SampleTable:
    ids: pd.Index
    values: Floats
    """One column, or STAR's three."""
    quantity: str
    """What the file calls its values; blank if it does not say."""
    annotation: dict[str, pd.Index]


def _find_header(rows: list[list[str]], name: str) -> tuple[list[str], int]:
    """HTSeq and STAR write no header, so it is supplied."""
    width = max(i + 1 for row in rows for i, cell in enumerate(row) if cell)
    # Comments and titles are skipped, and so are the empty cells that end each row.
    starts = (
        i
        for i, (first, *cells) in enumerate(rows)
        if not first.startswith("#") and (any(cells) or _FIRST_ID.fullmatch(first))
    )
    first, *cells = rows[start := next(starts, 0)][:width]
    is_number = [bool(re.fullmatch(r"(?i)\d[\d.]*(e[-+]?\d+)?", cell)) for cell in cells]
    if cells and _FIRST_ID.fullmatch(first):  # a gene is no header, even if its count is invalid
        is_number[-1] = True
    if cells and is_number[-1] and not is_named(first, _ID_HEADING):
        if is_number == [True] * 3 and (first.startswith("N_") or "ReadsPerGene" in name):
            return ["id", *STRAND_COLUMNS], start
        if sum(is_number) == 1:
            return ["id", *[""] * (len(cells) - 1), _UNNAMED_VALUES], start
    return find_default_header(rows, name)


def _list_numeric_columns(table: Table) -> list[int]:
    return [
        i
        for i, name in enumerate(table.header)
        if i and not is_named(name, ANNOTATION_COLUMN)
        if table.get_present_cells(i) and table.is_numeric(i)
    ]


def _find_counts_beside_units(names: list[str], file_name: str) -> int | None:
    """The only column that is not normalised, if it is named like gene counts or like the file."""
    indices = [i for i, name in enumerate(names) if not find_normalized_unit(name)]
    if len(indices) != 1 or not (name := names[indices[0]]):
        return None
    return indices[0] if rank_file(name) == (False, 0) or name in file_name else None


def _select_columns(table: Table) -> tuple[list[int], str]:
    header, numeric = table.header, _list_numeric_columns(table)
    if set(STRAND_COLUMNS) <= set(header):
        return list(map(header.index, STRAND_COLUMNS)), "STAR"
    names = [header[i] for i in numeric]
    index = find_column(names, *_COUNT_COLUMNS)
    if index is None and len(names) > 1:
        index = _find_counts_beside_units(names, table.name)
    if index is None:
        index = find_column(names, "tpm", "[fr]pkm", "cpm")
    if index is not None:
        return [numeric[index]], names[index]
    if len(numeric) != 1:
        raise InputError(
            f"{table.name} is not one sample's counts: it has {len(numeric)} columns of numbers "
            f"({format_list(names, 4) or 'none'}), and none is named 'count'. Give one matrix, or "
            "one file per sample; a sample sheet belongs under 'samples'."
        )
    return numeric, find_counting_tool(header)


def is_sample_file(path: Path) -> bool:
    """Whether a lone file is one sample's output, and not a matrix with a column per sample."""
    with open_table(path, find_header=_find_header) as table:
        header = table.header
        if _UNNAMED_VALUES in header or set(STRAND_COLUMNS) <= set(header):
            return True
        if find_column(header[1:], *_COUNT_COLUMNS) is None:
            return False
        names = [table.header[i] for i in _list_numeric_columns(table)]
        return len([name for name in names if not find_normalized_unit(name)]) == 1


def read_sample_file(path: Path) -> SampleTable:
    with open_table(path, find_header=_find_header) as table:
        columns, quantity = _select_columns(table)
        others = list_annotation_columns(table.header, range(1, len(table.header)))
        (ids, *texts), values = table.read_columns([0, *others], columns)
        if len(ids) and is_named(ids[-1], "(grand)?totals?|sum"):
            ids, values, texts = ids[:-1], values[:-1], [cells[:-1] for cells in texts]
        annotation = {table.header[i]: cells for i, cells in zip(others, texts, strict=True)}
    if not (quantity or is_mostly_whole(values)):
        quantity = find_normalized_unit(f"{table.header[columns[0]]} {path.name}")
    return SampleTable(ids, values, quantity, annotation)
