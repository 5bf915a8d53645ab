"""Read the tab-separated text of MAGE-TAB files, and detect truncated downloads."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self

from degbench.common.errors import InputError
from degbench.sources.download.transfer import Validator
from degbench.sources.files import LIMITS, REDOWNLOAD_HINT, open_bytes
from degbench.sources.formats import Format, detect_format
from degbench.sources.tables.layout import decode_lines

TRUNCATED_SIZE = 4096
"""EBI's server at times sends only this many bytes, with status 200."""
_ENDINGS = (b"\n", b"\r", b"\0")  # UTF-16 text and workbooks end in a zero byte
# A quoted cell, which is kept, or else a stray quote, which would swallow the rows after it.
_OPENING_QUOTE = re.compile(
    r"""(?<![^\t\r\n])(?:("(?:(?:[^"\t]|"")*+|(?:[^"\r\n]|"")*+)")(?![^\t\r\n])|")"""
)


class Heading(NamedTuple):
    """`Factor Value [cell type]` has the kind `factorvalue` and the qualifier `cell type`."""

    kind: str
    qualifier: str

    @classmethod
    def parse(cls, text: str) -> Self:
        kind, _, rest = text.partition("[")
        return cls(normalize_key(kind), rest.rpartition("]")[0].strip())


def normalize_key(text: str) -> str:
    return re.sub(r"[\s_]", "", text.casefold())


def read_rows(path: Path) -> Iterator[list[str]]:
    """Yield the rows that are neither blank nor comments, with normalised whitespace."""
    if (file_format := detect_format(path)) is not Format.TEXT:
        raise InputError(f"{path.name} is {file_format.value}, not MAGE-TAB text.")
    csv.field_size_limit(LIMITS["bytes in one line"])
    with open_bytes(path) as stream:
        try:
            text = _OPENING_QUOTE.sub(r"\1", "".join(decode_lines(stream, path)))
            for row in csv.reader(io.StringIO(text, newline=""), delimiter="\t"):
                cells = [" ".join(cell.split()) for cell in row]
                # A sample's name may start with #, too.
                if any(cells) and not (cells[0].startswith("#") and not any(cells[1:])):
                    yield cells
        except csv.Error as error:
            raise InputError(f"{path.name} cannot be split into cells ({error}).") from None


def create_truncation_error(path: Path) -> InputError:
    return InputError(
        f"{path.name} is truncated at {path.stat().st_size:,} bytes. {REDOWNLOAD_HINT}"
    )


def confirm_ending(validate: Validator) -> Validator:
    """Accept text that may be truncated only when a second download has the same size.

    Truncation in or after the last cell is otherwise invisible, and EBI's does not recur.
    """
    sizes = set()

    def validate_ending(path: Path) -> None:
        validate(path)
        size, last_line = path.stat().st_size, _read_last_lines(path)[1]
        if (size == TRUNCATED_SIZE or not last_line.endswith(_ENDINGS)) and size not in sizes:
            sizes.add(size)
            raise create_truncation_error(path)

    return validate_ending


def _read_last_lines(path: Path) -> deque[bytes]:
    with open_bytes(path) as stream:
        return deque(chain([b"", b""], stream), maxlen=2)


def check_complete(path: Path) -> None:
    """Tables have no end marker, so this checks the size and the last row's width."""
    previous, last = _read_last_lines(path)
    is_short = last.strip() and last.count(b"\t") < previous.count(b"\t")
    if not last.endswith(_ENDINGS) and (is_short or path.stat().st_size == TRUNCATED_SIZE):
        raise create_truncation_error(path)
