"""Stream the members of a tar or zip file. Planning a run imports this, so it avoids NumPy."""

import gzip
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, cast

from degbench.common.errors import InputError
from degbench.sources.files import REDOWNLOAD_HINT, check_limit

READ_ERRORS = OSError, EOFError, zlib.error, tarfile.TarError, zipfile.BadZipFile

type Members = Iterator[tuple[str, IO[bytes]]]
"""Each file's name and stream, which is valid until the next one."""


def read_stream_head(stream: IO[bytes], size: int = 512) -> bytes:
    """The first bytes, after any gzip decompression; none if the stream is damaged."""
    with suppress(*READ_ERRORS):
        stream.seek(0)
        if not (head := stream.read(size)).startswith(b"\x1f\x8b"):
            return head
        stream.seek(0)
        return gzip.GzipFile(fileobj=stream).read(size)
    return b""


def get_archive_kind(path: Path) -> str:
    """One of "tar" and "zip", which includes workbooks, or blank for any other path."""
    if not path.is_file():
        return ""
    with suppress(OSError), path.open("rb") as file:
        if (head := read_stream_head(file))[257:262] == b"ustar":
            return "tar"
        return "zip" if head.startswith(b"PK\x03\x04") else ""
    return ""


@contextmanager
def translate_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None
    except (*READ_ERRORS, RuntimeError) as error:  # zipfile's error for encrypted members
        problem = f"{path.name} is truncated or damaged ({error})"
        raise InputError(f"{problem}. {REDOWNLOAD_HINT}") from None


def _iterate_tar(path: Path) -> Members:
    with tarfile.open(path) as tar:
        for count, member in enumerate(tar):
            check_limit(path.name, count, "files in an archive")
            check_limit(path.name, member.offset_data + member.size, "bytes after decompression")
            if member.isreg():
                yield member.name, cast(IO[bytes], tar.extractfile(member))
        # tarfile takes a cut between two members, or a damaged header, for the end.
        tar.fileobj.seek(tar.offset)
        if tar.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError("it has no end marker")


def iterate_archive(path: Path) -> Members:
    if get_archive_kind(path) == "tar":
        yield from _iterate_tar(path)
        return
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            with archive.open(member) as stream:
                yield member.filename, stream
