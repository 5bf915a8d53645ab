"""List and read CEL files, alone or in a directory, tar or zip file, without unpacking to disk."""

import io
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import cast

from degbench.common.errors import InputError
from degbench.sources.archives import Members, iterate_archive, translate_errors
from degbench.sources.cel.detection import (
    get_container_kind,
    is_cel_file,
    list_directory,
)
from degbench.sources.cel.scans import Scan, parse_scan
from degbench.sources.files import (
    LIMITS,
    SourceFile,
    check_limit,
    decompress_stream,
)
from degbench.sources.formats import validate_download

_SIZE_UNIT = "bytes in a CEL file"

type ScanReader = Callable[[Path, Collection[str]], Iterator[tuple[str, Scan]]]
"""Given a container and the names of some members, yields each with its scan, in any order."""


def _iterate_members(path: Path) -> Members:
    if (kind := get_container_kind(path)) in ("tar", "zip"):
        yield from iterate_archive(path)
    else:
        for file in list_directory(path) if kind == "directory" else [path]:
            with file.open("rb") as stream:
                yield file.name, stream


def _read_members(path: Path, members: Collection[str]) -> Iterator[tuple[str, Scan]]:
    with translate_errors(path):
        for member, stream in _iterate_members(path):
            if member in members:
                name = PurePosixPath(member).name
                content = decompress_stream(cast(io.BufferedReader, stream), Path(name), False)
                data = content.read(LIMITS[_SIZE_UNIT] + 1)
                check_limit(name, len(data), _SIZE_UNIT)
                yield member, parse_scan(name, data)


@dataclass(frozen=True)
class CelFile:
    path: Path
    """The file itself, or its container."""
    member: str
    origin: SourceFile | None = None
    """The provenance of `path`, if it is a download."""
    read_members: ScanReader = _read_members

    @property
    def name(self) -> str:
        return PurePosixPath(self.member).name

    def format_label(self, sample: str) -> str:
        return sample if sample == self.name else f"{sample} ({self.name})"


def list_cel_files(path: Path, origin: SourceFile | None = None) -> list[CelFile]:
    """`path` is a CEL file, or a directory, tar or zip file, whose other files are ignored."""
    with translate_errors(path):
        names = [name for name, stream in _iterate_members(path) if is_cel_file(name, stream)]
    return [CelFile(path, name, origin) for name in sorted(names)]


def validate_cel_download(path: Path) -> None:
    """Refuse a web page, a truncated archive, and a single CEL file that cannot be read."""
    validate_download(path)
    if get_container_kind(path) in ("tar", "zip"):
        list_cel_files(path)
    else:
        list(_read_members(path, [path.name]))


def read_scans(files: Mapping[str, CelFile]) -> Iterator[tuple[str, Scan]]:
    """Yield each sample with its scan, passing once over each container."""
    samples: dict[tuple[Path, ScanReader], dict[str, list[str]]] = {}
    for sample, file in files.items():
        members = samples.setdefault((file.path, file.read_members), {})
        members.setdefault(file.member, []).append(sample)
    for (path, read_members), members in samples.items():
        for member, scan in read_members(path, set(members)):
            yield from ((sample, scan) for sample in members.pop(member, ()))
        if members:
            raise InputError(f"{path.name} no longer holds {next(iter(members))}.")
