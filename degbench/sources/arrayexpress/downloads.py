"""Locate and download the files of an ArrayExpress record or array design."""

import hashlib
import re
import zipfile
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple, cast
from urllib.parse import quote

from degbench.common.errors import InputError
from degbench.sources.arrayexpress.sdrf import DataFile
from degbench.sources.arrayexpress.text import confirm_ending
from degbench.sources.download import cache
from degbench.sources.download.lock import get_active_lock
from degbench.sources.download.transfer import NotFoundError, Validator
from degbench.sources.files import SourceFile, check_limit


class Download(NamedTuple):
    path: Path
    origin: SourceFile
    member: zipfile.Path | None
    """The requested file, if `path` is a bundle."""

    @property
    def content_path(self) -> Path:
        """The readers only use `name` and `open`, so a member is streamed and never unpacked."""
        return cast(Path, self.member or self.path)


def list_base_urls(accession: str) -> list[str]:
    """The storage of most records, then the address that redirects to any storage."""
    prefix, _, number = accession.rpartition("-")
    return [
        f"https://ftp.ebi.ac.uk/biostudies/fire/{prefix}-/{number[-3:]:0>3}/{accession}/Files",
        f"https://www.ebi.ac.uk/biostudies/files/{accession}",
    ]


def locate_file(accession: str, base_url: str, name: str) -> tuple[str, str]:
    """The cache name and URL. The hash separates names that are alike once sanitised."""
    if {"", ".", ".."} & set(re.split(r"[/\\]", name)):
        raise InputError(f"{accession} names the file '{name}', which lies outside the record.")
    url = f"{base_url}/{quote(name)}"
    safe_name = re.sub(r"[^A-Za-z0-9.-]+", "_", name.removeprefix(f"{accession}."))[-100:]
    return f"{accession}.{hashlib.sha256(url.encode()).hexdigest()[:8]}.{safe_name}", url


def _validate_bundle(path: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            check_limit(path.name, len(members), "files in an archive")
            check_limit(path.name, sum(m.file_size for m in members), "bytes after decompression")
            # zipfile decompresses the other methods without a bound on memory.
            if {m.compress_type for m in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
                raise InputError(f"{path.name} has members that are not stored or deflated.")
            if damaged_name := archive.testzip():
                raise zipfile.BadZipFile(f"{damaged_name} fails its checksum")
    except InputError:
        raise
    except Exception as error:  # zipfile raises many types for damaged and encrypted members
        raise InputError(f"{path.name} is a truncated or damaged zip file ({error}).") from None


def _find_member(path: Path, name: str) -> zipfile.Path | None:
    with zipfile.ZipFile(path) as archive:
        matches = [m for m in archive.namelist() if name in (m, PurePosixPath(m).name)]
    if len(matches) > 1:
        raise InputError(f"{path.name} holds several files named {name}.")
    return zipfile.Path(path, matches[0]) if matches else None


@dataclass
class Downloader:
    accession: str
    entries: dict[str, cache.CacheEntry] = field(default_factory=dict)
    """The files fetched so far, so that a bundle is verified once for all its members."""

    def fetch_file(self, file: DataFile, validate: Validator, pin: str | None = None) -> Download:
        """Try the file's own name, then its bundle; but a locked or cached one before others."""
        candidates = [
            (*locate_file(self.accession, base_url, name), name != file.name)
            for base_url in list_base_urls(self.accession)
            for name in filter(None, (file.name, file.bundle))
        ]
        locked, directory = get_active_lock().read_entries(), cache.get_cache_directory()
        candidates.sort(key=lambda c: (c[0] not in locked, not (directory / c[0]).exists()))
        for name, url, is_bundle in candidates:
            if name not in self.entries:
                try:
                    validator = _validate_bundle if is_bundle else validate
                    self.entries[name] = cache.fetch_file(name, url, validator, pin=pin)
                except NotFoundError:
                    continue
            path, origin = self.entries[name]
            if (member := _find_member(path, file.name) if is_bundle else None) or not is_bundle:
                return Download(path, origin, member)
        bundle = f", by that name or in {file.bundle}" if file.bundle else ""
        raise NotFoundError(f"{self.accession} lists {file.name}, but the server lacks it{bundle}.")

    def fetch_text(self, file: DataFile, validate: Validator, pin: str | None = None) -> Download:
        return self.fetch_file(file, confirm_ending(validate), pin)
