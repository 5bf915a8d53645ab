"""ArrayExpress accessions as a source."""

from degbench.common.errors import InputError
from degbench.settings.contrast import SourceSettings
from degbench.sources.annotation.remote import RemoteAnnotation
from degbench.sources.arrayexpress.adf import DesignAnnotation
from degbench.sources.arrayexpress.designs import get_geo_platform
from degbench.sources.arrayexpress.processed import fetch_processed_files, read_processed_data
from degbench.sources.arrayexpress.raw import fetch_raw_files
from degbench.sources.arrayexpress.record import Record
from degbench.sources.cel.files import CelFile
from degbench.sources.dataset import Dataset
from degbench.sources.files import resolve_path
from degbench.sources.tables.sheets import TextTable


def _fetch_record(settings: SourceSettings) -> Record:
    sheet = TextTable.from_path(resolve_path(settings.samples)) if settings.samples else None
    return Record.fetch(settings).select_design(settings.platform, sheet)


def _fetch_annotation(design: str) -> RemoteAnnotation | DesignAnnotation:
    """GEO is preferred, as the ADFs of Affymetrix's chips have no symbols."""
    if platform := get_geo_platform(design):
        return RemoteAnnotation.from_platform(platform, None)
    return DesignAnnotation.from_design(design)


def fetch_files(settings: SourceSettings) -> dict[str, str | None]:
    record = _fetch_record(settings)
    list(fetch_processed_files(record, settings))
    states = {} if settings.annotation else _fetch_annotation(record.design).states
    return {name: file.sha256 for name, (_, file) in record.downloader.entries.items()} | states


def read_dataset(settings: SourceSettings, sheet: TextTable | None, metadata_only: bool) -> Dataset:
    record = Record.fetch(settings).select_design(settings.platform, sheet)
    if metadata_only:
        return record.build_metadata()
    dataset = read_processed_data(record, settings)
    if settings.annotation:
        return dataset
    return _fetch_annotation(record.design).attach_symbols(dataset)


def fetch_cel_files(settings: SourceSettings, metadata: Dataset) -> dict[str, CelFile]:
    if keys := [k for k in ("sha256", "supplementary_file", "quantity") if getattr(settings, k)]:
        raise InputError(f"`{keys[0]}` applies to processed data. Remove it, or `use_raw_data`.")
    return fetch_raw_files(Record.fetch(settings).select_samples(metadata))
