"""Detect the encoding, delimiter, header row and decimal mark of a table."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from statistics import median_high
from typing import IO

import pandas as pd
from charset_normalizer import from_bytes

from degbench.common.arrays import Floats
from degbench.common.errors import InputError, format_list
from degbench.sources.files import HEAD_SIZE, LIMITS, check_limit, open_bytes, read_head
from degbench.sources.formats import Format, detect_format
from degbench.sources.tables.short_header import has_unnamed_first_column
from degbench.sources.tables.values import MISSING_MARKERS, RowParser

PREVIEW_ROW_COUNT = 100
# Weighted by how rarely each occurs inside a cell.
_DELIMITER_WEIGHTS = {"\t": 1.5, ";": 1, ",": 1, "|": 0.9, " ": 0.25}
_OPEN_QUOTE = re.compile(r'(^|[\t;,|])"([^"]|"")*$')
_CLOSING_QUOTE = re.compile(r'([^"]|"")*"([\t;,|]|$)')
_NUMBER = re.compile(r"[-+−]?([.,]?\d[\d.,' \xa0\u202f]*(e[-+]?\d+)?|inf)", re.IGNORECASE)
_MAX_LINES_PER_CELL = 50
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]

type HeaderFinder = Callable[[list[list[str]], str], tuple[list[str], int]]


class WorksheetError(InputError):
    """A workbook has several tables, and none was chosen."""


@dataclass(frozen=True)
class Table:
    name: str
    header: list[str]
    """One name per column; blank for an unnamed column."""
    get_preview: Callable[[int], list[str]]
    """The first cells of a column."""
    lines: Iterator[str]
    """All lines below the header."""
    delimiter: str

    def get_present_cells(self, column: int) -> list[str]:
        return [cell for cell in self.get_preview(column) if cell not in MISSING_MARKERS]

    def is_numeric(self, column: int) -> bool:
        """A majority suffices, so that a typo raises an error instead of dropping a sample."""
        cells = self.get_present_cells(column)
        return 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) >= len(cells)

    def read_columns(self, texts: list[int], numbers: list[int]) -> tuple[list[pd.Index], Floats]:
        cells = [cell for column in numbers for cell in self.get_present_cells(column)]
        with_comma, with_point = ([cell for cell in cells if mark in cell] for mark in ",.")
        ambiguous = with_comma or (with_point if self.delimiter == ";" else [])
        is_grouped = all(re.fullmatch(r"-?[1-9]\d{0,2}([.,]\d{3})+", cell) for cell in ambiguous)
        small_integer_count = sum(cell.isdigit() and len(cell) < 4 for cell in cells)
        if ambiguous and is_grouped and small_integer_count > len(cells) / 20:
            raise InputError(
                f"{self.name}: '{ambiguous[0]}' may hold a decimal mark or a thousands separator. "
                "Save the file without thousands separators, with tabs and decimal points."
            )
        mark = "," if len(with_comma) > len(with_point) else "."
        parser = RowParser(self.name, self.header, texts, numbers, self.delimiter, True, mark)
        return parser.parse_rows(self.lines)


def format_line(cells: Iterable[object]) -> str:
    """A tab-separated line. Floats lose a trailing ".0", as a workbook stores the id 7 as 7.0."""
    texts = (
        str(c).removesuffix(".0") if isinstance(c, float) else " ".join(str(c).split())
        for c in cells
    )
    return "\t".join('"' + t.replace('"', '""') + '"' if '"' in t else t for t in texts) + "\n"


def _read_workbook(stream: io.BytesIO, name: str, worksheet: str | None) -> Iterator[str]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if zipfile.is_zipfile(stream):
            size = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
            check_limit(name, size, "bytes in a workbook or sheet")
        stream.seek(0)
        book = CalamineWorkbook.from_filelike(stream)
        visible = (s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible)
        sheets = [book.get_sheet_by_name(title, load_merged_cells=False) for title in visible]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{name} is not a readable workbook ({error}). Extract it if it is a zip archive, "
            "or save it again as xlsx or CSV."
        ) from None
    # Worksheets of notes have a single column.
    tables = [s for s in sheets if s.height > 1 and s.width > 1] or [s for s in sheets if s.height]
    names = format_list(sheet.name for sheet in tables)
    if worksheet:
        tables = [s for s in tables if s.name.strip().casefold() == worksheet.casefold()]
        if not tables:
            raise InputError(f"{name} has no worksheet '{worksheet}'. It has {names}.")
    if len(tables) > 1:
        raise WorksheetError(f"{name} has several worksheets with tables ({names}). Keep only one.")
    return map(format_line, tables[0].iter_rows() if tables else ())


def decode_lines(stream: IO[bytes], path: Path) -> Iterator[str]:
    if len(head := read_head(path)) == HEAD_SIZE:
        head = head.rstrip(bytes(range(128, 256)))  # it may end inside a character
    # The byte-order mark, or the first encoding that fits: scoring the text would misread "µg".
    decoded = from_bytes(
        head, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if decoded is None or "\0" in str(decoded):
        raise InputError(f"{path.name} is not text in a known encoding. Save it as UTF-8.")
    text = io.TextIOWrapper(stream, decoded.encoding, errors="replace")
    return chain([text.readline().lstrip("\ufeff")], text)


def _join_multiline_cells(lines: Iterator[str], name: str) -> Iterator[str]:
    """Yield one line per row: a line break inside a quoted cell becomes a space."""
    for line in lines:
        while line.count('"') % 2 and _OPEN_QUOTE.search(line):
            continuation = ""
            for continuation in islice(lines, _MAX_LINES_PER_CELL):
                line = line.rstrip("\n") + " " + continuation
                if '"' in continuation.replace('""', ""):
                    break
            if not _CLOSING_QUOTE.match(continuation):
                start = " ".join(line[:40].split())
                raise InputError(f"{name}: the row that starts '{start}' has an unclosed quote.")
        if not line.startswith("```"):  # the code fence of a table pasted from Markdown
            yield line


def _split_line(line: str, delimiter: str) -> list[str]:
    return [c.strip() for c in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]


def _score_delimiter(lines: list[str], delimiter: str) -> float:
    """The weighted number of lines with the most common cell count. R's header has one fewer."""
    widths = Counter(len(_split_line(line, delimiter)) for line in lines if delimiter in line)
    del widths[1]
    line_count = max((count + (width - 1 in widths) for width, count in widths.items()), default=0)
    return line_count * _DELIMITER_WEIGHTS[delimiter]


def _find_header_row(rows: list[list[str]]) -> int:
    """The first row with the median number of filled cells, allowing an unnamed id column."""
    filled_counts = {i: sum(map(bool, row)) for i, row in enumerate(rows) if any(row)}
    median_count = median_high(filled_counts.values())
    width = median_high(len(rows[i]) for i in filled_counts)
    for i, filled_count in filled_counts.items():
        if (row := rows[i])[0].startswith("#") and len(row) != width:
            continue
        if filled_count + (not row[0]) >= median_count:
            return i
        if len(row) == width - 1 and filled_count + 1 >= median_count:
            # Above two columns, a single cell is a title unless the next row's value recurs.
            below = [cell for other in rows[i + 1 :] for cell in other[1:2]]
            if len(row) > 1 or (below and below[0] in below[1:]):
                return i
    return min(filled_counts)


def find_default_header(rows: list[list[str]], name: str) -> tuple[list[str], int]:
    """Return the headings, and the index of the row below them."""
    start = _find_header_row(rows) + 1
    header, body = rows[start - 1], list(filter(any, rows[start:]))
    width = median_high(map(len, body or [header]))
    full_rows = [row for row in body if len(row) == width]
    is_short = width == len(header) + 1 and any(row[-1] for row in full_rows)
    if is_short and has_unnamed_first_column(header, full_rows, name):
        header = ["", *header]
    return header, start


def _detect_layout(lines: Iterator[str], name: str, find_header: HeaderFinder) -> Table:
    head = list(islice(filter(str.strip, lines), PREVIEW_ROW_COUNT))
    delimiter = max(_DELIMITER_WEIGHTS, key=lambda delimiter: _score_delimiter(head, delimiter))
    rows = [_split_line(line, delimiter) for line in head]
    if sum(map(any, rows)) < 2:
        raise InputError(f"{name} holds no table: it needs a header and at least one row.")
    header, start = find_header(rows, name)
    body = list(filter(any, rows[start:]))
    width = median_high(map(len, body or [header]))
    while len(header) > width and not header[-1]:
        header.pop()
    header += [""] * (width - len(header))
    preview = [[row[i] if i < len(row) else "" for row in body] for i in range(len(header))]
    lines = chain(head[start:], lines)
    data_lines = (line for line in lines if not line.startswith("# ") or delimiter in line)
    return Table(name, header, preview.__getitem__, data_lines, delimiter)


@contextmanager
def open_lines(path: Path, worksheet: str | None = None) -> Iterator[Iterator[str]]:
    """The lines of a text file, or the rows of a workbook as tab-separated lines."""
    csv.field_size_limit(LIMITS["bytes in one line"])
    with open_bytes(path) as stream:
        if detect_format(path) is Format.WORKBOOK:
            content = io.BytesIO(stream.read(LIMITS["bytes in a workbook or sheet"] + 1))
            yield _read_workbook(content, path.name, worksheet)
        else:
            yield decode_lines(stream, path)


@contextmanager
def open_table(
    path: Path, worksheet: str | None = None, find_header: HeaderFinder | None = None
) -> Iterator[Table]:
    with open_lines(path, worksheet) as lines:
        try:
            yield _detect_layout(
                _join_multiline_cells(lines, path.name),
                path.name,
                find_header or find_default_header,
            )
        except csv.Error as error:
            raise InputError(f"{path.name} cannot be split into cells ({error}).") from None
