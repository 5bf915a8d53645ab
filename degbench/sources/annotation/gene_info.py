"""Map Entrez and Ensembl gene ids to symbols, with NCBI's `gene_info` tables."""

import re
from pathlib import Path

import pandas as pd

from degbench.common.errors import InputError, format_list
from degbench.common.notes import Note
from degbench.sources.annotation.columns import ENSEMBL_GENE
from degbench.sources.dataset import SYMBOL_TOPIC, Dataset, replace_symbols
from degbench.sources.download.cache import CacheEntry, fetch_file
from degbench.sources.download.transfer import RetryPolicy
from degbench.sources.files import SourceFile, read_head
from degbench.sources.geo.soft import open_geo_text
from degbench.sources.tables.values import RowParser

SPECIES = {"human": "Homo sapiens", "mouse": "Mus musculus", "rat": "Rattus norvegicus"}
_COLUMNS = ("GeneID", "Symbol", "dbXrefs")
_COUNT_ANNOTATION_COLUMNS = ("GeneID", "Symbol", "EnsemblGeneID")


def _find_columns(path: Path) -> tuple[str, ...] | None:
    """The annotation of NCBI's counts serves as a `gene_info` table too."""
    header = set(read_head(path).partition(b"\n")[0].decode(errors="replace").split())
    if header >= {*_COUNT_ANNOTATION_COLUMNS, "GeneType"}:
        return _COUNT_ANNOTATION_COLUMNS
    return _COLUMNS if header >= set(_COLUMNS) else None


def is_gene_info(path: Path) -> bool:
    return bool(_find_columns(path))


def read_symbols(path: Path) -> dict[str, str]:
    """The symbols by Entrez id and by Ensembl id. One Ensembl id may have several."""
    if not (columns := _find_columns(path)):
        raise InputError(f"{path.name} lacks the columns {format_list(_COLUMNS)} of gene_info.")
    with open_geo_text(path) as lines:
        header = next(lines).rstrip().split("\t")
        parser = RowParser(path.name, header, [header.index(name) for name in columns])
        texts, _ = parser.parse_rows(lines)
    pattern = re.compile(r"Ensembl:(\w+)" if columns == _COLUMNS else r"ENS\w+")
    lookup: dict[str, str] = {}
    for entrez_id, symbol, references in zip(*(cells.tolist() for cells in texts), strict=True):
        lookup.setdefault(entrez_id, symbol)
        for key in pattern.findall(references):
            lookup[key] = f"{lookup[key]}///{symbol}" if key in lookup else symbol
    return lookup


def get_entry_name(organism: str) -> str:
    return f"{SPECIES[organism].replace(' ', '_')}.gene_info.gz"


def get_url(organism: str) -> str:
    return f"https://ftp.ncbi.nlm.nih.gov/gene/DATA/GENE_INFO/Mammalia/{get_entry_name(organism)}"


def fetch_gene_info(organism: str, policy: RetryPolicy | None = None) -> CacheEntry:
    return fetch_file(get_entry_name(organism), get_url(organism), read_symbols, policy)


def get_gene_ids(probes: pd.DataFrame) -> pd.Series:
    """Each probe's Entrez or Ensembl id; blank if it has none."""
    if (probes["gene_id"] != "").any():
        return probes["gene_id"]
    ids = probes.index.to_series().str.removesuffix("_at")  # as in Brainarray's chip definitions
    is_gene_id = ids.str.fullmatch(rf"\d+|{ENSEMBL_GENE}(_PAR_Y)?")
    are_row_numbers = pd.to_numeric(ids[ids.str.isdigit()], errors="coerce").max() < 2 * len(ids)
    return ids.where(is_gene_id & (is_gene_id.mean() > 0.9) & (not are_row_numbers), "")


def map_gene_ids(dataset: Dataset, path: Path, file: SourceFile) -> Dataset:
    """Fill in the blank symbols from the `gene_id` column or, without one, from the probe ids."""
    gene_ids = get_gene_ids(dataset.probes).str.replace(r"\.\d+(_PAR_Y)?| ", "", regex=True)
    lookup = read_symbols(path)
    mapped = gene_ids.map(lambda ids: "///".join(filter(None, map(lookup.get, ids.split("///")))))
    symbols, id_count = dataset.probes["symbol"], (gene_ids != "").sum()
    if not id_count and (symbols != "").any():
        return dataset
    total = f"{len(mapped):,} {dataset.row_name}s"
    if (mapped_count := (mapped != "").sum()) <= id_count / 4:
        examples = gene_ids[gene_ids != ""] if id_count else dataset.probes.index
        raise InputError(
            f"{file.name} has symbols for only {mapped_count:,} of {total}, with "
            f"ids such as {format_list(examples[:3])}. They must be Entrez or Ensembl gene ids of "
            "that organism: check `organism`, or give a table of symbols as `annotation`."
        )
    text = f"Mapped from gene ids with {file.name}, for {mapped_count:,} of {total}."
    probes = dataset.probes.assign(symbol=symbols.where(symbols != "", mapped.array))
    return replace_symbols(dataset, probes, Note(SYMBOL_TOPIC, text), file)
