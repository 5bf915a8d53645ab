"""A published gene table, with each number as an interval, and its rows linked to probes."""

import re
from dataclasses import dataclass
from math import e, log2
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from degbench.common.arrays import Floats, Ints
from degbench.common.errors import InputError
from degbench.settings.contrast import CheckSettings
from degbench.sources.annotation.columns import DATE_PATTERN
from degbench.sources.files import resolve_path
from degbench.sources.published import columns
from degbench.sources.published.header import find_header
from degbench.sources.published.numbers import Intervals, parse_numbers
from degbench.sources.tables.layout import WorksheetError
from degbench.sources.tables.sheets import TextTable

_TOLERANCES = {"change": 1e-10, "statistic": 1e-10, "p_value": 1e-300, "fdr": 1e-300}
"""By quantity, the absolute one: a change of zero may be printed as 2e-16."""
_LOG_FACTORS = {r"log ?10": log2(10), r"\bln": log2(e)}
_SIGNS = {"up": 1, "down": -1, "↑": 1, "↓": -1, "increased": 1, "decreased": -1}


class ChangeReading(NamedTuple):
    """One way to read the column of changes."""

    scale: str
    intervals: Intervals
    """As log2 changes."""
    is_unsigned: bool
    """No change is negative, so they may be magnitudes."""


def read_text_table(settings: CheckSettings, frame: pd.DataFrame | None) -> TextTable:
    if frame is not None:
        return TextTable.from_frame("The DataFrame 'published_table'", frame)
    if not settings.published_table:
        raise InputError("the contrast has no `published_table`")
    try:
        path = resolve_path(settings.published_table)
        return TextTable.from_path(path, settings.published_sheet, find_header)
    except WorksheetError as error:
        hint = "Or name one in `published_sheet` (--published-sheet)."
        raise InputError(f"{error} {hint}") from None


def _find_signs(cells: pd.DataFrame) -> Floats | float:
    """The signs that a column of `up` and `down` gives to absolute changes."""
    for _, column in cells.items():
        words = column.str.lower().str.replace(r"[- ]?regulated$", "", regex=True)
        if words.isin(_SIGNS).all():
            return words.map(_SIGNS).to_numpy(float)
    return 1


def _apply_signs(intervals: Intervals, signs: Floats | float) -> Intervals:
    value, *ends = (x * signs for x in intervals)
    return Intervals(value, np.minimum(*ends), np.maximum(*ends))


@np.errstate(all="ignore")
def _list_readings(
    printed: Intervals, heading: str, is_log: bool, cells: pd.DataFrame
) -> list[ChangeReading]:
    """A column named "fold change" may hold logs. Only the data can then tell."""
    values = printed.value[~np.isnan(printed.value)]
    is_positive, words = bool((values >= 0).all()), columns.split_words(heading)
    signs = _find_signs(cells) if is_positive else 1
    factor = next((x for name, x in _LOG_FACTORS.items() if re.search(name, words)), 1)
    forms = {"as is": _apply_signs(printed, signs * factor)}
    if not is_log and (is_positive or (abs(values) >= 1).all()):
        negations = np.where(printed.value < 0, -1.0, 1.0)
        logs = Intervals(*(np.log2(np.maximum(x, 0)) for x in _apply_signs(printed, negations)))
        logs = _apply_signs(logs, negations * (signs if (values >= 1).all() else 1))
        forms = {"ratio" if is_positive else "signed": logs} | forms
    return [ChangeReading(scale, x, not (x.value < 0).any()) for scale, x in forms.items()]


def _number_ids(data_ids: pd.Index, ids: pd.Index) -> tuple[dict[str, Ints], Ints]:
    """Number the probes' ids under each treatment of `A /// B`, and the table's `ids`."""
    is_multiple = data_ids.str.contains("///")
    treatments = {"": data_ids}
    if is_multiple.any() and not ids.str.contains("///").any():
        firsts = data_ids.str.replace("///.*", "", regex=True)
        treatments |= {"dropped": data_ids.where(~is_multiple, ""), "first": firsts}
        if ids.isin(firsts).sum() > ids.isin(data_ids).sum():
            treatments = {"first": firsts, "": data_ids}
    known = data_ids.append(list(treatments.values())).unique().drop("", errors="ignore")
    return {name: known.get_indexer(x) for name, x in treatments.items()}, known.get_indexer(ids)


def _read_probabilities(printed: Intervals, heading: str, table_name: str) -> Intervals:
    if re.search(r"log ?10", columns.split_words(heading)):
        exponents = _apply_signs(printed, np.where(printed.value > 0, -1.0, 1.0))
        return Intervals(*(10**x for x in exponents))
    printed = Intervals(*(x / 100 for x in printed)) if "%" in heading else printed
    if len(invalid := printed.value[(printed.value < 0) | (printed.value > 1)]):
        raise InputError(
            f"{table_name}: '{heading}' holds {invalid[0]:g}, which is no probability. Name "
            "another column, or none, in `published_columns` (--published-columns)."
        )
    return printed


@dataclass(frozen=True)
class PublishedTable:
    name: str
    id_kind: str
    """`probe`, `symbol` or `gene_id`."""
    ids: pd.Index
    headings: dict[str, str]
    """The heading of each quantity that it has."""
    cells: pd.DataFrame
    """Those columns as printed."""
    intervals: dict[str, Intervals]
    readings: list[ChangeReading]
    unused_headings: list[str]
    skipped_ids: list[str]
    """Totals, and symbols that a spreadsheet turned into dates."""
    probe_keys: dict[str, Ints]
    """For each probe, the number of its id or −1, by treatment of `A /// B`, likeliest first."""
    row_keys: Ints
    """For each row, the number of its id, or −1 if the data lack it."""

    @property
    def default_treatment(self) -> str:
        return next(iter(self.probe_keys))

    @classmethod
    def from_text(cls, table: TextTable, settings: CheckSettings, probes: pd.DataFrame) -> Self:
        """Rows without an id or a number, such as subheadings and footnotes, are left out."""
        found = columns.find_value_columns(table, settings.published_columns)
        kind, id_heading = columns.find_id_column(
            table, settings.published_columns, probes, list(found.values())
        )
        found["change"] = found.get("log2_fold_change") or found.get("fold_change", "")
        headings = {key: found[key] for key in _TOLERANCES if found.get(key)}
        parsed = {
            key: parse_numbers(table.cells[name], _TOLERANCES[key])
            for key, name in headings.items()
        }
        ids = columns.normalize_ids(table.cells[id_heading])
        is_row = np.any([~np.isnan(x.value) for x, _ in parsed.values()], axis=0) & (ids != "")
        data_ids = columns.get_data_ids(probes, kind)
        is_skipped = is_row & ids.str.fullmatch(f"total|{DATE_PATTERN}") & ~ids.isin(data_ids)
        if not (is_row := is_row & ~is_skipped).any():
            raise InputError(f"{table.name} has no row with both an id and a number.")
        cells, intervals = table.cells[is_row].reset_index(drop=True), {}
        for key, (printed, is_text) in parsed.items():
            if len(texts := table.cells.loc[is_text & is_row, headings[key]]):
                raise InputError(f"{table.name}: '{texts.iloc[0]}' in '{texts.name}' is no number.")
            intervals[key] = printed.select_rows(is_row)
            if key in ("p_value", "fdr"):
                intervals[key] = _read_probabilities(intervals[key], headings[key], table.name)
        is_log = "log2_fold_change" in found
        readings = []
        if "change" in headings:
            readings = _list_readings(intervals["change"], headings["change"], is_log, cells)
        return cls(
            table.name,
            kind,
            pd.Index(cells[id_heading], name=kind),
            headings,
            cells[list(headings.values())].set_axis(list(headings), axis=1),
            intervals,
            readings,
            [name for name in cells if name not in (id_heading, *headings.values())],
            table.cells.loc[is_skipped, id_heading].tolist(),
            *_number_ids(data_ids, ids[is_row]),
        )
