"""Verify a run's directory, or its archive."""

import json
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from degbench.common.errors import InputError, format_list
from degbench.provenance import DEFAULT_TOLERANCE
from degbench.provenance.archive import CONFIG_NAME
from degbench.provenance.checksums import compare_checksum, find_differences
from degbench.provenance.crate import CRATE_NAME
from degbench.provenance.environment import Environment
from degbench.provenance.manifest import MANIFEST_PATH, Manifest
from degbench.provenance.zip_files import check_member_name, unpack_zip
from degbench.settings.config_files import read_config
from degbench.settings.workflow import WorkflowSettings
from degbench.sources.download.lock import LOCK_NAME


@dataclass(frozen=True)
class Verification:
    """The outcome of `verify_run`. It is true if no file differs."""

    differences: dict[str, str]
    """How each file differs, by its name."""
    notes: list[str]

    def __bool__(self) -> bool:
        return not self.differences

    def __str__(self) -> str:
        lines = [f"{name} {problem}" for name, problem in self.differences.items()]
        verdict = "Verified." if self else f"Not verified. Files that differ: {len(lines)}"
        return "\n".join([*self.notes, *lines, verdict])


def _verify_directory(directory: Path, manifest: Manifest) -> Verification:
    counts = f"inputs: {len(manifest.inputs):,}, results: {len(manifest.outputs):,}"
    notes = [f"Compared checksums with {MANIFEST_PATH} ({counts})."]
    if not manifest.complete:
        notes.append("The run is incomplete: the manifest lists only the results that it finished.")
    differences = find_differences(directory, manifest)
    if manifest.failures:
        differences[MANIFEST_PATH] = f"records failures: {format_list(manifest.failures)}"
    return Verification(differences, notes)


def _compare_crate(directory: Path) -> dict[str, str]:
    """The crate holds the one checksum that the manifest cannot: its own."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        graph = json.loads((directory / CRATE_NAME).read_bytes())["@graph"]
        expected = {entity["@id"]: entity for entity in graph}[quote(MANIFEST_PATH)]["sha256"]
        problem = compare_checksum(directory / MANIFEST_PATH, expected)
        return {MANIFEST_PATH: problem} if problem else {}
    return {CRATE_NAME: "is missing or damaged"}


def _describe_other_versions(stored: Environment) -> list[str]:
    before, now = (
        {"degbench": item.version, "commit": item.commit, "Python": item.python, **item.libraries}
        for item in (stored, Environment.from_process())
    )
    changes = [
        f"{key} {before[key]} (here {now.get(key)})"
        for key in before
        if before[key] != now.get(key)
    ]
    return [f"The archive was made with other versions: {format_list(changes)}."] * bool(changes)


def _verify_archive(path: Path, root: Path, run_plugins: bool, tolerance: float) -> Verification:
    from degbench.provenance.rerun import compare_results, list_comparable_tables, rerun_archive

    (unpacked := root / "archive").mkdir()
    unpack_zip(path, unpacked)
    if len(entries := list(unpacked.iterdir())) == 1 and entries[0].is_dir():
        unpacked = entries[0]  # it was zipped again, with its directory
    manifest = Manifest.load(unpacked)
    if missing := {CONFIG_NAME, LOCK_NAME} - manifest.inputs.keys():
        raise InputError(
            f"{path.name} has no {min(missing)} in its manifest; use `degbench archive`."
        )
    for name in manifest.inputs | manifest.outputs:
        check_member_name(name)
    checked = _verify_directory(unpacked, manifest)
    if differences := checked.differences | _compare_crate(unpacked):
        return Verification(differences, checked.notes)
    settings = WorkflowSettings.parse(read_config(unpacked / CONFIG_NAME))
    settings.map_paths(check_member_name)
    if settings.plugins and not run_plugins:
        raise InputError(
            f"The checksums match, but the rerun needs the archive's plug-ins, which can run any "
            f"code: {format_list(settings.plugins)}. If you trust them, give --run-plugins."
        )
    rerun_archive(unpacked, settings, root / "rerun")
    note = (
        f"Ran the archive offline, and compared {len(list_comparable_tables(manifest)):,} tables "
        f"within a relative tolerance of {tolerance:g}."
    )
    notes = [*checked.notes, note, *_describe_other_versions(manifest.environment)]
    return Verification(compare_results(unpacked, root / "rerun", tolerance), notes)


def verify_run(
    path: str | PathLike[str], *, run_plugins: bool = False, tolerance: float = DEFAULT_TOLERANCE
) -> Verification:
    """Compare a run's directory, or its archive, with its manifest.

    An archive is also run again, offline, and its tables must agree within the relative
    `tolerance`. One with plug-ins raises `InputError` unless `run_plugins` is set.
    """
    if not 0 <= tolerance < 1:
        raise InputError(f"`tolerance` must be at least 0 and below 1; got {tolerance}")
    if not (path := Path(path).expanduser()).exists():
        raise InputError(f"There is no directory or archive {path}.")
    if path.is_dir():
        return _verify_directory(path, Manifest.load(path))
    with TemporaryDirectory(prefix="degbench-verify-") as root:
        return _verify_archive(path, Path(root).resolve(), run_plugins, tolerance)
