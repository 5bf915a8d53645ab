"""Write result tables so that text stays text in a spreadsheet, and read them back."""

import gzip
from collections.abc import Collection
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_CELLS_PER_BLOCK = 1_000_000
# A spreadsheet runs a cell that starts like a formula; a leading apostrophe keeps it as text.
_FORMULA = r"('*(?:[=@]|[+-][0-9.]*[^0-9.]))"
_MAY_NEED_ESCAPE = rf'^{_FORMULA}|["\t\r\n]'
ESCAPED_FORMULA = f"^'{_FORMULA}"


def _format_cells(column: pd.Series | pd.Index) -> pa.Array:
    cells = pa.array(column, from_pandas=True).cast(pa.string())
    is_text = not pd.api.types.is_numeric_dtype(column)
    if is_text and pc.any(pc.match_substring_regex(cells, _MAY_NEED_ESCAPE)).as_py():
        cells = pc.replace_substring_regex(cells, f"^{_FORMULA}", r"'\1")
        cells = pc.replace_substring(cells, '"', '""')
        cells = pc.replace_substring_regex(cells, r'(?s)^(.*["\t\r\n].*)$', r'"\1"')
    return cells.fill_null("NA")


def write_rows(table: pd.DataFrame, stream: IO[bytes] | gzip.GzipFile) -> None:
    """Write tab-separated UTF-8 at full precision. Arrow formats numbers ten times faster."""
    stream.write(("\t".join(_format_cells(table.columns.astype(str)).to_pylist()) + "\n").encode())
    step = max(1, _CELLS_PER_BLOCK // max(1, table.shape[1]))
    for start in range(0, len(table), step):
        columns = [_format_cells(column) for _, column in table.iloc[start : start + step].items()]
        lines = pc.binary_join_element_wise(*columns, "\t")
        lines = lines.combine_chunks() if isinstance(lines, pa.ChunkedArray) else lines
        text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")
        stream.writelines([text[0].as_buffer(), b"\n"])


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write a table without its index, compressed if the name ends in `.gz`."""
    with path.open("wb") as file:
        if path.suffix != ".gz":
            write_rows(table, file)
            return
        # No name or time in the header, so that equal tables give equal bytes.
        with gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as compressed:
            write_rows(table, compressed)


def read_table(
    path: Path, text_columns: Collection[str] = ("probe", "symbol", "sample")
) -> pd.DataFrame:
    """Read back `write_table`'s output. The `text_columns` never become numbers or missing."""
    names = pd.read_csv(path, sep="\t", nrows=0).columns
    table = pd.read_csv(
        path,
        sep="\t",
        dtype=dict.fromkeys(text_columns, "str"),
        keep_default_na=False,
        na_values={name: ["NA"] for name in names if name not in text_columns},
    )
    for name in table.select_dtypes("str"):
        table[name] = table[name].str.replace(ESCAPED_FORMULA, r"\1", regex=True)
    return table.rename(
        columns=pd.Series(names.str.replace(ESCAPED_FORMULA, r"\1", regex=True), names)
    )
