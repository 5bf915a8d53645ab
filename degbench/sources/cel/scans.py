"""Parse the three CEL formats, as Affymetrix's format documents lay them out."""

import re
import struct
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from degbench.common.errors import InputError
from degbench.sources.cel.detection import BINARY_SIGNATURE, CONSOLE_SIGNATURE, TEXT_SIGNATURE
from degbench.sources.files import REDOWNLOAD_HINT

_BINARY_CELL = np.dtype([("intensity", "<f4"), ("sd", "<f4"), ("pixel_count", "<i2")])
_FLOAT32_COLUMN = 6


@dataclass(frozen=True)
class Scan:
    """One array."""

    chip: str
    shape: tuple[int, int]
    """The column and row counts."""
    intensities: NDArray[np.floating]
    """The cell (x, y) has the index x + columns · y."""


@dataclass
class _Cursor:
    """Raises `EOFError` for a read outside `data`."""

    data: bytes
    byte_order: str
    offset: int = 0

    def read_bytes(self, size: int) -> memoryview:
        start, self.offset = self.offset, self.offset + size
        if not start <= self.offset <= len(self.data):
            raise EOFError
        return memoryview(self.data)[start : self.offset]

    def unpack(self, layout: str) -> tuple[Any, ...]:
        layout = self.byte_order + layout
        return struct.unpack(layout, self.read_bytes(struct.calcsize(layout)))

    def read_string(self, unit_size: int = 1) -> bytes:
        return bytes(self.read_bytes(self.unpack("I")[0] * unit_size))

    def read_wide_string(self) -> str:
        return self.read_string(2).decode("utf-16-be")

    def read_parameters(self) -> dict[str, bytes]:
        parameters = {}
        for _ in range(self.unpack("I")[0]):
            name = self.read_wide_string()
            parameters[name] = self.read_string()
            self.read_wide_string()  # the type
        return parameters


def _parse_header(header: bytes) -> tuple[str, tuple[int, int]]:
    """The chip and shape in the `key=value` header of versions 3 and 4."""
    chip = re.search(rb"(?i)DatHeader=.*?([^\s\x14]+)\.1sq", header)
    columns, rows = (re.search(rb"\b%b=(\d+)" % key, header) for key in (b"Cols", b"Rows"))
    if not (chip and columns and rows):
        raise ValueError("its header lacks the chip's name or size")
    return chip[1].decode("latin-1"), (int(columns[1]), int(rows[1]))


def _parse_text(data: bytes) -> Scan:
    import pyarrow as pa
    from pyarrow import csv

    if not (start := re.search(rb"\[INTENSITY\]\s+NumberCells=.*\s+CellHeader=.*\n", data)):
        raise EOFError
    chip, (columns, rows) = _parse_header(data[: start.start()])
    end = data.find(b"[", start.end())
    if end < 0 and data.count(b"\n", start.end()) < columns * rows:
        raise EOFError
    types = {"x": pa.int32(), "y": pa.int32(), "intensity": pa.float64()}
    table = csv.read_csv(
        pa.py_buffer(data)[start.end() : end if end > 0 else len(data)],
        csv.ReadOptions(use_threads=False, column_names=[*types, "sd", "pixel_count"]),
        csv.ParseOptions(delimiter="\t"),
        csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=[]),
    )
    if len(table) != columns * rows:
        raise ValueError(f"it lists {len(table):,} of {columns * rows:,} cells")
    x, y, values = (column.to_numpy() for column in table.columns)
    intensities = np.full(len(table), np.nan)
    intensities[np.ravel_multi_index((y, x), (rows, columns))] = values
    return Scan(chip, (columns, rows), intensities)


def _parse_binary(data: bytes) -> Scan:
    cursor = _Cursor(data, "<")
    *_, cell_count = cursor.unpack("5I")
    header, _algorithm, _parameters = (cursor.read_string() for _ in range(3))
    _margin, outlier_count, mask_count, _grid_count = cursor.unpack("4I")
    cells = np.frombuffer(cursor.read_bytes(cell_count * _BINARY_CELL.itemsize), _BINARY_CELL)
    cursor.read_bytes(4 * (outlier_count + mask_count))
    return Scan(*_parse_header(header), cells["intensity"].copy())


def _read_console_intensities(cursor: _Cursor) -> NDArray[np.float32]:
    """Visit every data set of the group at the cursor, so that truncation anywhere shows."""
    _next_group, cursor.offset, dataset_count = cursor.unpack("3I")
    intensities = None
    for _ in range(dataset_count):
        start, next_offset = cursor.unpack("2I")
        name, _ = cursor.read_wide_string(), cursor.read_parameters()
        column_count = cursor.unpack("I")[0]
        columns = [(cursor.read_wide_string(), cursor.unpack("BI"))[1] for _ in range(column_count)]
        row_count, is_forward = cursor.unpack("I")[0], start >= cursor.offset
        cursor.offset = start
        rows = cursor.read_bytes(row_count * sum(size for _, size in columns))
        if name == "Intensity" and [kind for kind, _ in columns] == [_FLOAT32_COLUMN]:
            intensities = np.frombuffer(rows, ">f4").astype(np.float32)
        if not is_forward or next_offset < start:
            break
        cursor.offset = next_offset
    if intensities is None:
        raise ValueError("it has no data set 'Intensity'")
    return intensities


def _parse_console(data: bytes) -> Scan:
    cursor = _Cursor(data, ">")
    *_, group_offset = cursor.unpack("2B2I")
    for unit_size in (1, 1, 2, 2):  # type, id, date and locale
        cursor.read_string(unit_size)
    parameters = cursor.read_parameters()
    keys = ("affymetrix-array-type", "affymetrix-cel-cols", "affymetrix-cel-rows")
    if not set(keys) <= parameters.keys():
        raise ValueError("its header lacks the chip's name or size")
    chip = parameters[keys[0]].decode("utf-16-be").partition("\0")[0].strip()
    columns, rows = (int.from_bytes(parameters[key][:4]) for key in keys[1:])
    cursor.offset = group_offset
    return Scan(chip, (columns, rows), _read_console_intensities(cursor))


_PARSERS = {
    TEXT_SIGNATURE: _parse_text,
    BINARY_SIGNATURE: _parse_binary,
    CONSOLE_SIGNATURE: _parse_console,
}


def parse_scan(name: str, data: bytes) -> Scan:
    """`data` is the decompressed content of the file `name`. Masks and outliers are ignored."""
    parse = next((parse for pattern, parse in _PARSERS.items() if re.match(pattern, data)), None)
    if not parse:
        problem = "is not a CEL file of version 3, version 4 or Command Console, plain or gzipped"
        raise InputError(f"{name} {problem if data else 'is empty'}.")
    try:
        scan = parse(data)
        if scan.intensities.size != scan.shape[0] * scan.shape[1]:
            raise ValueError(f"its {scan.intensities.size:,} cells do not fill {scan.shape}")
        if not np.isfinite(scan.intensities).all():
            raise ValueError("some cells have no finite intensity")
    except EOFError:
        raise InputError(f"{name} is truncated. {REDOWNLOAD_HINT}") from None
    except ValueError as error:
        cause = str(error)[:120].encode("ascii", "replace").decode()
        raise InputError(f"{name} is damaged ({cause}). {REDOWNLOAD_HINT}") from None
    return scan
