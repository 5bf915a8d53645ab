"""Pack a finished run, with all that it read, into one zip file."""

import re
from collections import Counter
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from degbench.common.errors import InputError, format_list
from degbench.common.files import check_not_inputs, check_writable, hash_file, write_atomically
from degbench.provenance.checksums import DOWNLOAD_DIRECTORY, find_differences
from degbench.provenance.crate import write_crate
from degbench.provenance.manifest import MANIFEST_PATH, Manifest, locate_input
from degbench.provenance.zip_files import check_member_name, write_zip
from degbench.settings.accessions import is_accession
from degbench.settings.workflow import WorkflowSettings
from degbench.sources.cel.detection import expand_directories
from degbench.sources.download.cache import fetch_file, get_cache_directory, get_record_path
from degbench.sources.download.lock import ABSENT, LOCK_NAME, DownloadLock, use_lock
from degbench.sources.formats import validate_download

CONFIG_NAME = "config.yaml"


def _check_run(directory: Path, manifest: Manifest) -> None:
    if not manifest.complete:
        failures = f" ({format_list(manifest.failures)} failed)" if manifest.failures else ""
        raise InputError(
            f"The run in {directory} is incomplete{failures}. Run its whole configuration, "
            "without any part that fails, and archive it then."
        )
    if differences := find_differences(directory, manifest):
        raise InputError(
            f"These files differ from {MANIFEST_PATH}: {format_list(differences)}. "
            "Restore them or run the workflow again, and archive it then."
        )


def _name_inputs(paths: list[Path]) -> dict[str, str]:
    """Map each input to its name in the archive. File names are kept, since results cite them."""
    counts = Counter(path.name.casefold() for path in paths)
    return {
        str(path): f"inputs/{f'{number}/' * (counts[path.name.casefold()] > 1)}{path.name}"
        for number, path in enumerate(paths, 1)
    }


def _fetch_downloads(
    directory: Path, manifest: Manifest, target: Path, pins: set[str]
) -> dict[str, Path]:
    """Write the run's part of the lock file into `target`. Return the files by archive name.

    Each of `pins` is a data set's `sha256`, which a recompressed download would fail.
    """
    files, checksums = {}, set()
    with use_lock(directory / LOCK_NAME) as lock:
        entries = {name: lock.read_entries()[name] for name in manifest.downloads}
        for name, entry in entries.items():
            if entry.content_sha256 != ABSENT:
                path, source = fetch_file(name, entry.url, validate_download)
                checksums.add(source.sha256)
                for file in (path, get_record_path(path)):
                    files[f"{DOWNLOAD_DIRECTORY}/{file.name}"] = file
    if missing := pins - checksums:
        raise InputError(
            f"No download has the bytes that 'sha256' pins, {format_list(missing)}: the file was "
            "recompressed. Update or remove the pin, run the workflow, and archive it then."
        )
    DownloadLock(target / LOCK_NAME).write_entries(entries)
    return files


def _remove_directories(text: str, directories: Iterable[Path]) -> str:
    """Messages, such as that of a plug-in's exception, may cite a file by its absolute path."""
    names = (f"{path}/" for path in directories if path.is_absolute() and path.name)
    prefixes = sorted(map(re.escape, names), key=len, reverse=True)
    return re.sub(rf"(?<![\w+/:])(?:{'|'.join(prefixes)})", "", text)


def _assemble_files(directory: Path, manifest: Manifest, target: Path, output: Path) -> Manifest:
    """Fill `target` with links to the run's files, and with those that an archive adds."""
    settings = WorkflowSettings.parse(manifest.configuration)
    settings = settings.map_paths(lambda name: str(locate_input(directory, name)))
    input_names = _name_inputs(settings.local_files)
    files = {
        Path(name, file.relative_to(path)).as_posix(): file
        for path, name in input_names.items()
        for file in expand_directories([Path(path)])
    }
    remote = (dataset for dataset in settings.datasets.values() if is_accession(dataset.source[0]))
    pins = {dataset.sha256.lower() for dataset in remote if dataset.sha256}
    files |= _fetch_downloads(directory, manifest, target, pins)
    inputs = [CONFIG_NAME, LOCK_NAME, "requirements.txt", *files]
    files |= {name: directory / name for name in manifest.outputs}
    check_not_inputs([output], [*files.values(), directory / MANIFEST_PATH, directory / LOCK_NAME])
    private = {directory, get_cache_directory(), *(path.parent for path in settings.local_files)}
    for name, path in files.items():
        check_member_name(name)
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        if name in manifest.outputs and path.suffix in (".json", ".html"):
            text = _remove_directories(path.read_bytes().decode(), private)
            (target / name).write_bytes(text.encode())
        else:
            (target / name).symlink_to(path.absolute())
    settings = settings.map_paths(input_names.__getitem__)
    (target / CONFIG_NAME).write_text(settings.format_yaml())
    (target / "requirements.txt").write_text(manifest.environment.format_requirements())
    changes = {
        "configuration": settings.dump_resolved(),
        "inputs": {name: hash_file(target / name) for name in inputs},
        "outputs": {name: hash_file(target / name) for name in manifest.outputs},
    }
    text = manifest.model_copy(update=changes).format_json()
    (target / MANIFEST_PATH).write_text(_remove_directories(text, private), "utf-8")
    return Manifest.load(target)


def archive_run(
    directory: str | PathLike[str], output: str | PathLike[str], *, license: str | None = None
) -> None:
    """Write the finished run in `directory` to the zip file `output`, as an RO-Crate.

    `license` is an SPDX identifier such as CC-BY-4.0. Raises `InputError` if the run is incomplete
    or differs from its manifest. A download that the cache lacks is fetched again.
    """
    directory, output = Path(directory).expanduser().resolve(), Path(output).expanduser().resolve()
    if output.suffix.lower() != ".zip" or not output.parent.is_dir() or output.is_dir():
        raise InputError(f"cannot write {output}: give a .zip file in an existing directory")
    if license and not re.fullmatch(r"[\w.+-]+", license):
        raise InputError(
            f"`license` must be an SPDX identifier, such as CC-BY-4.0; got '{license}'"
        )
    check_writable(output)
    _check_run(directory, manifest := Manifest.load(directory))
    with TemporaryDirectory() as name, write_atomically(output) as temporary_path:
        target = Path(name)
        write_crate(target, _assemble_files(directory, manifest, target, output), license)
        write_zip(target, temporary_path)
