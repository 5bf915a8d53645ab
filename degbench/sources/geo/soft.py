"""Stream GEO's text files and the records of a SOFT file.

GEOparse parses only the attribute lines. On files and tables it ignores gzip errors, accepts a
table without an end marker, reads the id `NA` as missing and fails on an unpaired quote.
"""

import io
import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO

from degbench.common.errors import InputError
from degbench.sources.files import REDOWNLOAD_HINT, open_bytes
from degbench.sources.geo.attributes import Attributes

_TABLE_BEGIN = re.compile(r"(![a-z]+_table)_begin", re.IGNORECASE)


@dataclass(frozen=True)
class Record:
    kind: str
    """In lower case: `series`, `sample`, `platform`, `annotation`, `dataset` or `subset`."""
    name: str
    attributes: Attributes
    column_descriptions: dict[str, str]
    header: list[str]
    """Empty if the record has no table."""
    rows: Iterator[str]
    """The table's lines. Valid until the next record is read."""


@contextmanager
def open_geo_text(path: Path) -> Iterator[IO[str]]:
    """Only LF ends a line, because descriptions contain bare carriage returns."""
    with open_bytes(path) as stream:
        yield io.TextIOWrapper(stream, "utf-8-sig", errors="replace", newline="\n")


def read_until(marker: str, lines: Iterator[str], file_name: str) -> Iterator[str]:
    """Yield the lines before `marker`, whose presence is the only proof of a complete table."""
    for line in lines:
        if line[0] in "!^":
            if line.lower().startswith(marker):
                return
            if line[0] == "^" or "_table_" in line:
                break
        yield line
    raise InputError(f"{file_name} is truncated: the line {marker} is missing. {REDOWNLOAD_HINT}")


def drain_iterator(items: Iterator[object]) -> None:
    """Read to the end, which verifies end markers and the gzip checksum."""
    deque(items, maxlen=0)


def _parse_record(metadata_lines: list[str], table: Iterator[str]) -> Record:
    from GEOparse.GEOparse import parse_columns, parse_entry_name, parse_metadata

    lines = [line.replace("\r", " ") for line in metadata_lines]
    attributes: Attributes = {}
    for key, texts in parse_metadata(lines).items():
        attributes.setdefault(key.lower(), []).extend(texts)
    header = next(table, "").rstrip("\r\n")
    return Record(
        kind=lines[0][1:].partition("=")[0].strip().lower(),
        name=parse_entry_name(lines[0]),
        attributes=attributes,
        column_descriptions=parse_columns(lines)["description"].to_dict() if header else {},
        header=[name.strip() for name in header.split("\t")] if header else [],
        rows=_pad_rows(table, header.count("\t")),
    )


def _pad_rows(lines: Iterator[str], tab_count: int) -> Iterator[str]:
    """GEO omits the trailing empty cells of some rows."""
    for line in lines:
        missing_count = tab_count - line.count("\t")
        yield line.rstrip("\r\n") + "\t" * missing_count + "\n" if missing_count > 0 else line


def read_records(path: Path) -> Iterator[Record]:
    with open_geo_text(path) as lines:
        metadata_lines: list[str] = []
        for line in chain(lines, "^"):  # the sentinel ends the last record
            if line.startswith("^"):
                if metadata_lines:
                    yield _parse_record(metadata_lines, iter(()))
                metadata_lines = [line]
            elif metadata_lines and (begin := _TABLE_BEGIN.match(line)):
                table = read_until(f"{begin[1].lower()}_end", lines, path.name)
                yield _parse_record(metadata_lines, table)
                drain_iterator(table)
                metadata_lines = []
            elif metadata_lines:
                metadata_lines.append(line)
