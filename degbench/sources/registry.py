"""Select the module that implements a source."""

from typing import Protocol

from degbench.common.errors import InputError, format_list
from degbench.settings.accessions import is_accession
from degbench.settings.contrast import SourceSettings
from degbench.sources import local
from degbench.sources.cel.files import CelFile
from degbench.sources.classification import classify_source
from degbench.sources.counts import source as count_files
from degbench.sources.dataset import Dataset
from degbench.sources.tables.sheets import TextTable


class Source(Protocol):
    def fetch_files(self, settings: SourceSettings) -> dict[str, str | None]:
        """Cache what `read_dataset` needs, and return the state of each cache entry."""

    def read_dataset(
        self, settings: SourceSettings, sheet: TextTable | None, metadata_only: bool
    ) -> Dataset:
        """`sheet` may select samples; the caller joins it. `metadata_only` may skip the values."""

    def fetch_cel_files(self, settings: SourceSettings, metadata: Dataset) -> dict[str, CelFile]:
        """The file of each sample of `metadata`, which has lost its excluded samples."""


def _import_source(kind: str) -> Source:
    if kind in ("local", "count_files"):
        return local if kind == "local" else count_files
    if kind == "cel":
        from degbench.sources.cel import source as cel

        return cel
    if kind == "arrayexpress":
        from degbench.sources.arrayexpress import source as arrayexpress

        return arrayexpress
    from degbench.sources import latin_square
    from degbench.sources.geo import source as geo

    return geo if kind == "geo" else latin_square


def get_source(settings: SourceSettings) -> tuple[Source, bool]:
    """The source's module, and whether its values come from RMA."""
    if len(settings.source) > 1 and any(map(is_accession, settings.source)):
        raise InputError(
            f"source lists {format_list(settings.source)}. Give one accession, or local files only "
            "(one per platform); each accession needs a separate data set."
        )
    kind, is_raw = classify_source(settings)
    return _import_source(kind), is_raw
