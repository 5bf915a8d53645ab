"""Present a DataFrame as the Table that its file would give."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
import pandas as pd

from degbench.common.arrays import Floats, Ints
from degbench.common.errors import InputError
from degbench.sources.files import LIMITS
from degbench.sources.ids import ANNOTATION_COLUMN, create_index, is_named
from degbench.sources.tables.layout import PREVIEW_ROW_COUNT, Table, format_line


def format_cells(column: pd.Series | pd.Index, rows: Ints | None = None) -> pd.Index:
    """The cells as text. Missing is blank, and integers that NaN coerced to float lose ".0"."""
    texts = create_index((column if rows is None else column.take(rows)).astype("str")).rename(None)
    if column.hasnans and all(isinstance(c, int | float) and c % 1 == 0 for c in column.dropna()):
        texts = texts.str.removesuffix(".0")
    return texts.fillna("").str.strip()


def _has_row_numbers(frame: pd.DataFrame, header: list[str]) -> bool:
    """Whether the index is the default one, or what filtering left of it beside integer ids."""
    index, kinds = frame.index, [dtype.kind for dtype in frame.dtypes]
    if index.name is not None or frame.empty or index.dtype.kind != "i":
        return False
    has_id_column = kinds[0] == "i" and "f" in kinds and not is_named(header[0], ANNOTATION_COLUMN)
    has_id_column = has_id_column and frame.iloc[:, 0].is_unique and index.max() < LIMITS["probes"]
    return has_id_column or index.equals(pd.RangeIndex(len(index)))


@dataclass(frozen=True)
class FrameTable(Table):
    frame: pd.DataFrame
    rows: Ints
    """The indices of the non-empty rows."""

    @classmethod
    def from_frame(cls, name: str, frame: pd.DataFrame) -> Self:
        """The index becomes the first column, unless it is the default or repeats a column."""
        index = frame.index
        if index.nlevels > 1 or frame.columns.nlevels > 1:
            raise InputError(f"{name} has a MultiIndex. Use one level of row and column labels.")
        # pandas calls a column without a name "Unnamed: 3".
        header = [re.sub(r"^Unnamed: \d+$", "", label) for label in format_cells(frame.columns)]
        is_repeated = index.name in frame and index.equals(pd.Index(frame[index.name]))
        if not _has_row_numbers(frame, header) and not is_repeated:
            header.insert(0, "" if index.name is None else str(index.name))
            frame = pd.concat([index.to_frame(index=False), frame.reset_index(drop=True)], axis=1)
        if not (rows := np.flatnonzero(frame.notna().any(axis=1))).size:
            raise InputError(f"{name} is empty: it needs at least one row and one column.")

        @cache
        def get_preview(column: int) -> list[str]:
            return list(format_cells(frame.iloc[:, column], rows[:PREVIEW_ROW_COUNT]))

        def format_lines() -> Iterator[str]:
            columns = (format_cells(cells, rows).tolist() for _, cells in frame.items())
            yield from map(format_line, zip(*columns, strict=True))

        return cls(name, header, get_preview, format_lines(), "\t", frame, rows)

    def read_columns(self, texts: list[int], numbers: list[int]) -> tuple[list[pd.Index], Floats]:
        if any(dtype.kind not in "iuf" for dtype in self.frame.dtypes.iloc[numbers]):
            return super().read_columns(texts, numbers)  # parses the text, and names a bad cell
        values = np.empty((len(self.rows), len(numbers)), order="F")
        for target, column in enumerate(numbers):
            values[:, target] = self.frame.iloc[self.rows, column].to_numpy(float, na_value=np.nan)
        return [format_cells(self.frame.iloc[:, column], self.rows) for column in texts], values
