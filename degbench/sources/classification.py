"""Decide what kind of source a setting names. Planning a run imports this, so it avoids NumPy."""

from contextlib import suppress
from pathlib import Path

from degbench.common.errors import InputError
from degbench.settings.accessions import RAW_LATIN_SQUARE, get_source_kind
from degbench.settings.contrast import SourceSettings
from degbench.sources.archives import READ_ERRORS, get_archive_kind, iterate_archive
from degbench.sources.cel.detection import get_container_kind, is_cel_file, list_cel_paths
from degbench.sources.counts.detection import is_count_file, is_count_path, list_count_paths


def _holds_count_files(path: Path) -> bool:
    """Whether `path` is a directory, tar or zip file with several tables and no CEL file."""
    if path.is_dir():
        return not list_cel_paths(path) and len(list_count_paths(path)) > 1
    table_count = 0
    with suppress(*READ_ERRORS, RuntimeError, InputError):  # the reader names the damage
        for name, stream in iterate_archive(path) if get_archive_kind(path) else ():
            if is_cel_file(name, stream):
                return False
            table_count += is_count_file(name, stream)
    return table_count > 1


def _classify_local_files(paths: list[Path]) -> str:
    others = [path for path in paths if not _holds_count_files(path)]
    if any(map(get_container_kind, others)):
        return "cel"
    is_count_list = len(paths) > 1 and all(map(is_count_path, paths))
    return "count_files" if is_count_list or len(others) < len(paths) else "local"


def classify_source(settings: SourceSettings) -> tuple[str, bool]:
    """The source's kind, and whether its values come from RMA. It scans local archives."""
    if (kind := get_source_kind(settings.source[0])) == "local":
        kind = _classify_local_files([Path(name).expanduser() for name in settings.source])
    is_latin_square = settings.source[0].casefold() == RAW_LATIN_SQUARE.casefold()
    return kind, kind == "cel" or is_latin_square or settings.use_raw_data
