"""Read annotation from GEO's platform tables and users' tables, and attach it to probes."""

import re
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from degbench.common.errors import InputError, format_list
from degbench.common.notes import Note
from degbench.sources.annotation.columns import (
    DATE_PATTERN,
    list_annotation_columns,
    parse_annotation,
)
from degbench.sources.annotation.gene_info import is_gene_info, map_gene_ids
from degbench.sources.arrayexpress.designs import get_geo_platform
from degbench.sources.dataset import SYMBOL_TOPIC, Dataset, replace_symbols, update_dataset
from degbench.sources.files import SourceFile, read_head
from degbench.sources.formats import Format, detect_format
from degbench.sources.geo.attributes import get_distinct, get_first
from degbench.sources.geo.metadata import select_platform
from degbench.sources.geo.soft import Record, read_records
from degbench.sources.ids import create_index, is_named, match_ids
from degbench.sources.tables.sheets import TextTable
from degbench.sources.tables.values import RowParser


class PlatformTable(NamedTuple):
    platform: str
    species: tuple[str, ...]
    annotation: pd.DataFrame
    """`symbol` and `gene_id` by probe id."""


def has_values(annotation: pd.DataFrame, column: str) -> bool:
    return bool((annotation[column] != "").any())


def read_platform_table(record: Record, file_name: str) -> PlatformTable:
    header, attributes = record.header, record.attributes
    columns = list_annotation_columns(header, range(1, len(header)))
    parser = RowParser(file_name, header or ["ID"], [0, *columns])
    (ids, *cells), _ = parser.parse_rows(record.rows)
    return PlatformTable(
        get_first(attributes, "platform") or record.name,
        get_distinct([attributes], "organism", "platform_organism"),
        parse_annotation(ids, [header[i] for i in columns], cells),
    )


def read_geo_annotation(path: Path, platform: str) -> PlatformTable | None:
    """Read an annot file, a platform file or a family file."""
    records = takewhile(lambda record: record.kind != "sample", read_records(path))
    found = (
        read_platform_table(r, path.name) for r in records if r.kind in ("platform", "annotation")
    )
    tables = {table.platform: table for table in found}
    if len(tables) > 1:
        return tables[select_platform(tables, platform or None, path.name)]
    return next(iter(tables.values()), None)


def _read_table_annotation(table: TextTable, probe_ids: pd.Index) -> pd.DataFrame:
    cells = table.cells.set_index(table.find_id_column(probe_ids, "probe"))
    names = list(cells.columns)
    if not (columns := list_annotation_columns(names, range(len(names)))) and len(names) == 1:
        columns, names = [0], ["symbol"]
    texts = [create_index(cells.iloc[:, i]) for i in columns]
    return parse_annotation(cells.index, [names[i] for i in columns], texts)


def align_annotation(probe_ids: pd.Index, annotation: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each of `probe_ids`. A probe on several rows gets the genes of all."""
    if (is_repeated := annotation.index.duplicated(keep=False)).any():
        groups = annotation[is_repeated].groupby(level=0)
        merged = groups.agg(lambda genes: "///".join(filter(None, dict.fromkeys(genes))))
        annotation = pd.concat([annotation[~is_repeated], merged])
    rows = match_ids(probe_ids, annotation.index)
    return annotation.reset_index(drop=True).reindex(rows, fill_value="").set_axis(probe_ids)


def _check_platform(name: str, statement: str, platform: str) -> None:
    """Platforms often share ids, such as row numbers, that stand for different genes."""
    stated = re.findall(r"GPL\d+", statement.upper())
    if stated and (platform := get_geo_platform(platform)) and platform.upper() not in stated:
        raise InputError(
            f"{name} is the annotation of {stated[0]}, but the data are from {platform}. Give the "
            f"annotation of {platform}, or a table of probes and symbols that names no platform."
        )


def _read_platform_statement(source: Path | TextTable, table: TextTable) -> str:
    """A table can name its platform in its file name, above its header, or in a column."""
    head = read_head(source)[:4096].decode(errors="replace") if isinstance(source, Path) else ""
    columns = (cells for name, cells in table.cells.items() if is_named(name, "platform(id)?|gpl"))
    values = (value for cells in columns for value in cells.unique())
    return " ".join([table.name, *re.findall(r"(?i)platform\W{1,5}GPL\d+", head), *values])


def attach_annotation(dataset: Dataset, source: Path | TextTable) -> Dataset:
    """Replace the symbols by those of the user's `source`."""
    probe_ids, name, platform = dataset.probes.index, source.name, dataset.description.platform
    if isinstance(source, Path) and detect_format(source) is Format.SOFT:
        if not (platform_table := read_geo_annotation(source, get_geo_platform(platform))):
            raise InputError(f"{name} has no platform table with a column of gene symbols.")
        _check_platform(name, platform_table.platform, platform)
        annotation = platform_table.annotation
        file: SourceFile | None = SourceFile.from_path(source)
    elif isinstance(source, Path) and is_gene_info(source):
        return map_gene_ids(dataset, source, SourceFile.from_path(source))
    else:
        table = TextTable.from_path(source) if isinstance(source, Path) else source
        _check_platform(name, _read_platform_statement(source, table), platform)
        annotation, file = _read_table_annotation(table, probe_ids), table.file
    if not (has_values(annotation, "symbol") or has_values(annotation, "gene_id")):
        raise InputError(f"{name} has no column of gene symbols beside its ids. Name one 'symbol'.")
    noun = dataset.row_name
    if not (match_count := np.count_nonzero(match_ids(probe_ids, annotation.index.unique()) >= 0)):
        raise InputError(
            f"No id in {name} ({format_list(annotation.index, 4)}) is a {noun} of the data "
            f"({format_list(probe_ids, 4)}). Is it the annotation of another platform?"
        )
    text = f"Taken from {name}, which lists {match_count:,} of the {len(probe_ids):,} {noun}s."
    if lacks_symbols := not has_values(annotation, "symbol"):
        text = f"Left blank, as {name} has gene ids but no symbols. `organism` maps them."
    note = Note(SYMBOL_TOPIC, text, lacks_symbols or bool(match_count < len(probe_ids) / 2))
    return replace_symbols(dataset, align_annotation(probe_ids, annotation), note, file)


def normalize_symbols(dataset: Dataset) -> Dataset:
    """Normalise gene lists and missing markers, and note absent or date-like symbols."""
    symbols = dataset.probes["symbol"].copy()
    symbols[symbols.isin(["---", "NA", "N/A", "#N/A", "null"]).to_numpy()] = ""
    if (is_list := symbols.str.contains("///", regex=False).to_numpy()).any():
        symbols[is_list] = symbols[is_list].str.replace(r"\s*///\s*", " /// ", regex=True).array
    notes = []
    if (symbols == "").all() and not any(note.topic == SYMBOL_TOPIC for note in dataset.notes):
        alternative = ", or GEO's annot file for the platform" * (dataset.row_name == "probe")
        text = (
            "Left blank, as there is no annotation with symbols. To add them, give 'annotation': "
            f"a table of {dataset.row_name}s and symbols{alternative}. For Entrez or "
            "Ensembl ids, set 'organism'."
        )
        notes.append(Note(SYMBOL_TOPIC, text))
    if len(dates := symbols[symbols.str.fullmatch(f"(?i:{DATE_PATTERN})")]):
        text = (
            f"{len(dates):,} look like dates ({format_list(dates.unique())}). Spreadsheets "
            "convert MARCH1 to one. They are not repaired: one date can stand for two genes."
        )
        notes.append(Note(SYMBOL_TOPIC, text, warning=True))
    return update_dataset(dataset, notes, probes=dataset.probes.assign(symbol=symbols.array))
