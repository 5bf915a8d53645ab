"""Match the columns or files of counts to the samples of a GEO series, by name only."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from degbench.common.errors import InputError, format_list
from degbench.sources.counts.names import find_accession, get_sample_stem
from degbench.sources.geo.attributes import Attributes
from degbench.sources.geo.metadata import list_supplementary_files
from degbench.sources.ids import create_index, find_column, match_sample_ids
from degbench.sources.tables.sheets import TextTable

SHEET_COLUMN = "column"
_QUANTITY = r"(raw|read|expected)?[ ._-]?(counts?|reads|raw|[fr]pkm|[tc]pm)"
# Numbers, and Illumina's numbers of sample, lane and read, occur in names by accident.
_ACCIDENTAL_PART = re.compile(r"[slr]?[\d ]*|.")
_REPLICATE_WORD = re.compile(
    r"(?i)((bio(l|logical)?[\W_]*)?rep(l|licate)?[\W_]*|(?<![a-z])r)(?=\d)"
)
_MAX_WORD_COUNT = 40

type Aliases = Mapping[str, Sequence[str]]
"""By sample id, the names that its column may have."""
type Matches = dict[str, int]
"""By sample id, the index of its column."""


def _split_words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold())


def _join_words(words: Sequence[str]) -> str:
    """Numbers stay apart, as `1.5` is not `15`."""
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(words))


def _simplify_name(name: str) -> str:
    """Without case, punctuation, directories, suffixes, a unit, and the X that R prefixes."""
    name = re.sub(r"^X(?=\d)", "", get_sample_stem(name)).casefold()
    return _join_words(_split_words(re.sub(rf"^{_QUANTITY}[\W_]|[\W_]{_QUANTITY}$", "", name)))


def _keep_signs(name: str) -> str:
    """`Dox+` and `Dox-` are different samples."""
    return _simplify_name(name.replace("+", "plus"))


def _drop_replicate_word(name: str) -> str:
    """`WT, biological rep 1` and `WT_rep1` are `WT_1`."""
    return _REPLICATE_WORD.sub(" ", name)


def _list_aliases(samples: Mapping[str, Attributes]) -> dict[str, Aliases]:
    aliases: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for sample, attributes in samples.items():
        titles, texts = attributes.get("title", []), attributes.get("description", [])
        files = [n.removeprefix(f"{sample}_") for n in list_supplementary_files(attributes)]
        aliases["title"][sample] = titles
        aliases["description"][sample] = [*texts, *(text.partition(": ")[2] for text in texts)]
        aliases["file name"][sample] = [*files, *map(get_sample_stem, files)]
        aliases["name in the title"][sample] = re.findall(r"[\[(]([^\])]+)[\])]", " ".join(titles))
    return dict(aliases)


def _read_sheet_columns(sheet: TextTable, sample_ids: list[str]) -> dict[str, dict[str, str]]:
    """The non-blank cells of each column of the sheet, by sample id."""
    rows = sheet.index_by_sample(ids := create_index(sample_ids))
    indices = match_sample_ids(rows.index, ids)
    rows = rows[indices >= 0].set_axis(ids[indices[indices >= 0]])
    return {str(name): dict(cells[cells != ""].items()) for name, cells in rows.items()}


def _apply_rule(names: Sequence[str], aliases: Aliases, get_key: Callable[[str], str]) -> Matches:
    """Empty unless the match is one to one."""
    indices = defaultdict(list)
    for index, name in enumerate(names):
        indices[get_key(name)].append(index)
    pairs = {
        (sample, index)
        for sample, texts in aliases.items()
        for key in filter(None, map(get_key, texts))
        for index in indices.get(key, ())
    }
    matches = dict(pairs)
    return matches if len(set(matches.values())) == len(pairs) else {}


def _iterate_rules(
    names: Sequence[str], aliases: Mapping[str, Aliases]
) -> Iterator[tuple[str, Matches]]:
    ignoring = ", ignoring case and punctuation"
    keys: list[tuple[Callable[[str], str], str]] = [
        (str, ""),
        (_keep_signs, ignoring),
        (_simplify_name, ignoring),
        (lambda name: _keep_signs(_drop_replicate_word(name)), f"{ignoring} and 'rep'"),
    ]
    for get_key, suffix in keys:
        for rule, texts in aliases.items():
            yield rule + suffix, _apply_rule(names, texts, get_key)


def _list_phrases(name: str) -> list[str]:
    """Each run of consecutive words, from the whole name down."""
    words = _split_words(name.replace("+", " plus "))[:_MAX_WORD_COUNT]
    spans = ((i, size) for size in range(len(words), 0, -1) for i in range(len(words) - size + 1))
    return [_join_words(words[i : i + size]) for i, size in spans]


def _find_contained(texts: Sequence[str], parts: Sequence[str]) -> list[tuple[int, int]]:
    """Pair the index of each text with that of each part in it, unless a longer part has that."""
    indices = defaultdict(list)
    for index, part in enumerate(parts):
        key = _join_words(_split_words(part.replace("+", " plus ")))
        if not _ACCIDENTAL_PART.fullmatch(key):
            indices[key].append(index)
    pairs = []
    for index, text in enumerate(texts):
        keys = [key for key in _list_phrases(text) if key in indices]
        keys = [key for key in keys if key == keys[0] or key not in keys[0]]
        pairs += [(index, part) for key in dict.fromkeys(keys) for part in indices[key]]
    return pairs


def _iterate_partial_rules(names: Sequence[str], titles: Aliases) -> Iterator[tuple[str, Matches]]:
    """A part of a name is weak evidence, so it must match every sample, one to one."""
    samples, texts = list(titles), [" ".join(texts) for texts in titles.values()]
    for rule, pairs in (
        ("the title in the name", [(j, i) for i, j in _find_contained(names, texts)]),
        ("the name in the title", _find_contained(texts, names)),
        ("the name in the title", _find_contained([*map(_drop_replicate_word, texts)], names)),
    ):
        matches = {samples[sample]: column for sample, column in pairs}
        if len(pairs) == len(samples) == len(matches) == len(set(matches.values())):
            yield rule, matches


def _match_stated_names(names: Sequence[str], cells: Mapping[str, str], source: str) -> Matches:
    rules = _iterate_rules(names, {"": {sample: [cell] for sample, cell in cells.items()}})
    for _, matches in rules:
        if matches and len(matches) == len(cells):
            return matches
    unknown = [cell for cell in cells.values() if cell not in names]
    raise InputError(
        f"The sample sheet's '{SHEET_COLUMN}' must name a different column or file of {source} for "
        f"each sample, but it has {format_list(unknown, 5) or 'repeated or no names'}. "
        f"The names are {format_list(names)}."
    )


def match_samples(
    names: Sequence[str],
    samples: Mapping[str, Attributes],
    sheet: TextTable | None,
    excluded: Collection[str],
    source: str,
) -> tuple[Matches, str]:
    """Return the first certain match, and the name of its rule.

    A match is uncertain if it leaves both a sample and a name over, as they may belong together.
    """
    columns = _read_sheet_columns(sheet, list(samples)) if sheet else {}
    if (index := find_column(list(columns), SHEET_COLUMN)) is not None:
        matches = _match_stated_names(names, list(columns.values())[index], source)
        return matches, f"the sample sheet's '{SHEET_COLUMN}'"
    by_accession = _apply_rule(names, {sample: [sample] for sample in samples}, find_accession)
    if by_accession and all(map(find_accession, names)):
        return by_accession, "accession"
    sheet_aliases = {
        f"the sample sheet's '{name}'": {sample: [cell] for sample, cell in cells.items()}
        for name, cells in columns.items()
        if not all(map(str.isdigit, cells.values()))  # numbers match by accident
    }
    aliases = _list_aliases(samples)
    rules = [("accession", by_accession), *_iterate_rules(names, aliases)]
    rules += _iterate_rules(names, sheet_aliases)
    rules += _iterate_partial_rules(names, aliases["title"])
    for rule, matches in rules:
        if matches and (len(matches) == len(names) or set(samples) <= {*matches, *excluded}):
            return matches, rule
    best = max((matches for _, matches in rules), key=len)
    unmatched = [sample for sample in samples if sample not in best]
    unused = [name for index, name in enumerate(names) if index not in best.values()]
    raise InputError(
        f"The names in {source} ({format_list(unused, 6)}) cannot be matched one to one with the "
        f"samples ({format_list(unmatched, 6)}) by accession, title, description or file name, and "
        "their order proves nothing. Give a sample sheet (`samples`; `degbench inspect --table` "
        f"prints one) with a column named '{SHEET_COLUMN}' that holds each sample's name in that "
        "file, blank if it has none. Or choose another file with `supplementary_file`."
    )
