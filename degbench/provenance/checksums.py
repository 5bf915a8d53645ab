"""Compare a directory's files with the checksums of its manifest."""

from pathlib import Path

from degbench.common.errors import LockError
from degbench.common.files import hash_file
from degbench.provenance.manifest import Manifest, locate_input
from degbench.sources.download.cache import find_entry, get_cache_directory
from degbench.sources.download.lock import ABSENT, LOCK_NAME, DownloadLock

DOWNLOAD_DIRECTORY = "downloads"
"""In an archive: the downloads, laid out as a cache."""


def compare_checksum(path: Path, expected: str) -> str:
    """Return how the file differs, or a blank."""
    if not path.is_file():
        return "is missing"
    actual = hash_file(path)
    return "" if actual == expected else f"has the SHA-256 {actual}, not {expected}"


def find_differences(directory: Path, manifest: Manifest) -> dict[str, str]:
    """Describe each file that differs. A shared cache may have dropped or renewed a download."""
    differences = {
        name: compare_checksum(locate_input(directory, name), checksum)
        for name, checksum in (manifest.inputs | manifest.outputs).items()
    }
    try:
        locked = DownloadLock(directory / LOCK_NAME).read_checksums()
    except LockError:
        locked = {}
    for name, checksum in manifest.downloads.items():
        if locked.get(name) != checksum:
            differences[LOCK_NAME] = f"does not lock {name} as the manifest does"
        is_archived = f"{DOWNLOAD_DIRECTORY}/{name}" in manifest.inputs
        is_cached = checksum != ABSENT and (get_cache_directory() / name).exists()
        if (
            is_cached
            and not is_archived
            and not (find_entry(name, None) or find_entry(name, checksum))
        ):
            differences[name] = "was changed in the cache after its download"
    return {name: problem for name, problem in differences.items() if problem}
