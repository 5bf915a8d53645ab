"""Read a family SOFT file, which has one table per sample."""

from pathlib import Path

import numpy as np
import pandas as pd

from degbench.common.arrays import Floats, Ints
from degbench.common.errors import InputError, format_list
from degbench.sources.annotation.symbols import align_annotation, read_platform_table
from degbench.sources.dataset import Dataset
from degbench.sources.files import REDOWNLOAD_HINT, check_limit
from degbench.sources.geo.attributes import get_distinct, get_first, get_integer
from degbench.sources.geo.metadata import Series
from degbench.sources.geo.soft import Record, read_records
from degbench.sources.ids import create_index, find_column, match_ids, number_repeats, validate_ids
from degbench.sources.tables.values import RowParser


def _validate_sample_ids(series: Series, sample_ids: list[str]) -> None:
    validate_ids(create_index(sample_ids), "sample id", series.file_name)
    if missing := sorted(set(series.attributes.get("sample_id", [])) - set(sample_ids)):
        if not sample_ids and series.is_sequencing:
            raise series.create_no_values_error()
        raise InputError(
            f"{series.file_name} is incomplete: it lists samples that it does not hold "
            f"({format_list(missing)}). {REDOWNLOAD_HINT}"
        )


def _check_last_record(record: Record, file_name: str) -> None:
    """GEO ends a sample with its row count, or with its table."""
    is_open = not record.header and "data_row_count" not in record.attributes
    if record.kind == "sample" and is_open:
        raise InputError(f"{file_name} is truncated inside {record.name}. {REDOWNLOAD_HINT}")


def validate_file(path: Path) -> None:
    records = list(read_records(path))
    if not (attributes := {r.kind: r.attributes for r in records}.get("series")):
        raise InputError(f"{path.name} is incomplete: it describes no series.")
    sample_ids = [record.name for record in records if record.kind == "sample"]
    _validate_sample_ids(Series(path.name, attributes), sample_ids)
    if any(record.header for record in records if record.kind == "sample"):
        _check_last_record(records[-1], path.name)


def list_platforms(path: Path) -> list[str]:
    """The platforms that the series declares, or else those of the samples."""
    platforms = []
    for record in read_records(path):
        if record.kind == "series" and "platform_id" in record.attributes:
            return list(get_distinct([record.attributes], "platform_id"))
        if record.kind == "sample":
            platforms.append(get_first(record.attributes, "platform_id"))
    return platforms


def read_sequencing_series(path: Path, platform: str | None) -> Series | None:
    """The series, if its samples on `platform` were sequenced and it has no values."""
    series = Series(path.name)
    for record in read_records(path):
        is_selected = not platform or get_first(record.attributes, "platform_id") in (platform, "")
        if record.kind == "series":
            series.attributes = record.attributes
        elif record.kind == "sample" and is_selected:
            if next(record.rows, None):
                return None
            series.samples[record.name] = record.attributes
    return series if series.is_sequencing else None


def _read_sample(record: Record, file_name: str) -> tuple[pd.Index, Floats]:
    if not record.header:
        return create_index([]), np.empty(0)
    id_column, value_column = (find_column(record.header, name) for name in ("idref", "value"))
    if id_column is None or value_column is None:
        raise InputError(
            f"{file_name}: the table of {record.name} needs the columns ID_REF and VALUE, "
            f"but has {format_list(record.header)}."
        )
    header = [f"{name} ({record.name})" for name in record.header]
    parser = RowParser(file_name, header, [id_column], [value_column])
    (ids,), values = parser.parse_rows(record.rows)
    if len(ids) < (declared_count := get_integer(record.attributes, "data_row_count")):
        raise InputError(
            f"{file_name} is incomplete: {record.name} declares {declared_count:,} rows and holds "
            f"{len(ids):,}. {REDOWNLOAD_HINT}"
        )
    definition = record.column_descriptions.get(record.header[value_column], "")
    record.attributes["value_definition"] = [definition]
    return ids, values[:, 0]


class _SampleJoiner:
    """Outer-joins samples whose probe ids may differ in order, number and case."""

    def __init__(self, file_name: str) -> None:
        self._file_name = file_name
        self.probe_ids = create_index([])
        self._samples: list[Floats] = []

    def _assign_rows(self, ids: pd.Index) -> Ints:
        rows = match_ids(ids, self.probe_ids)
        # Two ids of one sample that differ only in case are two probes.
        is_new = (rows < 0) | (pd.Index(rows).duplicated(keep=False) & ~ids.isin(self.probe_ids))
        rows[is_new] = len(self.probe_ids) + np.arange(is_new.sum())
        self.probe_ids = self.probe_ids.append(ids[is_new])
        check_limit(self._file_name, len(self.probe_ids), "probes")
        return rows

    def add_sample(self, ids: pd.Index, values: Floats) -> None:
        if not ids.equals(self.probe_ids):
            ids = number_repeats(ids, "\t{}")  # no id holds a tab
        rows = np.arange(len(ids)) if ids.equals(self.probe_ids) else self._assign_rows(ids)
        self._samples.append(np.full(len(self.probe_ids), np.nan))
        self._samples[-1][rows] = values
        check_limit(self._file_name, len(self._samples), "samples")

    def build_matrix(self) -> Floats:
        matrix = np.empty((len(self.probe_ids), len(self._samples)), order="F")
        for column in matrix.T[::-1]:
            sample = self._samples.pop()
            column[: len(sample)], column[len(sample) :] = sample, np.nan
        return matrix


def read_dataset(path: Path, platform: str, metadata_only: bool) -> Dataset:
    series, joiner = Series(path.name), _SampleJoiner(path.name)
    sample_ids, table = [], None
    for record in read_records(path):
        if record.kind == "series":
            series.attributes = record.attributes
        elif record.kind == "platform" and record.name == platform and not metadata_only:
            table = read_platform_table(record, path.name)
        elif record.kind == "sample":
            sample_ids.append(record.name)
            if get_first(record.attributes, "platform_id") in (platform, ""):
                series.samples[record.name] = record.attributes
                if not metadata_only:
                    joiner.add_sample(*_read_sample(record, path.name))
    if metadata_only:
        return series.build_metadata()
    _validate_sample_ids(series, sample_ids)
    if len(joiner.probe_ids):
        _check_last_record(record, path.name)
    probe_ids = joiner.probe_ids.str.replace(r"\t\d+$", "", regex=True)
    annotation = align_annotation(probe_ids, table.annotation) if table else None
    return series.build_dataset(joiner.build_matrix(), probe_ids, annotation)
