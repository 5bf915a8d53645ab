"""GEO accessions as a source: the names and URLs of a record's files."""

import fnmatch
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from degbench.common.errors import InputError
from degbench.settings.contrast import SourceSettings
from degbench.sources.annotation.remote import RemoteAnnotation
from degbench.sources.cel.files import CelFile
from degbench.sources.dataset import Dataset, update_dataset
from degbench.sources.download import cache
from degbench.sources.download.lock import get_active_lock
from degbench.sources.download.mirrors import apply_mirror
from degbench.sources.download.transfer import ForbiddenError, NotFoundError, download_file
from degbench.sources.files import SourceFile
from degbench.sources.formats import Format, detect_format
from degbench.sources.geo import sequencing
from degbench.sources.geo.attributes import get_distinct
from degbench.sources.geo.metadata import Series, select_platform
from degbench.sources.geo.raw import fetch_series_files
from degbench.sources.geo.series_matrix import TABLE_BEGIN, read_header
from degbench.sources.geo.urls import get_record_url
from degbench.sources.local import GEO_READERS
from degbench.sources.tables.sheets import TextTable


def _validate_values(expected: Format, path: Path, header_only: bool = False) -> None:
    if (actual := detect_format(path)) is not expected:
        raise InputError(f"{path.name} is {actual.value}, not {expected.value}.")
    (read_header if header_only else GEO_READERS[expected].validate_file)(path)


def _validate_listing(accession: str, path: Path) -> None:
    if accession.encode() not in path.read_bytes():
        raise InputError("the server sent a web page, such as a CAPTCHA, in place of a listing.")


def _list_remote_platforms(accession: str) -> list[str]:
    """The platforms with a separate series matrix; empty if there is no such directory."""
    with suppress(NotFoundError), cache.lock_entry(f"{accession}.html") as page:
        validate = partial(_validate_listing, accession)
        download_file(f"{get_record_url(accession)}/matrix/", page, validate, None)
        text = page.read_text("utf-8", errors="replace")
        page.unlink()
        return sorted(set(re.findall(rf"{accession}-(GPL\d+)_series_matrix\.txt\.gz", text)))
    return []


def _iterate_candidates(accession: str, platform: str | None) -> Iterator[tuple[str, Format]]:
    """The files that may hold the values. Locked ones come first, then cached ones."""
    if accession.startswith("GDS"):
        yield f"{accession}.soft.gz", Format.DATASET
        return
    matrix_name, family_name = f"{accession}_series_matrix.txt.gz", f"{accession}_family.soft.gz"
    format_name = f"{accession}-{{}}_series_matrix.txt.gz".format
    cached_names = sorted(path.name for path in cache.get_cache_directory().glob(f"{accession}*"))
    patterns = format_name(platform or "GPL*"), matrix_name, family_name
    for names, pattern in product((get_active_lock().read_entries(), cached_names), patterns):
        for name in fnmatch.filter(names, pattern):
            yield name, Format.SOFT if pattern == family_name else Format.SERIES_MATRIX
    if platform:
        yield format_name(platform), Format.SERIES_MATRIX
    yield matrix_name, Format.SERIES_MATRIX
    try:
        platforms = _list_remote_platforms(accession)
    except ForbiddenError:  # a mirror may serve files, but no listings
        yield family_name, Format.SOFT
        raise
    if platforms:
        location = f"GEO's directory for {accession}" if platform else accession
        yield format_name(select_platform(platforms, platform, location)), Format.SERIES_MATRIX
    yield family_name, Format.SOFT


def _read_sequencing_series(path: Path, file_format: Format, platform: str | None) -> Series | None:
    if file_format is Format.DATASET:
        return None
    return GEO_READERS[file_format].read_sequencing_series(path, platform)


def _fetch_record(
    name: str, url: str, file_format: Format, platform: str | None, pin: str | None
) -> cache.CacheEntry:
    """`pin` is for the file of values, which the record of a sequencing series is not."""
    is_sequencing = False

    def validate_record(path: Path) -> None:
        nonlocal is_sequencing
        _validate_values(file_format, path)
        is_sequencing = bool(pin and _read_sequencing_series(path, file_format, platform))

    cached = cache.find_entry(name, None) if pin else None
    if not (cached and _read_sequencing_series(cached[0], file_format, platform)):
        try:
            return cache.fetch_file(name, url, validate_record, pin=pin)
        except InputError:
            if not is_sequencing:
                raise
    return cache.fetch_file(name, url, validate_record)


def _fetch_values(
    settings: SourceSettings, header_directory: Path | None = None
) -> tuple[Path, SourceFile, Format, str]:
    """The path, provenance, format and platform of the file of values.

    With `header_directory`, only the header of an uncached series matrix is downloaded, into it.
    """
    accession = settings.source[0].upper()
    platform = settings.platform.upper() if settings.platform else None
    if platform and not re.fullmatch(r"GPL\d+", platform):
        raise InputError(f"platform '{settings.platform}' is not a GPL accession such as GPL96.")
    for name, file_format in _iterate_candidates(accession, platform):
        is_matrix = file_format is Format.SERIES_MATRIX
        url = f"{get_record_url(accession)}/{'matrix' if is_matrix else 'soft'}/{name}"
        validate = partial(_validate_values, file_format)
        try:
            if header_directory and is_matrix and not (cache.get_cache_directory() / name).exists():
                path, file = header_directory / name, SourceFile(name, sha256="")
                download_file(url, path, partial(validate, header_only=True), None, TABLE_BEGIN)
            else:
                pin = None if header_directory or settings.use_raw_data else settings.sha256
                path, file = _fetch_record(name, url, file_format, platform, pin)
        except NotFoundError:
            continue
        if "-" in name and not platform:  # one platform's matrix does not represent the series
            declared = get_distinct([read_header(path).attributes], "platform_id")
            select_platform(declared, None, accession)
        available = GEO_READERS[file_format].list_platforms(path)
        return path, file, file_format, select_platform(available, platform, accession)
    raise NotFoundError(
        f"No such accession: {accession} was not found at "
        f"{apply_mirror(get_record_url(accession))}/. Check its spelling; a private or just "
        "released record is also not found."
    )


def _fetch_annotation(path: Path, file_format: Format, platform: str) -> RemoteAnnotation:
    return RemoteAnnotation.from_platform(platform, path if file_format is Format.SOFT else None)


def fetch_files(settings: SourceSettings) -> dict[str, str | None]:
    path, file, file_format, platform = _fetch_values(settings)
    if series := _read_sequencing_series(path, file_format, platform):
        return {file.name: file.sha256} | sequencing.fetch_files(settings, series)
    states = {} if settings.annotation else _fetch_annotation(path, file_format, platform).states
    return {file.name: file.sha256} | states


def fetch_cel_files(settings: SourceSettings, metadata: Dataset) -> dict[str, CelFile]:
    return fetch_series_files(metadata, settings.sha256)


def read_dataset(settings: SourceSettings, sheet: TextTable | None, metadata_only: bool) -> Dataset:
    if metadata_only and not settings.use_raw_data:  # RMA needs its samples cached and locked
        with TemporaryDirectory() as directory:
            path, _, file_format, platform = _fetch_values(settings, Path(directory))
            metadata = GEO_READERS[file_format].read_dataset(path, platform, metadata_only)
            is_sequencing = metadata.description.is_sequencing
            series = _read_sequencing_series(path, file_format, platform) if is_sequencing else None
            return sequencing.read_metadata(settings, series) if series else metadata
    path, file, file_format, platform = _fetch_values(settings)
    if not metadata_only and (series := _read_sequencing_series(path, file_format, platform)):
        return sequencing.read_dataset(settings, series, file, sheet)
    if settings.supplementary_file:
        raise InputError(
            f"`supplementary_file` applies to sequencing series, and {file.name} describes arrays."
        )
    dataset = GEO_READERS[file_format].read_dataset(path, platform, metadata_only)
    dataset = update_dataset(dataset, file=file)
    if settings.annotation or metadata_only:
        return dataset
    return _fetch_annotation(path, file_format, platform).attach_symbols(dataset)
