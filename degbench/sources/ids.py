"""Validate and match identifiers, which are always text."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from degbench.common.arrays import Ints
from degbench.common.errors import InputError, format_list
from degbench.sources.cel.detection import CEL_SUFFIX
from degbench.sources.counts.names import get_sample_stem

PROBE_COLUMN = r"idref|probe(set)?(id|name)?|featureid|id"
SAMPLE_COLUMN = r"sample(id|name)?|geoaccession|gsm|array(id)?"
SYMBOL_COLUMN = r"(gene|hgnc|mgi|hugo)?symbols?|genesym|officialgenesymbol"
SYMBOL_COLUMNS = (
    SYMBOL_COLUMN,
    r"geneassignment",
    r"ilmngene|(external|associated)?gene(short)?names?",
)
ANNOTATION_COLUMN = (
    r"(ncbi)?(entrez)?(gene)?(id)?|(gene)?(chr|chrom(osome)?)(name)?|strand|gc(content)?|gi|tax(on)?id|index|row"
    r"|(eff(ective)?|exon(ic)?)length|(gene|tx|transcript)(len|size)"
    r"|(gene|tx|transcript)?(start|end|length)(bp|pos(ition)?)"
    r"|(gene|tx|transcript)?(start|end|stop|length|width|pos(ition)?)|mean|average|sd|total"
    r"|aveexpr|log2?fc|(adj)?pval(ue)?|fdr|.*detection(pval(ue)?)?|" + "|".join(SYMBOL_COLUMNS)
)
_SEQUENCING_FILE = r"(?i)(?:\.(?:bam|sam|cram|sf)|(?:counts?|htseq|ReadsPerGene)[.\w]*)$"
# No name, or the default that `TextTable`, R and pandas give to an unnamed column.
_UNNAMED_COLUMN = r"|column 1|X|\.\.\.1|Unnamed: 0|index"


def create_index(ids: Iterable[str], name: str | None = None) -> pd.Index:
    return pd.Index(ids, dtype="str", name=name)


def is_named(name: str, pattern: str) -> bool:
    """Whether a column name matches `pattern`, ignoring case, spaces and punctuation."""
    return bool(re.fullmatch(pattern, re.sub(r"[\W_]", "", name.casefold())))


def find_column(names: Sequence[str], *patterns: str) -> int | None:
    """The index of the first matching name. Earlier `patterns` take precedence."""
    return next((i for p in patterns for i, name in enumerate(names) if is_named(name, p)), None)


def is_row_number_candidate(name: str, cells: Iterable[str]) -> bool:
    """Order and gaps are ignored, because sorting and filtering preserve row numbers."""
    is_unnamed = bool(re.fullmatch(_UNNAMED_COLUMN, name))
    return is_unnamed and all(re.fullmatch(r"0|[1-9]\d*", cell) for cell in cells)


def check_not_blank(ids: pd.Index, kind: str, input_name: str) -> None:
    if (blank := np.flatnonzero(ids == "")).size:
        location = f"after '{ids[blank[0] - 1]}'" if blank[0] else "the first"
        raise InputError(
            f"{input_name} has a blank {kind} ({location}). Fill it in, or remove its row or "
            "column, such as a row of units."
        )


def validate_ids(ids: pd.Index, kind: str, input_name: str) -> None:
    check_not_blank(ids, kind, input_name)
    if not ids.is_unique:
        duplicates = format_list(ids[ids.duplicated()].unique())
        raise InputError(f"{input_name} has duplicate {kind}s: {duplicates}. Each must be unique.")


def number_repeats(ids: pd.Index, template: str) -> pd.Index:
    """Make `ids` unique: the second and later occurrences get `template` with their number."""
    if ids.is_unique:
        return ids
    numbers = ids.to_series().groupby(level=0).cumcount()
    suffixes = [template.format(number + 1) if number else "" for number in numbers]
    return (ids + create_index(suffixes)).rename(ids.name)


def _match_keys(indices: Ints, keys: pd.Index, reference_keys: pd.Index) -> None:
    """Fill in the `indices` that are -1, where exactly one reference has the key."""
    usable, unmatched = np.flatnonzero(~reference_keys.duplicated(keep=False)), indices < 0
    indices[unmatched] = np.append(usable, -1)[reference_keys[usable].get_indexer(keys[unmatched])]


def match_ids(ids: pd.Index, reference: pd.Index) -> Ints:
    """The index of each id in the unique `reference`, or -1.

    An id without an exact match is matched case-insensitively, if that is unambiguous.
    """
    if ((indices := reference.get_indexer(ids)) < 0).any():
        _match_keys(indices, ids.str.lower(), reference.str.lower())
    return indices


def rewrite_like_r(names: pd.Index) -> pd.Index:
    """Return the column names that R reads for `names`: `X5d.3` for `5d-3`."""
    prefixed = (name if re.match(r"[^\W\d_]|\.(?!\d)", name) else f"X{name}" for name in names)
    return create_index([re.sub(r"[^\w.]", ".", name) for name in prefixed])


def strip_cel_suffix(names: pd.Index) -> pd.Index:
    return names.str.replace(CEL_SUFFIX, "", regex=True).str.lower()


def _extract_accessions(names: pd.Index) -> pd.Index:
    """Of the names of CEL files; other names are only put in lower case."""
    pattern = rf"(?i)^(GSM\d+).*{CEL_SUFFIX.removeprefix('(?i)')}"
    return names.str.replace(pattern, r"\1", regex=True).str.lower()


def match_sample_ids(ids: pd.Index, reference: pd.Index) -> Ints:
    """Like `match_ids`, but R may have rewritten either side, and either may name CEL files.

    `GSM1_liver.CEL.gz` then also matches `GSM1_liver.CEL`, `GSM1_liver` and `GSM1`.
    Likewise `a` matches `bam/a.bam` and `a_ReadsPerGene.out.tab`.
    """
    if ((indices := match_ids(ids, reference)) < 0).any() and len(reference):
        rewritten = np.full_like(indices, -1)
        _match_keys(rewritten, rewrite_like_r(ids), reference)
        _match_keys(rewritten, ids, rewrite_like_r(reference))
        if any(".cel" in name.lower() for name in (*ids.tolist(), *reference.tolist())):
            stems, reference_stems = map(strip_cel_suffix, (ids, reference))
            _match_keys(rewritten, stems, reference_stems)
            _match_keys(rewritten, stems, _extract_accessions(reference))
            _match_keys(rewritten, _extract_accessions(ids), reference_stems)
        if any(names.str.contains(_SEQUENCING_FILE).any() for names in (ids, reference)):
            _match_keys(rewritten, *(names.map(get_sample_stem) for names in (ids, reference)))
        is_free = (indices < 0) & ~np.isin(rewritten, indices)
        indices[is_free] = rewritten[is_free]
    return indices
