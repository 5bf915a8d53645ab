"""Ask the servers whether the files of a lock file were revised."""

from collections.abc import Collection
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from degbench.common.errors import DownloadError, InputError, format_list
from degbench.sources.download.lock import ABSENT, LOCK_NAME, DownloadLock
from degbench.sources.download.transfer import NotFoundError, download_file
from degbench.sources.files import hash_content
from degbench.sources.formats import validate_download

UNCHANGED = "unchanged"
REVISIONS = _REVISED, _REMOVED, _ADDED = "revised", "removed", "added"


def _request_checksum(name: str, url: str) -> str:
    with TemporaryDirectory() as directory:
        try:
            download_file(url, path := Path(directory, name), validate_download, None)
        except NotFoundError:
            return ABSENT
        return hash_content(path)


def _get_status(locked: str, served: str) -> str:
    if locked == served:
        return UNCHANGED
    return _ADDED if locked == ABSENT else _REMOVED if served == ABSENT else _REVISED


def check_downloads(
    path: str | PathLike[str], names: Collection[str] = (), *, accept: bool = False
) -> dict[str, str]:
    """Download the locked files, or those in `names`, and return the status of each.

    `path` is a lock file or a run's directory. A status is `unchanged`, `revised`, `removed`,
    `added` or `not checked: CAUSE`. `accept` locks the content that is served now, and a
    removed file as absent.
    """
    path = Path(path).expanduser()
    if not (lock_path := path / LOCK_NAME if path.is_dir() else path).exists():
        raise InputError(f"There is no lock file {lock_path}. A run that downloads writes one.")
    entries = (lock := DownloadLock(lock_path)).read_entries()
    if unknown := [name for name in names if name not in entries]:
        raise InputError(f"{lock_path} has no {unknown[0]}; it has {format_list(entries)}.")
    statuses = {}
    for name in names or entries:
        try:
            checksum = _request_checksum(name, entries[name].url)
        except DownloadError as error:
            statuses[name] = f"not checked: {error}"
            continue
        statuses[name] = _get_status(entries[name].content_sha256, checksum)
        if accept and statuses[name] != UNCHANGED:
            with lock.edit_entries() as current_entries:
                current_entries[name] = entries[name].model_copy(
                    update={"content_sha256": checksum}
                )
    return statuses
