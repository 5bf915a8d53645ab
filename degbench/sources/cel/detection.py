"""Recognise CEL files and their containers. Planning a run imports this, so it avoids NumPy."""

import re
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import IO

from degbench.sources.archives import (
    READ_ERRORS,
    get_archive_kind,
    read_stream_head,
)
from degbench.sources.counts.detection import list_count_paths

TEXT_SIGNATURE = rb"(\xef\xbb\xbf)?\s*\[CEL\]"
BINARY_SIGNATURE = rb"@\0\0\0\x04\0\0\0"
CONSOLE_SIGNATURE = rb"(?s);\x01.{12}affymetrix-calvin-intensity"
CEL_SUFFIX = r"(?i)\.cel(\.(gz|bz2|xz|zst|zip))?$"


def is_cel_file(name: str, stream: IO[bytes]) -> bool:
    """A damaged file counts if it is named like one, so that it is refused and not skipped."""
    if PurePosixPath(name).name.startswith("."):  # macOS adds a file `._NAME` beside each
        return False
    if re.search(CEL_SUFFIX, name):
        return True
    head = read_stream_head(stream)
    return any(re.match(s, head) for s in (TEXT_SIGNATURE, BINARY_SIGNATURE, CONSOLE_SIGNATURE))


def get_container_kind(path: Path) -> str:
    """One of "directory", "tar", "zip" and "cel", or blank for any other file."""
    if path.is_dir():
        return "directory"
    if not path.is_file():
        return ""
    if (archive_kind := get_archive_kind(path)) == "tar":
        return "tar"
    with suppress(*READ_ERRORS), path.open("rb") as file:
        if not archive_kind:
            return "cel" if is_cel_file(path.name, file) else ""
        with zipfile.ZipFile(file) as archive:  # a workbook is a zip file too
            return "zip" if any(re.search(CEL_SUFFIX, n) for n in archive.namelist()) else ""
    return "cel" if re.search(CEL_SUFFIX, path.name) else ""


def list_cel_paths(directory: Path) -> list[Path]:
    """A broken link counts, so that it is refused."""
    paths = sorted(path for path in directory.glob("[!.]*") if not path.is_dir())
    return [p for p in paths if re.search(CEL_SUFFIX, p.name) or get_container_kind(p) == "cel"]


def list_directory(directory: Path) -> list[Path]:
    """The CEL files directly in `directory` or, without any, its per-sample count files."""
    return list_cel_paths(directory) or list_count_paths(directory)


def expand_directories(paths: Iterable[Path]) -> list[Path]:
    """Replace each directory among a user's inputs by the files that are read from it."""
    return [file for path in paths for file in (list_directory(path) if path.is_dir() else [path])]
