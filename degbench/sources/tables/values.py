"""Stream the rows of a delimited table into one float array."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from degbench.common.arrays import Floats
from degbench.common.errors import InputError
from degbench.sources.files import check_limit

_BLOCK_CHARACTERS = 8 * 2**20
_MARKERS: tuple[str, ...] = (
    "",
    "NA",
    "N/A",
    "NaN",
    "Null",
    "None",
    "#N/A",
    "<NA>",
    "#NUM!",
    "#DIV/0!",
    "-",
    ".",
)
_MARKERS += ("Undetermined", "No Ct")  # from PCR software
MISSING_MARKERS = frozenset(text for m in _MARKERS for text in (m, m.lower(), m.upper()))


def _resize_rows(buffer: Floats, width: int, old_count: int, new_count: int) -> Floats:
    """Resize a flat column-major matrix in place, so that it is never in memory twice."""
    kept_count = min(old_count, new_count)
    buffer.resize(max(old_count, new_count) * width, refcheck=False)
    for column in range(width - 1, 0, -1) if new_count > old_count else range(1, width):
        old_start, new_start = column * old_count, column * new_count
        buffer[new_start : new_start + kept_count] = buffer[old_start : old_start + kept_count]
    buffer.resize(new_count * width, refcheck=False)
    return buffer.reshape((new_count, width), order="F")


@dataclass(frozen=True)
class RowParser:
    """A table's dialect, and the indices of the columns to read as text and as numbers."""

    input_name: str
    header: Sequence[str]
    text_columns: Sequence[int]
    number_columns: Sequence[int] = ()
    delimiter: str = "\t"
    quoted: bool = False
    decimal_mark: str = "."

    def _split_blocks(self, lines: Iterable[str]) -> Iterator[list[str]]:
        padding = self.delimiter + ' "\r\n'
        block, size = [], 0
        for line in lines:
            if line.lstrip(padding):
                block.append(line)
                if (size := size + len(line)) > _BLOCK_CHARACTERS:
                    yield block
                    block, size = [], 0
        if block:
            yield block

    def _format_error(self, message: str, block: list[str]) -> str:
        row = re.search(r"Row #(\d+)", message)
        line = block[min(int(row[1]), len(block)) - 1] if row else block[0]
        location = f"the row that starts '{line.strip().split(self.delimiter)[0][:60]}'"
        if cell := re.search(r"(?s)column #(\d+).*invalid value '(.*)'", message):
            return (
                f"'{cell[2][:60]}' in column '{self.header[int(cell[1])]}' of {location} is not a "
                f"number. Write numbers like 1234{self.decimal_mark}5, without thousands "
                "separators or units, and leave missing cells blank or NA."
            )
        if counts := re.search(r"Expected (\d+) columns, got (\d+)", message):
            return (
                f"{location} has {counts[2]} cells where the table has {counts[1]} columns. "
                "The file may be truncated, or hold an unclosed quote or a line of other text."
            )
        return f"cannot be read as a table: {message[:200]}"

    def _parse_block(self, block: list[str]) -> pa.Table:
        text = "".join(block)
        if "\r" in text:  # Arrow treats a bare carriage return as the end of a row
            text = text.replace("\r\n", "\n").replace("\r", " ")
        data = text.encode()
        names = [str(i) for i in range(len(self.header))]
        types = {names[i]: pa.string() for i in self.text_columns}
        types |= {names[i]: pa.float64() for i in self.number_columns}
        options = (
            csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            csv.ParseOptions(delimiter=self.delimiter, quote_char=self.quoted and '"'),
            csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=[*MISSING_MARKERS, *(f" {marker}" for marker in MISSING_MARKERS)],
                decimal_point=self.decimal_mark,
            ),
        )
        try:
            table = csv.read_csv(pa.BufferReader(data), *options)
        except pa.ArrowInvalid as error:
            message = self._format_error(str(error), block)
            raise InputError(f"{self.input_name}: {message}") from None
        if table.num_rows < len(block):
            line = next((line for line in block if line.count('"') % 2), block[0])
            raise InputError(
                f"{self.input_name}: the row that starts '{line[:40].strip()}' has an unclosed "
                "quote or a line break inside a cell. Remove it."
            )
        return table

    def parse_rows(self, lines: Iterable[str]) -> tuple[list[pd.Index], Floats]:
        """The text columns, and the numbers as rows × columns in Fortran order."""
        check_limit(self.input_name, width := len(self.number_columns), "samples")
        buffer, values, row_count = np.empty(0), np.empty((0, width)), 0
        text_chunks: list[list[pa.Array]] = [[] for _ in self.text_columns]
        for block in self._split_blocks(lines):
            start, row_count = row_count, row_count + len(block)
            check_limit(self.input_name, row_count, "probes")
            table = self._parse_block(block)
            for chunks, column in zip(text_chunks, self.text_columns, strict=True):
                chunks.extend(table[str(column)].chunks)
            if row_count > (capacity := len(values)):
                values = _resize_rows(buffer, width, capacity, max(row_count, capacity * 5 // 4))
            for target, column in enumerate(self.number_columns):
                values[start:row_count, target] = table[str(column)].to_numpy()
        texts = (pa.chunked_array(chunks, pa.string()).to_pandas() for chunks in text_chunks)
        values = _resize_rows(buffer, width, len(values), row_count)
        return [pd.Index(cells, dtype="str").str.strip() for cells in texts], values
