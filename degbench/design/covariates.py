"""Convert `adjust_for` to design matrix columns. Ambiguous covariate types are errors."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from degbench.common.arrays import Bools, Floats, Ints
from degbench.common.errors import InputError, format_list
from degbench.common.notes import Note
from degbench.design import fields
from degbench.design.matching import encode_levels
from degbench.settings.contrast import MissingCovariates
from degbench.sources.fields import (
    find_field,
    format_cells,
    format_counts,
    list_matching_fields,
    normalize_text,
)

_TERM_TYPES = ("numeric", "categorical", "pairs", "random")
_MEASUREMENT_NAME = re.compile(r"(?<![a-z])(age|weight|height|bmi)(?![a-z])")
_PLACEHOLDER = (
    r"[-–—_/]+|none|no|nil|(un|non-?|not |no )(match|pair|patient|partner)(ed)?|single\w*"
)
_UNITS = {
    "years": r"y|yrs?|years?|y[./]?o|(y|yrs?|years?)[ -]old|years of age",
    "months": r"mos?|mths?|months?( old)?",
    "weeks": r"w|wks?|weeks?( old)?",
    "days": r"d|days?( old)?",
    "hours": r"h|hrs?|hours?",
}


@dataclass(frozen=True)
class Term:
    field: str
    type: str
    columns: pd.DataFrame
    """A random block has no columns."""
    codes: Ints | None
    """Each sample's level; None for a numeric term."""

    def __str__(self) -> str:
        detail = "numeric" if self.codes is None else f"{self.codes.max() + 1} levels"
        return f"'{self.field}' ({'a random block with ' * (self.type == 'random')}{detail})"


def parse_terms(samples: pd.DataFrame, entries: list[str]) -> dict[str, str]:
    """Map the field of each FIELD[:TYPE] entry to its type, or to "" if it has none."""
    term_types: dict[str, str] = {}
    for entry in entries:
        name, colon, term_type = entry.rpartition(":")
        if not (colon and normalize_text(term_type) in _TERM_TYPES):
            is_field = list_matching_fields(samples, entry)
            if colon and not is_field and list_matching_fields(samples, name):
                choices = format_list(_TERM_TYPES)
                raise InputError(f"`adjust_for`: the type in '{entry}' must be one of {choices}.")
            name, term_type = entry, ""
        field = find_field(samples, name, "adjust_for")
        if field in term_types:
            raise InputError(f"`adjust_for` names '{field}' twice.")
        term_types[field] = normalize_text(term_type)
    if list(term_types.values()).count("random") > 1:
        raise InputError(
            "`adjust_for` takes one random block; give the others as FIELD:categorical."
        )
    return term_types


def _find_placeholders(cells: pd.Series, term_type: str) -> Bools:
    """A dash is a real ER status and `none` a real treatment, but neither is a patient."""
    texts, name = cells.map(normalize_text).astype("str"), normalize_text(str(cells.name))
    marks = texts.str.fullmatch(_PLACEHOLDER).to_numpy(bool)
    if term_type in ("pairs", "random", "numeric") or (
        not term_type and _MEASUREMENT_NAME.search(name)
    ):
        return marks
    block_sizes = texts[~marks].value_counts()
    if len(block_sizes) < 3 or block_sizes.median() > 3:  # levels of a factor, not subjects
        return np.zeros_like(marks)
    is_subject = re.search(rf"({fields.SUBJECT_FIELD.pattern}|id)\W*(id|no|number)?$", name)
    return marks & (bool(is_subject) | ~texts.isin(["none", "no", "nil"]).to_numpy())


def find_missing(
    cells: pd.Series, term_type: str, setting: MissingCovariates, key: str = "adjust_for"
) -> tuple[Bools, list[Note]]:
    """Mark the samples without a value, or raise if `setting` refuses them."""
    missing = fields.is_missing(cells)
    if term_type not in ("pairs", "random"):
        missing |= _find_placeholders(cells, term_type)
    if not (ids := tuple(cells.index[missing])):
        return missing, []
    text = f"'{cells.name}' is missing for {format_list(ids, 40)}"
    if setting == "refuse":
        raise InputError(
            f"`{key}`: {text}. Supply the values in a sample sheet, or leave those "
            "samples out with `missing_covariates: drop` (--missing-covariates drop)."
        )
    return missing, [Note("Covariates", f"Left out as asked: {text}.", samples=ids)]


def select_usable(
    table: pd.DataFrame,
    term_types: dict[str, str],
    levels: Ints,
    block_level_count: int,
    setting: MissingCovariates,
) -> tuple[Ints, list[Note]]:
    """Return the samples that have every covariate and a complete block, with notes on the rest.

    A complete block has `block_level_count` distinct `levels`.
    """
    is_missing, is_unmatched = np.zeros((2, len(table)), bool)
    notes = []
    for field, term_type in term_types.items():
        missing, omissions = find_missing(table[field], term_type, setting)
        is_missing |= missing
        notes += omissions
        if term_type == "pairs":
            is_unmatched |= _find_placeholders(table[field], term_type)
    blocks = table[[field for field, term_type in term_types.items() if term_type == "pairs"]]
    kept = np.flatnonzero(~(is_missing | is_unmatched))
    kept = _find_complete_blocks(blocks, levels, block_level_count, kept)
    if ids := tuple(table.index[np.setdiff1d(np.flatnonzero(~is_missing), kept)]):
        text = f"Left out as unmatched, being in no complete block of {format_list(blocks)}"
        notes.append(Note("Pairs", f"{text}: {format_list(ids, 40)}.", samples=ids))
    for _, cells in blocks.iloc[kept].items():
        _check_block_sizes(cells)
    return kept, notes


def _check_block_sizes(cells: pd.Series) -> None:
    """A code for unmatched samples, such as 0, forms one block that is larger than the others."""
    counts = cells.value_counts()
    if len(counts) < 3 or counts.iloc[0] < 2 * counts.iloc[1]:
        return
    label = str(counts.index[0])
    is_code = re.fullmatch(r"0|-1|9{2,}|x+", label.lower()) or (
        not re.search(r"\d", label) and counts.index[1:].str.contains(r"\d").all()
    )
    if is_code or counts.iloc[0] >= 3 * counts.iloc[1]:
        raise InputError(
            f"`adjust_for`: {counts.iloc[0]} samples have '{label}' as their '{cells.name}', far "
            "more than any other. If it is a placeholder for unmatched samples, write '-' or "
            f"`exclude` them. If it is one block, write '{cells.name}:categorical'."
        )


def _find_complete_blocks(blocks: pd.DataFrame, levels: Ints, count: int, kept: Ints) -> Ints:
    """Return those of `kept` whose block (such as a patient) has `count` levels, in all columns."""
    # Dropping a sample for one field can break a block of another, so iterate to a fixed point.
    while kept.size:
        is_complete = np.ones(kept.size, dtype=bool)
        for _, cells in blocks.iloc[kept].items():
            by_block = pd.Series(levels[kept]).groupby(encode_levels(cells))
            is_complete &= by_block.transform("nunique").to_numpy() >= count
        if is_complete.all():
            break
        kept = kept[is_complete]
    return kept


def parse_amounts(cells: pd.Series, key: str) -> tuple[Floats, str]:
    """Return the numbers and their unit, if any. `key` is the setting that names the field."""
    numbers, units = _parse_quantities(cells)
    if len(units) > 1:
        raise InputError(
            f"`{key}`: '{cells.name}' mixes the units {format_list(sorted(units))}. Give it as "
            "a numeric field in one unit, in a sample sheet."
        )
    if np.isnan(numbers).any():
        invalid = format_cells(cells[np.isnan(numbers)])
        hint = "Give plain numbers, or numbers that all have the same unit, in a sample sheet."
        raise InputError(f"`{key}`: '{cells.name}' is not a number in {invalid}. {hint}")
    spellings = cells.str.extract(r"\d ?([^\d\s.,].*)$")[0].dropna()  # `units` are in lower case
    return numbers, spellings.iloc[0].strip() if units and len(spellings) else ""


def build_term(cells: pd.Series, term_type: str) -> Term:
    """Build one slope column, or an indicator column for each level but the first."""
    field, codes = str(cells.name), encode_levels(cells)
    if not codes.any():
        raise InputError(
            f"`adjust_for`: '{field}' is constant: '{cells.iloc[0]}' in every sample compared."
        )
    term_type = term_type or _infer_term_type(cells, *_parse_quantities(cells))
    if term_type == "numeric":
        numbers = parse_amounts(cells, "adjust_for")[0]
        return Term(field, term_type, pd.DataFrame({field: numbers}, cells.index), None)
    if term_type == "random":  # each unmatched sample is a block of its own
        codes = np.where(_find_placeholders(cells, term_type), -1 - np.arange(len(codes)), codes)
        return Term(field, term_type, pd.DataFrame(index=cells.index), pd.factorize(codes)[0])
    levels, first_indices = np.unique(codes, return_index=True)
    names = [f"{field}: {level.strip()}" for level in cells.iloc[first_indices[1:]]]
    columns = pd.DataFrame(codes[:, None] == levels[1:], cells.index, names)
    return Term(field, term_type, columns, codes)


def _parse_quantities(cells: pd.Series) -> tuple[Floats, set[str]]:
    """Return the numbers and their units. The varying letters of `1A` and `2B` are no units."""
    parts = cells.map(normalize_text).astype("str").str.extract(r"^([-−]?[\d.,]+) ?(\D.*)?$")
    suffixes = parts[1].dropna().str.strip(" .")
    for unit, pattern in _UNITS.items():
        suffixes = suffixes.mask(suffixes.str.fullmatch(pattern), unit)
    units = set(suffixes)
    is_unit = suffixes.str.fullmatch(r"[^\d\s-][^\d]*2?").all()
    if units and is_unit and (len(units) == 1 or units <= set(_UNITS)):
        return fields.parse_numbers(parts[0].fillna("")), units
    return fields.parse_numbers(cells), set()


def _infer_term_type(cells: pd.Series, numbers: Floats, units: set[str]) -> str:
    field, is_number = str(cells.name), ~np.isnan(numbers)
    is_named = _MEASUREMENT_NAME.search(normalize_text(field))
    level_count = cells.nunique()
    has_rare_levels = level_count > max(len(cells) / 2, 4)
    if units and is_number.mean() > 0.5:  # a few doses or times are levels
        is_amount = has_rare_levels or level_count > (4 if is_named else 8)
        return "numeric" if is_amount else "categorical"
    has_digit_groups = cells.str.fullmatch(r"-?\d{1,3}([, ']\d{3})+(\.\d+)?").to_numpy(bool)
    if (is_number | has_digit_groups).mean() <= 0.5:
        if has_rare_levels and cells.str.contains(r"\d" if is_named else r"^\d+ [a-z]").all():
            raise InputError(
                f"`adjust_for`: '{field}' ({format_counts(cells, 4)}) would get a level for nearly "
                "every sample. For a numeric slope, extract the number with `extract_fields`."
            )
        return "categorical"
    distinct_count = np.unique(numbers).size
    is_continuous = (numbers % 1).any() and distinct_count > numbers.size / 2
    is_measurement = is_named and numbers.max() > 12
    if is_number.all() and (is_continuous or is_measurement or distinct_count == numbers.size):
        return "numeric"
    raise InputError(
        f"`adjust_for`: the values of '{field}' ({format_counts(cells, 6)}) could be codes "
        f"or amounts. Write '{field}:categorical' for batches, '{field}:pairs' for matched samples "
        f"or '{field}:numeric' for a slope."
    )
