"""Write a directory as a zip file, and unpack an untrusted one."""

import shutil
from pathlib import Path, PureWindowsPath
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, is_zipfile

from degbench.common.errors import InputError
from degbench.provenance.manifest import list_files
from degbench.sources.files import UNCHECKED_EXPANSION, check_limit


def write_zip(directory: Path, path: Path) -> None:
    with ZipFile(path, "w", strict_timestamps=False) as archive:
        for file in list_files(directory):
            compression = ZIP_STORED if file.suffix == ".gz" else ZIP_DEFLATED
            archive.write(file, file.relative_to(directory), compression)


def check_member_name(name: str) -> str:
    """Return `name`, unless it leads out of the archive."""
    path = PureWindowsPath(name)  # which takes both separators
    if path.anchor or ".." in path.parts or name.startswith("~") or "\0" in name:
        raise InputError(f"The archive names {name}, which lies outside it.")
    return name


def _check_members(archive: ZipFile, path: Path, directory: Path) -> None:
    """zipfile yields no more than a member's declared size, and creates no links."""
    members = archive.infolist()
    check_limit(path.name, len(members), "files in an archive")
    size = sum(member.file_size for member in members)
    check_limit(path.name, size, "bytes after decompression")
    if size > UNCHECKED_EXPANSION:
        check_limit(path.name, size // path.stat().st_size, "times its compressed size")
    if size > shutil.disk_usage(directory).free:
        raise InputError(f"{path.name} needs {size:,} bytes; set TMPDIR to a larger disk.")
    for member in members:
        check_member_name(member.filename)
        # zipfile decompresses the other methods without a bound on memory.
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise InputError(f"{member.filename} in {path.name} is not stored or deflated.")
    if len(set(archive.namelist())) < len(members):
        raise InputError(f"{path.name} holds two files of one name.")


def unpack_zip(path: Path, directory: Path) -> None:
    if not is_zipfile(path):
        raise InputError(f"{path} is neither a directory nor a complete zip file.")
    subject = path.name
    try:
        with ZipFile(path) as archive:
            _check_members(archive, path, directory)
            for name in archive.namelist():
                subject = f"{name} in {path.name}"
                archive.extract(name, directory)
    except InputError:
        raise
    except Exception as error:  # zipfile raises many types for damaged and encrypted members
        raise InputError(f"Cannot unpack {subject}: {error}") from None
