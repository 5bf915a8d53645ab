"""Local tables or GEO files as a source. It downloads nothing without `use_raw_data`."""

from pathlib import Path

from degbench.common.errors import InputError, format_list
from degbench.settings.contrast import SourceSettings
from degbench.sources.cel.files import CelFile
from degbench.sources.counts import source as count_files
from degbench.sources.counts.detection import is_count_path
from degbench.sources.counts.sample_file import is_sample_file
from degbench.sources.counts.tables import drop_other_columns
from degbench.sources.dataset import Dataset, update_dataset
from degbench.sources.files import SourceFile, resolve_path
from degbench.sources.formats import Format, detect_format
from degbench.sources.geo import family, gds, raw, series_matrix
from degbench.sources.geo.metadata import select_platform
from degbench.sources.tables.gct import read_gct
from degbench.sources.tables.layout import open_table
from degbench.sources.tables.matrix import read_matrix
from degbench.sources.tables.sheets import TextTable

# Each module defines `validate_file`, `list_platforms` and `read_dataset`.
GEO_READERS = {Format.SERIES_MATRIX: series_matrix, Format.SOFT: family, Format.DATASET: gds}


def _select_geo_file(paths: list[Path], requested_platform: str | None) -> tuple[Path, str]:
    names = format_list(path.name for path in paths)
    candidates = []
    for path in paths:
        if not (reader := GEO_READERS.get(detect_format(path))):
            raise InputError(
                f"source lists {names}, but {path.name} is not a GEO file. Give one matrix; "
                "a sample sheet belongs under 'samples'."
            )
        platforms = dict.fromkeys(reader.list_platforms(path))
        if not platforms and len(paths) == 1:
            return path, ""  # the reader reports what the file contains instead
        if not platforms:
            raise InputError(
                f"source lists {path.name}, which holds no samples. "
                "A platform file belongs under 'annotation'."
            )
        candidates += [(path, platform) for platform in platforms]
    selected = select_platform((platform for _, platform in candidates), requested_platform, names)
    matches = [path for path, platform in candidates if platform == selected]
    if len(matches) > 1:
        raise InputError(f"source lists several files for platform {selected}: {names}. Give one.")
    return matches[0], selected


fetch_files = count_files.fetch_files


def fetch_cel_files(settings: SourceSettings, metadata: Dataset) -> dict[str, CelFile]:
    return raw.fetch_series_files(metadata)


def read_dataset(settings: SourceSettings, sheet: TextTable | None, metadata_only: bool) -> Dataset:
    paths = [resolve_path(name) for name in settings.source]
    if settings.supplementary_file:
        raise InputError(
            "`supplementary_file` chooses among the files of an accession, a directory or an "
            f"archive, and {paths[0].name} is none of those."
        )
    is_geo = len(paths) > 1 or detect_format(paths[0]) in GEO_READERS
    path, platform = _select_geo_file(paths, settings.platform) if is_geo else (paths[0], "")
    reader = GEO_READERS.get(detect_format(path))
    file = (
        None
        if reader and metadata_only and not settings.use_raw_data
        else SourceFile.from_path(path)
    )
    if file:
        file.verify_checksum(settings.sha256)
    if reader:
        return update_dataset(reader.read_dataset(path, platform, metadata_only), file=file)
    if detect_format(path) is Format.GCT:
        return update_dataset(read_gct(path), file=file)
    if is_count_path(path) and is_sample_file(path):
        return count_files.read_dataset(settings, sheet, metadata_only)
    with open_table(path) as table:  # only the values distinguish samples from annotation
        dataset = update_dataset(read_matrix(table, sheet, settings.exclude), file=file)
    return dataset if sheet else drop_other_columns(dataset, settings.exclude)
