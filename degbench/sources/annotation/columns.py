"""Find gene symbols and gene ids among the columns that describe probes."""

import re
from collections.abc import Iterator, Sequence

import pandas as pd

from degbench.sources.ids import SYMBOL_COLUMN, SYMBOL_COLUMNS, is_named

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
DATE_PATTERN = (
    rf"\d\d?-{_MONTH}(-\d+)?|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d.*|\d\d?[/.]\d\d?[/.]\d{{2,4}}"
)
ENSEMBL_GENE = r"ENS[A-Z]*G\d+(\.\d+)?"
_GENE_IDS = rf"((\d+(\.0)?|{ENSEMBL_GENE})( */// *|$))+"
_SPOT_COLUMN, _MIXED_COLUMN = r"spotid\d?", r"gene|orf|identifier"
_GENE_ID_COLUMN = r"(ncbi)?(entrez|gene|entrezgene)(ids?)?|locuslink(id)?|ensembl(gene)?(id)?|orf"
# In order of preference.
_CANDIDATE_COLUMNS = (*SYMBOL_COLUMNS, _MIXED_COLUMN, _SPOT_COLUMN, _GENE_ID_COLUMN)
_DATABASE_ACCESSION = r"([NX][CGMPRTW]_|ENS[A-Z]*[GTP]|OTT[A-Z]{3}[GTP])\d+([._]\d+)?"
# Some official mouse symbols have GenBank's form, so it counts only outside symbol columns.
_ACCESSION = re.compile(
    rf"{_DATABASE_ACCESSION}|([A-Z]\d{{5}}|[A-Z]{{2}}\d{{6,8}}|[A-Z]{{4}}\d{{8,}}|CCDS\d+)(\.\d+)?"
    r"|uc\d{3}[a-z]{3}(\.\d+)?|[A-Z][a-z]{1,2}\.\d+|(TCONS|NONHSA[TG]|GENSCAN|XLOC|THC)\w*\d{4}"
    r"|---|NULL|NA"
)
_SYMBOL = re.compile(rf"[A-Za-z][\w.@#/()'-]*|\w+Rik|(?i:{DATE_PATTERN})")


def list_annotation_columns(header: Sequence[str], columns: Sequence[int]) -> list[int]:
    """The `columns` that `parse_annotation` can use, in order of preference."""
    matches = (i for pattern in _CANDIDATE_COLUMNS for i in columns if is_named(header[i], pattern))
    return list(dict.fromkeys(matches))


def _split_entries(cell: str, has_descriptions: bool) -> Iterator[str]:
    """Yield the names in a cell. Affymetrix writes `transcript // symbol // …` per transcript."""
    for entry in cell.split("///"):
        parts = [part.strip() for part in entry.split("//")]
        if not has_descriptions:
            yield parts[min(1, len(parts) - 1)]
        elif len(parts) > 2 and parts[1] == "RefSeq":  # … // Homo sapiens name (SYMBOL), mRNA.
            yield from re.findall(r" \((\S+)\),", parts[2])[-1:]


def _extract_symbols(cell: str, has_descriptions: bool) -> str:
    names = dict.fromkeys(_split_entries(cell, has_descriptions))
    return "///".join(n for n in names if _SYMBOL.fullmatch(n) and not _ACCESSION.fullmatch(n))


def _parse_symbols(name: str, cells: pd.Series, probe_ids: pd.Index) -> pd.Series:
    if cells.str.contains(r"// .* // ").any() or is_named(name, f"geneassignment|{_SPOT_COLUMN}"):
        has_descriptions = is_named(name, _SPOT_COLUMN) or cells.str.contains("// RefSeq //").any()
        return cells.map(_extract_symbols, has_descriptions=has_descriptions).astype("str")
    filled = cells[cells != ""].str.replace(r" */// *", "///", regex=True)
    if not is_named(name, SYMBOL_COLUMN) and filled.str.contains(" ").sum() > 0.3 * len(filled):
        return cells.str[:0]  # descriptions
    if any(is_named(name, pattern) for pattern in SYMBOL_COLUMNS):
        return cells.mask(cells.str.fullmatch(f"{_DATABASE_ACCESSION}|---"), "")
    cells = cells.mask(cells.array == probe_ids.array, "")
    if (cells == "").all():  # the id column itself
        return cells
    return cells.map(_extract_symbols, has_descriptions=False).astype("str")


def parse_annotation(
    probe_ids: pd.Index, names: Sequence[str], columns: Sequence[pd.Index]
) -> pd.DataFrame:
    """Return `symbol` and `gene_id` per probe, each from the first column that has any."""
    named = [(name, pd.Series(cells.array)) for name, cells in zip(names, columns, strict=True)]
    symbols = (_parse_symbols(name, cells, probe_ids) for name, cells in named)
    gene_ids = (
        cells.where(cells.str.fullmatch(_GENE_IDS), "").str.removesuffix(".0")
        for name, cells in named
        if is_named(name, _GENE_ID_COLUMN)
    )
    found = {
        key: next((cells.array for cells in candidates if (cells != "").any()), "")
        for key, candidates in (("symbol", symbols), ("gene_id", gene_ids))
    }
    return pd.DataFrame(found, probe_ids, dtype="str")
