"""Read GEO's series matrix."""

from collections.abc import Iterator
from pathlib import Path

from degbench.common.errors import InputError, format_list
from degbench.common.notes import Note
from degbench.sources.dataset import Dataset, update_dataset
from degbench.sources.files import REDOWNLOAD_HINT, check_limit
from degbench.sources.geo.attributes import Attributes, get_first, get_integer
from degbench.sources.geo.metadata import Series
from degbench.sources.geo.soft import drain_iterator, open_geo_text, read_until
from degbench.sources.ids import create_index, validate_ids
from degbench.sources.tables.values import RowParser

TABLE_BEGIN = "!series_matrix_table_begin"
_TABLE_END = "!series_matrix_table_end"


def _split_cells(line: str) -> list[str]:
    """GEO does not escape quotes inside cells, so only the outer pair is removed."""
    cells = (cell.strip().replace("\r", " ") for cell in line.split("\t"))
    return [cell[1:-1].strip() if cell[:1] == '"' == cell[-1:] else cell for cell in cells]


def _parse_header(lines: Iterator[str], name: str) -> Series:
    attributes: Attributes = {}
    sample_rows = []
    for line in read_until(TABLE_BEGIN, lines, name):
        label, *cells = _split_cells(line)
        prefix, _, key = label.lower().partition("_")
        if prefix == "!series":
            attributes.setdefault(key, []).extend(cells[:1])
        elif prefix == "!sample":
            check_limit(name, len(cells), "samples")
            sample_rows.append((key, cells))
    ids = _split_cells(next(lines, "").rstrip())[1:]
    check_limit(name, len(ids), "samples")
    validate_ids(create_index(ids), "sample id", name)
    # Attributes are ordered like the accession row; the columns of an edited table may not be.
    accessions = dict(sample_rows).get("geo_accession", ids)
    if (mismatched := sorted(set(ids) ^ set(accessions))) or not ids:
        raise InputError(
            f"{name} is incomplete: its table's columns and the samples it describes differ "
            f"({format_list(mismatched) or 'it has none'}). {REDOWNLOAD_HINT}"
        )
    samples: dict[str, Attributes] = {sample: {} for sample in ids}
    for key, cells in sample_rows:
        if len(cells) < len(accessions) or any(cells[len(accessions) :]):
            raise InputError(
                f"{name}: its line !Sample_{key} has {len(cells)} cells for {len(accessions)} "
                "samples, so they cannot be assigned. Correct it, or use the family SOFT file."
            )
        for sample, cell in zip(accessions, cells, strict=False):
            samples[sample].setdefault(key, []).append(cell)
    return Series(name, attributes, samples)


def read_header(path: Path) -> Series:
    with open_geo_text(path) as lines:
        return _parse_header(lines, path.name)


def list_platforms(path: Path) -> list[str]:
    return [get_first(sample, "platform_id") for sample in read_header(path).samples.values()]


def read_sequencing_series(path: Path, platform: str | None) -> Series | None:
    """The series, if its samples on `platform` were sequenced and it has no values."""
    with open_geo_text(path) as lines:
        series = _parse_header(lines, path.name)
        # The file of `inspect --no-values` may end with the header.
        is_empty = next(filter(str.strip, lines), _TABLE_END).lower().startswith(_TABLE_END)
    samples = series.samples.items()
    series.samples = {k: s for k, s in samples if platform in (None, get_first(s, "platform_id"))}
    return series if is_empty and series.is_sequencing else None


def validate_file(path: Path) -> None:
    with open_geo_text(path) as lines:
        _parse_header(lines, path.name)
        drain_iterator(read_until(_TABLE_END, lines, path.name))
        drain_iterator(lines)


def read_dataset(path: Path, platform: str, metadata_only: bool) -> Dataset:
    with open_geo_text(path) as lines:
        series = _parse_header(lines, path.name)
        header = ["ID_REF", *series.samples]
        samples = series.samples.items()
        series.samples = {k: s for k, s in samples if get_first(s, "platform_id") == platform}
        if metadata_only:
            return series.build_metadata()
        declared_count = max(get_integer(s, "data_row_count") for s in series.samples.values())
        check_limit(path.name, declared_count, "probes")
        sample_columns = [i for i, name in enumerate(header) if name in series.samples]
        parser = RowParser(path.name, header, [0], sample_columns, quoted=True)
        (ids,), values = parser.parse_rows(read_until(_TABLE_END, lines, path.name))
        drain_iterator(lines)
    text = f"{path.name} has {len(ids):,} rows, but its samples declare {declared_count:,}."
    notes = [Note("Values", text, warning=True)] if len(ids) < declared_count else []
    return update_dataset(series.build_dataset(values, ids, None), notes)
