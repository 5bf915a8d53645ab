"""Read a plain matrix: probes in rows, and samples and optional annotation in columns."""

import re
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from degbench.common.arrays import Bools, keep_columns
from degbench.common.errors import InputError, format_list
from degbench.common.notes import Note
from degbench.sources.annotation.columns import (
    ENSEMBL_GENE,
    list_annotation_columns,
    parse_annotation,
)
from degbench.sources.counts.names import find_counting_tool
from degbench.sources.dataset import Dataset, Description, ValueType, attach_values, build_metadata
from degbench.sources.files import SourceFile, check_limit
from degbench.sources.ids import (
    ANNOTATION_COLUMN,
    create_index,
    is_named,
)
from degbench.sources.tables.layout import Table
from degbench.sources.tables.probe_ids import find_id_candidates, select_probe_ids
from degbench.sources.tables.sheets import TextTable
from degbench.sources.tables.side_columns import find_side_columns
from degbench.sources.value_type.counts import detect_counts

_MAX_ANNOTATION_COLUMNS = 100
_SUMMARY_ROW = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)


def _infer_sample_columns(table: Table, numeric_columns: list[int]) -> list[int]:
    """Drops empty columns of a short table, and a few integer columns among many of decimals."""
    is_long = (
        len(table.get_preview(0)) > 50
    )  # an empty preview may be a sample without its first rows
    columns = [i for i in numeric_columns if is_long or table.get_present_cells(i)]
    decimal_columns = [
        i
        for i in columns
        if len(cells := table.get_present_cells(i)) <= 10
        or len(set(cells)) == 1
        or not all(map(str.isdigit, cells))
    ]
    nonzero = [c for i in decimal_columns for c in table.get_present_cells(i) if c.strip("0.")]
    whole_count = sum(cell.removesuffix(".0").isdigit() for cell in nonzero)
    if 2 * whole_count > len(nonzero):  # estimated counts are mostly whole
        return columns
    return decimal_columns if 3 * len(decimal_columns) > 2 * len(columns) else columns


def _validate_header(table: Table, columns: list[int]) -> None:
    if not (names := [table.header[i] for i in columns]):
        raise InputError(
            f"{table.name} has no columns of numbers (it has {format_list(table.header, 6)}). A "
            "matrix has a header row, probe ids in its first column and one column per sample."
        )
    starts_with_gene = re.fullmatch(ENSEMBL_GENE, table.header[0])
    if starts_with_gene or 2 * sum(
        bool(re.fullmatch(r"-?\d+[.,]\d\d+", name)) for name in names
    ) > len(names):
        raise InputError(
            f"{table.name} has no header row with a name for every sample: "
            f"its first full row holds the values {format_list(names, 3)}."
        )


def _find_side_columns(name: str, frame: pd.DataFrame, description: Description) -> Bools:
    """The rules for arrays come first, as their side columns would hide what the values are."""
    values = frame.to_numpy()
    if not (is_side := find_side_columns(frame.columns, values)).any():
        return is_side
    rest = Dataset(
        values[:, ~is_side],
        pd.DataFrame(index=frame.index),
        pd.DataFrame(index=frame.columns[~is_side]),
        replace(description, files=(SourceFile(name, sha256=""),)),
    )
    is_sequencing = description.is_sequencing or (detect_counts(rest) or ValueType()).is_sequencing
    return find_side_columns(frame.columns, values, True) if is_sequencing else is_side


def read_matrix(
    table: Table, sheet: TextTable | None, excluded: list[str], is_sequencing: bool = False
) -> Dataset:
    """With a `sheet`, the samples are the columns that it or `excluded` lists."""
    name, header = table.name, table.header
    columns = [i for i, label in enumerate(header) if label or any(table.get_preview(i))]
    id_columns = find_id_candidates(table, columns)
    candidates = pd.Index([i for i in columns if i not in id_columns], dtype=int)
    labels = create_index(header)[candidates]
    if sheet:  # first, because a transposed matrix also fails the other checks
        sheet.check_orientation(name, create_index(table.get_preview(id_columns[-1])), labels)
    check_limit(name, len(candidates) - _MAX_ANNOTATION_COLUMNS, "samples")
    numeric = [i for i in candidates if not is_named(header[i], ANNOTATION_COLUMN)]
    numeric = list(filter(table.is_numeric, numeric))
    samples = _infer_sample_columns(table, numeric)
    _validate_header(table, samples or (list(candidates) if sheet else []))
    possible_samples = samples if sheet else list(filter(table.get_present_cells, numeric))
    if sheet:
        if header[id_columns[0]] in sheet.index_by_sample(labels).index:
            raise InputError(
                f"{name} has no probe ids: {sheet.name} lists its first column, "
                f"'{header[id_columns[0]]}', as a sample. Add a column or an index of ids."
            )
        samples = list(candidates[sheet.select_samples(labels, excluded)])
    others = [*candidates.difference(samples), *(i for i in id_columns if header[i])]
    annotation_columns = list_annotation_columns(header, others)
    texts, values = table.read_columns(id_columns + annotation_columns, samples)
    id_cells = [cells.rename(header[i]) for i, cells in zip(id_columns, texts, strict=False)]
    probe_ids, notes = select_probe_ids(name, id_cells, id_columns[0] == columns[0])
    description = Description(is_sequencing=is_sequencing, quantity=find_counting_tool(header))
    side_columns = []
    if not sheet:
        frame = pd.DataFrame(values, probe_ids, create_index(header)[samples], copy=False)
        is_side = _find_side_columns(name, frame, description)
        side_columns = list(compress(samples, is_side))
        samples = list(compress(samples, ~is_side))
        values = keep_columns(values, np.flatnonzero(~is_side))
    if is_sequencing:  # the user cannot edit a series' table
        is_gene = (probe_ids != "") & ~probe_ids.str.fullmatch("(?i)(grand )?totals?:?")
        if count := np.sum(~is_gene):
            text = f"Rows of {name} without a gene id, or of totals, are left out: {count:,}."
            notes.append(Note("Rows", text, warning=True))
            probe_ids, values = probe_ids[is_gene], np.asfortranarray(values[is_gene])
            texts = [cells[is_gene] for cells in texts]
    if len(probe_ids) and _SUMMARY_ROW.fullmatch(probe_ids[-1]):
        raise InputError(f"{name} ends with a summary row, '{probe_ids[-1]}'. Remove it.")
    if len(probe_ids) and probe_ids[0].lower() in ("total", "totals"):
        raise InputError(f"{name} starts with a summary row, '{probe_ids[0]}'. Remove it.")
    ignored = candidates.difference([*samples, *side_columns])
    for indices, reason, is_warning in (
        (ignored.difference(possible_samples), "annotation", False),
        (side_columns, "summaries of samples, or measures of their quality", False),
        (
            ignored.intersection(possible_samples),
            "numbers that are not listed in a sample sheet, or not like the other values",
            True,
        ),
    ):
        names = [header[i] or "(unnamed)" for i in indices]
        text = f"Columns of {name} not taken as samples ({reason}): {format_list(names)}."
        notes += [Note("Columns", text, is_warning)] if names else []
    metadata = build_metadata(name, pd.DataFrame(index=[header[i] for i in samples]), description)
    annotation_names = [header[i] for i in annotation_columns]
    annotation = parse_annotation(probe_ids, annotation_names, texts[len(id_columns) :])
    return attach_values(name, metadata, values, probe_ids, annotation, notes)
