"""The provenance of local files and directories that hold one file per sample."""

import hashlib
from pathlib import Path

from degbench.common.errors import InputError
from degbench.sources.cel.detection import list_directory
from degbench.sources.files import SourceFile


def _describe_container(path: Path) -> SourceFile:
    """A directory has the checksum of the lines that `sha256sum` prints for its data files."""
    if not path.is_dir():
        return SourceFile.from_path(path)
    files = {file.relative_to(path): SourceFile.from_path(file) for file in list_directory(path)}
    lines = "".join(f"{file.sha256}  {name}\n" for name, file in files.items())
    checksum = hashlib.sha256(lines.encode(errors="surrogateescape")).hexdigest()
    return SourceFile(path.resolve().name, checksum)


def describe_containers(paths: list[Path], sha256: str | None) -> tuple[SourceFile, ...]:
    """Also verifies the pin `sha256`."""
    if sha256 and len(paths) > 1:
        raise InputError("'sha256' pins one file or directory, but `source` lists several.")
    origins = tuple(map(_describe_container, paths))
    origins[0].verify_checksum(sha256)
    return origins
