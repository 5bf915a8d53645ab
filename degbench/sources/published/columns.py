"""Find what each column of a published table holds."""

import re
import unicodedata

import pandas as pd

from degbench.common.errors import InputError, format_list
from degbench.settings.contrast import PublishedColumns
from degbench.sources import ids
from degbench.sources.tables.sheets import TextTable

ID_KINDS = ("probe", "symbol", "gene_id")
_HINT = "`published_columns` (--published-columns)"
_FOLD = r"(fold(change|difference|diff)?s?|fc|ratio)"
_ADJUSTED = r"adj(usted)?|corr(ected)?|fdr|bh|benjamini(hochberg)?"
_P = r"p( ?val(ue)?s?)?"
# Whole headings in lower case without punctuation, with a space between words.
_VALUE_PATTERNS = {
    "fdr": rf".*\b(({_ADJUSTED}) ?{_P}|{_P} ?({_ADJUSTED})|fdr|q ?val(ue)?s?|false discovery)\b.*"
    r"|q",
    "p_value": rf"(.* )?(raw|unadjusted|nominal)?({_P}( .*)?)",
    "log2_fold_change": rf".*\b((log ?(2|10)?|ln) ?{_FOLD}|l2?fc|slr|{_FOLD} ?log ?2?"
    r"|mean diff(erence)?)\b.*|diff(erence)?|m",
    "fold_change": rf".*\b(abs|signed|linear)?{_FOLD}\b.*",
    "statistic": r"(moderated )?[tf]( ?(stat(istic)?s?|value|score))?|(test )?stat(istic)?",
}
_UNUSED = r".*\b(se|sd|std|standard error|ci|conf\w*|lower|upper|odds|bonferroni|holm|fwer)\b.*"
_MIN_FOUND_FRACTION, _ID_ROW_COUNT = 0.1, 2000
_ID_WORDS = r"id\b|probe|gene|symbol|entrez|locus"


def split_words(heading: str) -> str:
    text = unicodedata.normalize("NFKC", heading).casefold()
    return " ".join(re.findall(r"[^\W_]+", text))


def _resolve_named(table: TextTable, settings: PublishedColumns) -> dict[str, str | None]:
    named: dict[str, str | None] = {}
    for key, heading in settings.model_dump(exclude_none=True).items():
        index = ids.match_ids(ids.create_index([heading]), table.cells.columns)[0]
        if index < 0 and heading.lower() != "none":
            raise InputError(
                f"{_HINT}: {table.name} has no column '{heading}'. "
                f"It has {format_list(table.cells.columns, 30)}."
            )
        named[key] = table.cells.columns[index] if index >= 0 else None
    return named


def _classify_heading(heading: str) -> str | None:
    heading = re.sub(r"\([^()]*([<>≤≥=]|\bvs\b)[^()]*\)", "", heading)  # such as (FDR < 0.05)
    if re.fullmatch(r"(?i)\s*log ?[2₂]? ?\(.+/.+\)\s*", heading):
        return "log2_fold_change"
    words = re.sub(r"^(neg(ative)? ?|minus ?)?log ?10 ?(?=p|adj|fdr|q)", "", split_words(heading))
    if re.fullmatch(_UNUSED, words):
        return None
    return next((k for k, pattern in _VALUE_PATTERNS.items() if re.fullmatch(pattern, words)), None)


def find_value_columns(table: TextTable, settings: PublishedColumns) -> dict[str, str]:
    """Map keys of `PublishedColumns` to headings. Of two forms of the change, the log is used."""
    named = _resolve_named(table, settings)
    kinds = {name: _classify_heading(name) for name in table.cells if name not in named.values()}
    columns = {}
    for key in _VALUE_PATTERNS:
        is_change = key.endswith("fold_change")
        if is_change and (named.get("fold_change") or "log2_fold_change" in columns):
            candidates = []
        else:
            candidates = [name for name in kinds if kinds[name] == key]
            candidates = [n for n in candidates if table.cells[n].str.contains(r"\d").any()]
        if key not in named and len(candidates) > 1:
            raise InputError(
                f"{table.name} has several columns that may be the {key}: "
                f"{format_list(candidates)}. Name one as `{key}` in {_HINT}."
            )
        if heading := named.get(key, candidates[0] if candidates else None):
            columns[key] = heading
    if not columns:
        raise InputError(
            f"{table.name} has no recognised column of fold changes, statistics or p-values "
            f"among {format_list(table.cells.columns, 30)}. Name them in {_HINT}."
        )
    return columns


def normalize_ids(cells: pd.Series | pd.Index) -> pd.Index:
    texts = ids.create_index(cells).str.lower().str.replace(r"\s*///\s*", "///", regex=True)
    return texts.where(~texts.isin(["na", "---", "-"]), "")


def get_data_ids(probes: pd.DataFrame, kind: str) -> pd.Index:
    return normalize_ids(probes.index if kind == "probe" else probes[kind])


def find_id_column(
    table: TextTable, settings: PublishedColumns, probes: pd.DataFrame, used: list[str]
) -> tuple[str, str]:
    """Return the kind of id and its heading, judged by the cells. Probes take precedence."""
    named = _resolve_named(table, settings)
    pairs = [(kind, heading) for kind in ID_KINDS if (heading := named.get(kind))]
    headings = [name for name in table.cells if name not in used]
    pairs = pairs or [(k, name) for k in ID_KINDS if k not in named for name in headings]
    min_count = _MIN_FOUND_FRACTION * min(len(table.cells), _ID_ROW_COUNT)
    known = {kind: set(get_data_ids(probes, kind)) - {""} for kind in {kind for kind, _ in pairs}}
    cells = {
        name: set(normalize_ids(table.cells[name].head(_ID_ROW_COUNT))) - {""} for _, name in pairs
    }
    counts = {(kind, name): len(cells[name] & known[kind]) for kind, name in pairs}
    is_named = {name: bool(re.search(_ID_WORDS, split_words(name))) for name in cells}
    # Row numbers match numeric ids by accident, so they count only if no other column matches.
    others = [(k, name) for k, name in pairs if is_named[name] or not _is_counter(cells[name])]
    if max(map(counts.__getitem__, others), default=0) >= min_count:
        counts = {pair: counts[pair] for pair in others}
    best = max(counts.values(), default=0)
    usable = [pair for pair in counts if 2 * counts[pair] > best]
    if not usable or best < min_count:
        hint = (
            "" if (probes["symbol"] != "").any() else " The data have no symbols: see `annotation`."
        )
        raise InputError(
            f"No column of {table.name} holds this data set's ids ("
            f"{format_list(probes.index[:3])}) or gene symbols.{hint}"
        )
    kind = usable[0][0]
    names = (name for k, name in usable if k == kind)
    return kind, max(names, key=lambda name: (is_named[name], counts[kind, name]))


def _is_counter(cells: set[str]) -> bool:
    """Whether distinct cells are integers that count from about 1."""
    if not cells or not all(cell.isdecimal() and len(cell) < 10 for cell in cells):
        return False
    return max(map(int, cells)) < 2 * len(cells)
