"""Cache downloads by file name, each with a JSON record of its URL, date and checksum.

Every download passes through `fetch_file`, which applies the active lock file.
Planning a workflow imports this module, so it must not import NumPy, pandas or requests.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from degbench.common.errors import DownloadError
from degbench.sources.download.lock import ABSENT, get_active_lock
from degbench.sources.download.mirrors import apply_mirror, remove_credentials
from degbench.sources.download.transfer import NotFoundError, RetryPolicy, Validator, download_file
from degbench.sources.files import SourceFile, hash_content

_RECORD_FORMAT = 1

type CacheEntry = tuple[Path, SourceFile]


def get_cache_directory() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("DEGBENCH_CACHE") or user_cache_path("degbench")).expanduser()


def get_record_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.json")


def _get_superseded_path(name: str, checksum: str) -> Path:
    return get_cache_directory() / "superseded" / checksum / name


def _read_record(path: Path) -> dict[str, Any]:
    try:
        record = json.loads(get_record_path(path).read_bytes())
    except OSError, ValueError:
        return {}
    return record if isinstance(record, dict) and record.get("format") == _RECORD_FORMAT else {}


def _write_record(name: str, url: str, **fields: object) -> str:
    """Returns the recorded date. The caller holds the entry's lock."""
    now = datetime.now(UTC).isoformat(timespec="seconds")
    record = {
        "format": _RECORD_FORMAT,
        "url": remove_credentials(apply_mirror(url)),
        "retrieved": now,
        **fields,
    }
    temporary_path = get_cache_directory() / "partial" / f"{name}.json"
    temporary_path.write_text(json.dumps(record, indent=2) + "\n")
    temporary_path.move_into(get_cache_directory())
    return now


def _get_verified_entry(path: Path) -> CacheEntry | None:
    record = _read_record(path)
    if path.is_file() and record.get("sha256") == (sha256 := SourceFile.from_path(path).sha256):
        url, retrieved = record.get("url", ""), record.get("retrieved", "")
        return path, SourceFile(path.name, sha256, url, retrieved)
    return None


def _get_content_checksum(path: Path) -> str:
    """For a verified entry. The records of release 0.1.0 lack this checksum."""
    return _read_record(path).get("content_sha256") or hash_content(path)


def find_entry(name: str, checksum: str | None, pin: str | None = None) -> CacheEntry | None:
    """An intact cached file with this content `checksum` and file checksum `pin`, where given."""
    superseded = [_get_superseded_path(name, checksum)] if checksum else []
    for path in (get_cache_directory() / name, *superseded):
        if (entry := _get_verified_entry(path)) and (
            (not checksum or checksum == _get_content_checksum(path))
            and (not pin or pin.lower() == entry[1].sha256)
        ):
            return entry
    return None


def _retire_entry(name: str) -> None:
    """Move an entry aside, as other lock files may need it. The caller holds the entry's lock."""
    if _get_verified_entry(path := get_cache_directory() / name):
        directory = _get_superseded_path(name, _get_content_checksum(path)).parent
        directory.mkdir(parents=True, exist_ok=True)
        get_record_path(path).copy_into(directory)
        path.move_into(directory)


@contextmanager
def lock_entry(name: str) -> Iterator[Path]:
    """Hold an inter-process lock on `name`, and yield the path for its partial download."""
    from filelock import FileLock

    partial_directory = get_cache_directory() / "partial"
    try:
        partial_directory.mkdir(parents=True, exist_ok=True)
        with FileLock(partial_directory / f"{name}.lock"):
            yield partial_directory / name
    except OSError as error:
        raise DownloadError(
            f"Cannot store {name} in {get_cache_directory()}: {error.strerror or error}. "
            "Free disk space, or set DEGBENCH_CACHE to another directory."
        ) from None


def _download_entry(
    name: str, url: str, validate: Validator, policy: RetryPolicy | None, pin: str | None
) -> CacheEntry:
    lock = get_active_lock()
    with lock_entry(name) as partial_path:
        # Another process may have fetched it while this one waited.
        if entry := find_entry(name, lock.read_checksums().get(name), pin):
            return entry
        download_file(url, partial_path, validate, policy)
        try:
            file, checksum = SourceFile.from_path(partial_path), hash_content(partial_path)
            file.verify_checksum(pin)
            lock.verify_checksum(name, checksum)
            _retire_entry(name)
            path = partial_path.move_into(get_cache_directory())
        finally:
            partial_path.unlink(missing_ok=True)
        retrieved = _write_record(name, url, sha256=file.sha256, content_sha256=checksum)
        return path, replace(file, url=remove_credentials(apply_mirror(url)), retrieved=retrieved)


def fetch_file(
    name: str,
    url: str,
    validate: Validator,
    policy: RetryPolicy | None = None,
    pin: str | None = None,
) -> CacheEntry:
    """The cached file, downloaded first if it is missing, damaged, or not the expected one.

    `pin` is the setting `sha256`. A download that fails it, or the lock, is not cached.
    """
    expected = (lock := get_active_lock()).read_checksums().get(name)
    if expected == ABSENT:
        raise NotFoundError(f"{lock.path} records that {url} does not exist.")
    try:
        entry = find_entry(name, expected, pin) or _download_entry(name, url, validate, policy, pin)
    except DownloadError as error:
        if cached := find_entry(name, None):
            cached[1].verify_checksum(pin)  # the reason for the download
        if expected:
            raise lock.create_error(name, f"the cache lacks that version, and {error}") from None
        if not isinstance(error, NotFoundError):
            lock.used[name] = None
        raise
    if lock.path:
        lock.add_entry(name, url, _get_content_checksum(entry[0]))
    return entry


def fetch_optional_file(
    name: str,
    url: str,
    validate: Validator,
    policy: RetryPolicy | None = None,
    pin: str | None = None,
) -> CacheEntry | None:
    """Like `fetch_file`, but None if the server has no such file. That is cached and locked too."""
    expected = (lock := get_active_lock()).read_checksums().get(name)
    is_absent = _read_record(get_cache_directory() / name).get("absent")
    if not (expected == ABSENT if expected else is_absent):
        with suppress(NotFoundError):
            return fetch_file(name, url, validate, policy, pin)
        with lock_entry(name):
            _write_record(name, url, absent=True)
    lock.add_entry(name, url, ABSENT)
    return None
