"""Look up sample fields by name, and extract new fields from them."""

import re
import unicodedata

import pandas as pd

from degbench.common.errors import InputError, format_list
from degbench.common.notes import Note
from degbench.sources.dataset import Dataset, update_dataset


def normalize_text(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().casefold()


def _strip_separators(name: str) -> str:
    return re.sub(r"[\s_]|(?<=\w)[.-](?=\w)", "", normalize_text(name))


def list_matching_fields(samples: pd.DataFrame, name: str) -> list[str]:
    """Match exactly if possible, then in any case, then whatever separates the words."""
    for make_key in (str, normalize_text, _strip_separators):
        if matches := [field for field in samples.columns if make_key(field) == make_key(name)]:
            break
    return matches


def find_field(samples: pd.DataFrame, name: str, setting: str) -> str:
    if len(matches := list_matching_fields(samples, name)) == 1:
        return matches[0]
    fields = "; ".join(f"{field} ({format_counts(samples[field], 4)})" for field in samples)
    problem = "several sample fields" if matches else "no sample field"
    raise InputError(f"`{setting}`: '{name}' names {problem}. The fields are: {fields or 'none'}.")


def format_counts(cells: pd.Series, limit: int = 20) -> str:
    counts = cells[cells != ""].value_counts()
    texts = (f"'{value}'" + (f" ×{n}" if n > 1 else "") for value, n in counts.items())
    return format_list(texts, limit) or "all blank"


def format_cells(cells: pd.Series) -> str:
    return format_list(f"{sample} ('{cell}')" for sample, cell in cells.items())


def extract_field(dataset: Dataset, name: str, rule: str) -> Dataset:
    """Add the field `name`. `rule` is FIELD:REGEX; a sample that does not match gets a blank."""
    samples, (source, colon, expression) = dataset.samples, rule.partition(":")
    if not (name and colon and expression):
        example = r"patient: 'title:(\d+-\d+)[AB]'"
        raise InputError(f"`extract_fields`: '{rule}' is not FIELD:REGEX, as in {example}.")
    if list_matching_fields(samples, name):
        raise InputError(f"`extract_fields`: the field '{name}' exists. Choose another name.")
    cells = samples[find_field(samples, source, "extract_fields")]
    try:
        pattern = re.compile(expression)
    except re.PatternError as error:
        raise InputError(f"`extract_fields`: '{expression}' is invalid: {error}.") from None
    matches = map(pattern.search, cells)
    parts = [(match[min(pattern.groups, 1)] or "").strip() if match else "" for match in matches]
    extracted = pd.Series(parts, samples.index, "str")
    if not any(parts):
        raise InputError(
            f"`extract_fields`: '{expression}' matches no '{cells.name}'. "
            f"The values are: {format_counts(cells, 6)}."
        )
    counts = format_counts(extracted, 6)
    text = f"'{name}' is extracted from '{cells.name}' by '{expression}': {counts}."
    if len(unmatched := cells[extracted == ""]):
        text += f" It is blank for {format_cells(unmatched)}."
    return update_dataset(dataset, [Note("Fields", text)], samples=samples.assign(**{name: parts}))
