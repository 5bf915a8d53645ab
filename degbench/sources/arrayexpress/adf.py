"""Take gene symbols from an array design's ADF. Without it, the analysis continues."""

import re
from dataclasses import dataclass, field
from itertools import dropwhile
from pathlib import Path
from typing import Self

import pandas as pd

from degbench.common.errors import DownloadError, InputError
from degbench.common.notes import Note
from degbench.sources.annotation.columns import list_annotation_columns, parse_annotation
from degbench.sources.annotation.symbols import align_annotation, has_values
from degbench.sources.arrayexpress.downloads import list_base_urls, locate_file
from degbench.sources.arrayexpress.text import Heading, check_complete, confirm_ending, read_rows
from degbench.sources.dataset import SYMBOL_TOPIC, Dataset, replace_symbols, update_dataset
from degbench.sources.download import cache
from degbench.sources.download.lock import ABSENT
from degbench.sources.download.transfer import OPTIONAL_POLICY
from degbench.sources.files import check_limit
from degbench.sources.ids import create_index

_ID_KINDS = ("compositeelementname", "reportername")
# The names that `parse_annotation` knows these databases by. HUGO's entries may be numbers.
_DATABASES = {"locus": "entrez", "hugo": "gene", "hgnc": "gene"}


def read_adf(path: Path) -> list[pd.DataFrame]:
    """`symbol` and `gene_id`, once for each column of ids."""
    rows = dropwhile(lambda row: row[0].lower() != "[main]", read_rows(path))
    next(rows, None)
    headings = list(map(Heading.parse, next(rows, [])))
    if not (id_columns := [i for i, heading in enumerate(headings) if heading.kind in _ID_KINDS]):
        raise InputError(f"{path.name} is truncated or not an ADF: it has no table of probes.")
    names = [_DATABASES.get(qualifier.lower(), qualifier) for _, qualifier in headings]
    columns = list_annotation_columns(names, range(len(names)))
    cells: dict[int, list[str]] = {i: [] for i in (*id_columns, *columns)}
    for row_count, row in enumerate(rows, 1):
        check_limit(path.name, row_count, "probes")
        for i, column in cells.items():
            column.append(row[i] if i < len(row) else "")
    texts = [create_index(cells[i]).str.replace(r" *; *", "///", regex=True) for i in columns]
    return [
        parse_annotation(create_index(cells[i]), [names[j] for j in columns], texts)
        for i in id_columns
    ]


def _validate_adf(path: Path) -> None:
    read_adf(path)
    check_complete(path)


@dataclass
class DesignAnnotation:
    design: str
    entry: cache.CacheEntry | None = None
    states: dict[str, str | None] = field(default_factory=dict)
    """The cache entries that were consulted, as `fetch_source` returns them."""
    error: str = ""

    @classmethod
    def from_design(cls, design: str) -> Self:
        remote, validate = cls(design), confirm_ending(_validate_adf)
        for base_url in list_base_urls(design) if re.fullmatch(r"A-[A-Z]{4}-\d+", design) else ():
            name, url = locate_file(design, base_url, f"{design}.adf.txt")
            try:
                remote.entry = cache.fetch_optional_file(name, url, validate, OPTIONAL_POLICY)
            except DownloadError as error:
                remote.states[name], remote.error = None, str(error)
                break
            remote.states[name] = remote.entry[1].sha256 if remote.entry else ABSENT
            if remote.entry:
                break
        return remote

    def attach_symbols(self, dataset: Dataset) -> Dataset:
        if self.error:
            text = f"Left blank, as the annotation of {self.design} failed: {self.error}"
            return update_dataset(dataset, [Note(SYMBOL_TOPIC, text, warning=True)])
        if not self.entry:
            return dataset
        tables = (align_annotation(dataset.probes.index, t) for t in read_adf(self.entry[0]))
        probes = max(tables, key=lambda table: (table != "").to_numpy().sum())
        text = f"Taken from the ADF of {self.design}."
        if not has_values(probes, "symbol"):
            advice = "Set `organism` to map its gene ids" if has_values(probes, "gene_id") else ""
            text = (
                f"Left blank, as the ADF of {self.design} has no symbols for these probes. "
                f"{advice or 'Give a table of probes and symbols as `annotation`'}."
            )
        return replace_symbols(dataset, probes, Note(SYMBOL_TOPIC, text), self.entry[1])
