"""Read files, compressed or not, within the size limits. I/O failures raise InputError."""

import gzip
import hashlib
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import IO, Any, Self

from isal import igzip, isal_zlib  # three times as fast as zlib

from degbench.common.errors import InputError
from degbench.common.files import hash_file

LIMITS = {
    "probes": 1_000_000,
    "samples": 20_000,
    "bytes after decompression": 16 * 2**30,
    "times its compressed size": 150,
    "blank lines": 2**21,  # a spreadsheet has up to 2**20 rows
    "bytes in one line": 16 * 2**20,
    "bytes in a workbook or sheet": 2**30,
    "bytes of gene sets": 2**28,
    "bytes in a CEL file": 2**28,
    "files in an archive": 200_000,
}
REDOWNLOAD_HINT = "Download the file again."
_PLATFORM_USAGE = re.compile(rb"!Platform_(sample|series)_id\b")
HEAD_SIZE = _BUFFER_SIZE = 2**20
UNCHECKED_EXPANSION = 32 * 2**20


@dataclass(frozen=True)
class SourceFile:
    """A file's provenance. Local files have no `url` or `retrieved` date."""

    name: str
    sha256: str
    url: str = ""
    retrieved: str = ""

    @classmethod
    def from_path(cls, path: Path) -> Self:
        with _translate_errors(path):
            return cls(path.name, hash_file(path))

    def verify_checksum(self, expected: str | None) -> None:
        if expected and expected.lower() != self.sha256:
            raise InputError(
                f"{self.name} has the SHA-256 checksum {self.sha256}, but 'sha256' pins "
                f"{expected}. The file has changed: use the original, or update the pin."
            )


def check_limit(input_name: str, count: int, unit: str) -> None:
    if count > LIMITS[unit]:
        raise InputError(
            f"{input_name} exceeds the limit of {LIMITS[unit]:,} {unit}. "
            "Check that it is the right input, or use a subset of it."
        )


class _LimitedReader(io.RawIOBase):
    """Enforces the byte limits while streaming, before a caller can buffer the excess."""

    def __init__(
        self, stream: io.BufferedIOBase, file: io.BufferedReader, path: Path, is_text: bool
    ) -> None:
        self._stream, self._file, self._path, self._is_text = stream, file, path, is_text
        self._total_size = self._line_size = self._blank_count = 0

    def readable(self) -> bool:
        return True

    def _check_lines(self, data: bytes) -> None:
        self._line_size = 0 if b"\n" in data or b"\r" in data else self._line_size + len(data)
        if not data.strip(b' \t\r\n\0,;"'):
            self._blank_count += data.count(b"\n") or data.count(b"\r")
        else:
            self._blank_count += data.count(b"\n\n") + data.count(b"\n\r\n")
        check_limit(self._path.name, self._blank_count, "blank lines")
        check_limit(self._path.name, self._line_size, "bytes in one line")

    def readinto(self, buffer: Any) -> int:
        with _translate_errors(self._path):
            data = self._stream.read(min(len(buffer), _BUFFER_SIZE))
        self._total_size += len(data)
        if self._is_text:
            self._check_lines(data)
        if self._total_size > UNCHECKED_EXPANSION and self._stream is not self._file:
            expansion = self._total_size // max(self._file.tell(), 1)
            check_limit(self._path.name, expansion, "times its compressed size")
        check_limit(self._path.name, self._total_size, "bytes after decompression")
        buffer[: len(data)] = data
        return len(data)


@contextmanager
def _translate_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except EOFError:
        raise InputError(f"{path.name} is truncated gzip data. {REDOWNLOAD_HINT}") from None
    except (gzip.BadGzipFile, isal_zlib.IsalError) as error:  # type: ignore[misc]
        raise InputError(f"{path.name} is damaged ({error}). {REDOWNLOAD_HINT}") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None


def resolve_path(name: str) -> Path:
    if not (path := Path(name).expanduser()).exists():
        resembles_accession = re.fullmatch(r"[A-Za-z-]+[ _-]?\d+\w?", name)
        hint = (
            " Only GEO's GSE… and GDS…, and ArrayExpress's E-MTAB-… and the like, are accessions."
        )
        raise InputError(f"There is no file {path}.{hint if resembles_accession else ''}")
    return path


def matches_pattern(name: str, pattern: str) -> bool:
    """For `supplementary_file`, in which brackets are not special."""
    return fnmatchcase(name, pattern.replace("[", "[[]"))


def decompress_stream(file: io.BufferedReader, path: Path, is_text: bool = True) -> IO[bytes]:
    """Detects gzip by content, not by the suffix of `path`."""
    stream: io.BufferedReader | gzip.GzipFile = file
    with _translate_errors(path):
        for _ in range(2):  # some proxies and browsers compress a .gz file a second time
            if stream.peek(2).startswith(b"\x1f\x8b"):
                stream = igzip.GzipFile(fileobj=stream)
    return io.BufferedReader(_LimitedReader(stream, file, path, is_text), _BUFFER_SIZE)


@contextmanager
def open_bytes(path: Path, is_text: bool = True) -> Iterator[IO[bytes]]:
    with _translate_errors(path), path.open("rb") as file:
        yield decompress_stream(file, path, is_text)


def hash_content(path: Path) -> str:
    """The SHA-256 after decompression, which recompression does not change."""
    with open_bytes(path) as stream:
        if path.match("GPL*.txt"):  # it lists the platform's samples, which grow with each deposit
            lines = (line for line in stream if not _PLATFORM_USAGE.match(line))
            return hashlib.sha256(b"".join(lines)).hexdigest()
        return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]


def read_head(path: Path) -> bytes:
    with open_bytes(path, is_text=False) as stream:  # too short to exceed a limit on lines
        return stream.read(HEAD_SIZE)
