"""Read a user's table as text, and join a sample sheet to a Dataset."""

import csv
import re
from dataclasses import dataclass
from dataclasses import field as dataclass_field
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from degbench.common.arrays import Bools
from degbench.common.errors import InputError, format_list
from degbench.common.notes import Note
from degbench.common.tables import ESCAPED_FORMULA
from degbench.sources import ids
from degbench.sources.dataset import Dataset, update_dataset
from degbench.sources.fields import list_matching_fields
from degbench.sources.files import LIMITS, SourceFile, check_limit
from degbench.sources.tables.frames import FrameTable
from degbench.sources.tables.layout import PREVIEW_ROW_COUNT, HeaderFinder, Table, open_table

_SHEET_TOPIC = "Sample sheet"


def _clean_cells(cells: list[str]) -> list[str]:
    """Strip whitespace, and the apostrophe that escapes `=x` or `-/-` in degbench's tables."""
    stripped = map(str.strip, cells)
    return [re.sub(ESCAPED_FORMULA, r"\1", c) if c.startswith("'") else c for c in stripped]


def _read_cells(table: Table) -> pd.DataFrame:
    rows, width = [], len(table.header)
    reader = csv.reader(table.lines, delimiter=table.delimiter, skipinitialspace=True)
    for row in filter(any, map(_clean_cells, reader)):
        if any(row[width:]):
            raise InputError(
                f"{table.name}: the row that starts '{row[0][:40]}' does not fit the header's "
                f"{width} columns. Look for a delimiter in a cell without quotes."
            )
        rows.append((row + [""] * width)[:width])
        check_limit(table.name, len(rows), "probes")
    if not rows:
        raise InputError(f"{table.name} has a header but no rows.")
    cells = pd.DataFrame(rows, columns=_clean_cells(table.header), dtype="str")
    cells = cells.loc[:, (cells != "").any().to_numpy() | (cells.columns != "")]
    cells.columns = [name or f"column {i + 1}" for i, name in enumerate(cells.columns)]
    ids.validate_ids(cells.columns, "column name", table.name)
    return cells


@dataclass(frozen=True)
class TextTable:
    """A sample sheet or annotation table as text, without empty rows and columns."""

    name: str
    cells: pd.DataFrame
    file: SourceFile | None = None
    _matches: dict[tuple[str, ...], pd.DataFrame] = dataclass_field(
        default_factory=dict, init=False
    )

    @classmethod
    def from_path(
        cls, path: Path, worksheet: str | None = None, find_header: HeaderFinder | None = None
    ) -> Self:
        with open_table(path, worksheet, find_header) as table:
            return cls(path.name, _read_cells(table), SourceFile.from_path(path))

    @classmethod
    def from_frame(cls, name: str, frame: pd.DataFrame) -> Self:
        return cls(name, _read_cells(FrameTable.from_frame(name, frame)))

    def match_cells(self, expected: pd.Index) -> pd.DataFrame:
        """For each cell, its index among the distinct `expected` ids, or NaN."""
        expected = expected.unique()
        if (key := tuple(expected.tolist())) not in self._matches:
            match = ids.match_sample_ids if len(self.cells) <= LIMITS["samples"] else ids.match_ids
            indices = self.cells.apply(lambda cells: match(ids.create_index(cells), expected))
            self._matches[key] = indices.where(indices >= 0)
        return self._matches[key]

    def find_id_column(self, expected: pd.Index, kind: str) -> str:
        """The column that matches most `expected` ids; else one named like an id; else the first.

        `kind` is "sample" or "probe": the column name that breaks a tie.
        """
        names = list(self.cells.columns)
        names.insert(0, names.pop(ids.find_column(names, ids.SAMPLE_COLUMN, ids.PROBE_COLUMN) or 0))
        if expected.empty:
            return str(names[0])
        matches = self.match_cells(expected)
        counts = matches.nunique()
        # Row numbers match numeric ids by accident, even better than an id column with a typo.
        for name in [n for n in names if ids.is_row_number_candidate(n, self.cells[n])]:
            others = (other for other in names if other != name and self.cells[other].is_unique)
            if any(2 * counts[other] > counts[name] for other in others):
                names.remove(name)
        pattern = ids.SAMPLE_COLUMN if kind == "sample" else ids.PROBE_COLUMN
        ranks = {n: (counts[n], ids.is_named(n, kind), ids.is_named(n, pattern)) for n in names}
        best, *tied = (name for name in names if ranks[name] == max(ranks.values()))
        if conflicting := [name for name in tied if not matches[name].equals(matches[best])]:
            raise InputError(
                f"{self.name}: columns {format_list([best, *conflicting])} match the {kind} ids "
                f"equally well, but in different rows. Name the one that holds the ids '{kind}'."
            )
        return str(best)

    def index_by_sample(self, sample_ids: pd.Index) -> pd.DataFrame:
        """The cells, indexed by the column that matches `sample_ids`, which may be empty."""
        sheet = self.cells.set_index(self.find_id_column(sample_ids, "sample"))
        ids.validate_ids(sheet.index, "id", self.name)
        unmatched = sheet.index[ids.match_sample_ids(sheet.index, sample_ids.unique()) < 0]
        absent = sheet.index.difference(sample_ids)
        rewritten = ids.rewrite_like_r(absent)
        if len(merged := absent[rewritten.duplicated(keep=False) & rewritten.isin(sample_ids)]):
            raise InputError(
                f"R has rewritten the sample names, and {format_list(merged, 6)} of {self.name} "
                "can no longer be told apart. Read the matrix in R with `check.names = FALSE`."
            )
        unlisted = sample_ids.difference(sheet.index).str.lstrip("0")
        if len(altered := unmatched[unmatched.str.lstrip("0").isin(unlisted)]):
            raise InputError(
                f"Ids in {self.name} ({format_list(altered, 5)}) differ from the data's by their "
                "leading zeros. Store ids as text; in pandas, read them with `dtype=str`."
            )
        if len(sample_ids) and len(unmatched) == len(sheet):
            raise InputError(
                f"No id in {self.name} ({format_list(sheet.index, 5)}) is a sample of the data "
                f"({format_list(sample_ids, 5)}). The sheet needs a header row, then one row per "
                "sample with its id spelled as in the data."
            )
        return sheet

    def select_samples(self, names: pd.Index, excluded: list[str]) -> Bools:
        """Which of a matrix's column `names` this sample sheet or `excluded` lists."""
        listed = self.index_by_sample(names).index
        # The header cell is included, so that `join_sheet` can detect a sheet without a header.
        requested = ids.create_index([*listed, *excluded, *names.intersection([listed.name])])
        indices = ids.match_sample_ids(requested, names.unique())
        return names.isin(names.unique()[indices[indices >= 0]])

    def check_orientation(self, input_name: str, probe_ids: pd.Index, sample_ids: pd.Index) -> None:
        """Raise if this sample sheet lists the matrix's `probe_ids` instead of its `sample_ids`."""
        sample_count = self.match_cells(sample_ids).nunique().max()
        if 2 * sample_count >= len(sample_ids):
            return
        probe_ids = probe_ids[:PREVIEW_ROW_COUNT]
        probe_count = self.match_cells(probe_ids[probe_ids != ""]).nunique().max()
        # A field such as age can match numeric ids by accident, on either axis.
        signs = [2 * probe_count > len(probe_ids), probe_count and not sample_count]
        if (all if probe_ids.str.isdigit().all() else any)(signs):
            raise InputError(
                f"{input_name} is transposed: the ids in {self.name} match its probe ids "
                f"({format_list(probe_ids, 3)}), not its sample ids. Transpose it (`.T`): "
                "a table has one column per sample, and an AnnData one `obs` row per sample."
            )


def read_sheet(path: Path | str) -> pd.DataFrame:
    """A user's table as text, indexed by its id column."""
    return TextTable.from_path(Path(path)).index_by_sample(ids.create_index([]))


def _create_join_note(sheet: TextTable, id_column: str, sample_ids: pd.Index) -> Note:
    matches = sheet.match_cells(sample_ids)
    counts, selected = matches.nunique(), matches[id_column]
    others = [n for n in matches if counts[n] >= counts[id_column]]
    others = [n for n in others if not matches[n].equals(selected)]
    text = f"{sheet.name} is joined on its column '{id_column}'."
    if is_ambiguous := bool(others) and not ids.is_named(id_column, "sample"):
        text += f" The ids also match {format_list(others)}, in other rows."
        text += " Name the right column 'sample' to be sure."
    return Note(_SHEET_TOPIC, text, warning=is_ambiguous)


def join_sheet(dataset: Dataset, sheet: TextTable) -> Dataset:
    """Add the sheet's fields. Its non-blank cells override a field of the same name."""
    samples = dataset.samples
    rows = sheet.index_by_sample(samples.index)
    indices = ids.match_sample_ids(rows.index, samples.index)
    matched = rows[indices >= 0].set_axis(samples.index[indices[indices >= 0]])
    ids.validate_ids(matched.index, "id", sheet.name)
    unlisted = samples.index.difference(matched.index, sort=False)
    if rows.index.name in unlisted:
        raise InputError(f"{sheet.name} has no header row. Add one that names its columns.")

    joined, corrections = samples.copy(), []
    for name in matched:
        cells = matched[name].reindex(samples.index, fill_value="")
        fields = list_matching_fields(samples, name)
        field = fields[0] if len(fields) == 1 else name
        if field == "sample":
            field = "sample (sheet)"
        elif field in samples:
            cells = cells.where(cells != "", samples[field])
            if change_count := np.count_nonzero(cells != samples[field]):
                corrections.append(f"'{field}' for {change_count} of {len(samples)} samples")
        joined[field] = cells

    notes = [_create_join_note(sheet, str(rows.index.name), samples.index)]
    if corrections:
        notes.append(Note(_SHEET_TOPIC, f"{sheet.name} corrects {format_list(corrections)}."))
    if len(unknown := rows.index[indices < 0]):
        text = f"{sheet.name} lists samples that the data lack: {format_list(unknown)}."
        notes.append(Note(_SHEET_TOPIC, text, warning=True))
    if len(unlisted):
        text = f"{sheet.name} has no row for {format_list(unlisted)}."
        has_new_fields = len(joined.columns) > len(samples.columns)
        notes.append(Note(_SHEET_TOPIC, text, has_new_fields, tuple(unlisted)))
    return update_dataset(dataset, notes, sheet.file, samples=joined)
