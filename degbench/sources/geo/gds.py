"""Read a GEO DataSet: one table, with the groups given as subsets."""

import re
from pathlib import Path

import pandas as pd

from degbench.common.errors import InputError
from degbench.sources.annotation.columns import list_annotation_columns, parse_annotation
from degbench.sources.dataset import (
    REPEAT_SEPARATOR,
    Dataset,
    Description,
    attach_values,
    build_metadata,
)
from degbench.sources.files import REDOWNLOAD_HINT
from degbench.sources.geo.attributes import Attributes, get_first, get_integer
from degbench.sources.geo.metadata import get_field_name
from degbench.sources.geo.soft import Record, drain_iterator, read_records
from degbench.sources.tables.values import RowParser

_NO_TABLE_MESSAGE = f"{{}} is truncated: it ends before its table. {REDOWNLOAD_HINT}"


def validate_file(path: Path) -> None:
    if not any(record.header for record in list(read_records(path))):
        raise InputError(_NO_TABLE_MESSAGE.format(path.name))


def list_platforms(path: Path) -> list[str]:
    datasets = (record.attributes for record in read_records(path) if record.kind == "dataset")
    return [get_first(next(datasets, {}), "platform")]


def _build_fields(table: Record, ids: list[str], subsets: list[Attributes]) -> pd.DataFrame:
    rows = {}
    for sample in ids:
        text = table.column_descriptions.get(sample, "")
        title, _, source = text.removeprefix(f"Value for {sample}:").partition("; src:")
        rows[sample] = {"title": title.strip(), "source": source.strip(), "description": ""}
    for subset in subsets:
        field, label = get_field_name(get_first(subset, "type")), get_first(subset, "description")
        for sample in re.findall(r"[^,\s]+", ",".join(subset.get("sample_id", []))):
            if row := rows.get(sample):
                row[field] = row[field] + REPEAT_SEPARATOR + label if field in row else label
    return pd.DataFrame([rows[sample] for sample in ids], index=ids)


def read_dataset(path: Path, platform: str, metadata_only: bool) -> Dataset:
    """Ignores `metadata_only`: the table describes the samples, and it is small."""
    attributes: Attributes = {}
    subsets = []
    for record in (records := read_records(path)):
        if record.kind == "subset":
            subsets.append(record.attributes)
        elif record.kind == "dataset":
            attributes |= record.attributes
            if header := record.header:
                break
    else:
        raise InputError(_NO_TABLE_MESSAGE.format(path.name))
    samples = [i for i, name in enumerate(header) if re.fullmatch(r"GSM\d+", name)]
    columns = list_annotation_columns(header, range(1, len(header)))
    parser = RowParser(path.name, header, [0, *columns], samples)
    (probe_ids, *cells), values = parser.parse_rows(record.rows)
    drain_iterator(records)
    if len(samples) < (count := get_integer(attributes, "sample_count")):
        raise InputError(f"{path.name} is incomplete: it holds {len(samples)} of {count} samples.")
    description = Description(
        title=get_first(attributes, "title"),
        accession=record.name,
        platform=platform,
        pubmed_ids=tuple(filter(None, dict.fromkeys(attributes.get("pubmed_id", [])))),
        series=get_first(attributes, "reference_series"),
        species=tuple(attributes.get("sample_organism", [])),
        value_type=get_first(attributes, "value_type"),
        channels=get_integer(attributes, "channel_count") or 1,
    )
    fields = _build_fields(record, [header[i] for i in samples], subsets)
    metadata = build_metadata(path.name, fields, description)
    annotation = parse_annotation(probe_ids, [header[i] for i in columns], cells)
    return attach_values(path.name, metadata, values, probe_ids, annotation)
