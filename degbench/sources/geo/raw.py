"""Download the CEL files of GEO samples."""

import re
from collections.abc import Iterator

from degbench.common.errors import InputError, format_list
from degbench.sources.cel.detection import CEL_SUFFIX
from degbench.sources.cel.files import CelFile, list_cel_files, validate_cel_download
from degbench.sources.cel.matching import assign_files
from degbench.sources.dataset import Dataset
from degbench.sources.download import cache
from degbench.sources.geo.urls import locate_supplementary_file


def list_cel_names(metadata: Dataset) -> dict[str, list[str]]:
    """The CEL files that GEO lists for each sample that has any."""
    names = {
        sample: [name for name in files if re.search(CEL_SUFFIX, name)]
        for sample, files in metadata.supplementary_files.items()
        if sample in metadata.samples.index
    }
    return {sample: files for sample, files in names.items() if files}


def _fetch_archive(accession: str, name: str, pin: str | None = None) -> list[CelFile]:
    entry_name, url = locate_supplementary_file(accession, name)
    if pin:
        return list_cel_files(*cache.fetch_file(entry_name, url, validate_cel_download, pin=pin))
    entry = cache.fetch_optional_file(entry_name, url, validate_cel_download)
    return list_cel_files(*entry) if entry else []


def _fetch_sample_files(metadata: Dataset) -> Iterator[CelFile]:
    for sample, names in list_cel_names(metadata).items():
        for name in names if re.fullmatch(r"GSM\d+", sample) else ():
            yield from _fetch_archive(sample, name)


def fetch_series_files(metadata: Dataset, pin: str | None = None) -> dict[str, CelFile]:
    """Use the series' archive, whose checksum is `pin`, or else each sample's own files."""
    accession = metadata.description.series or metadata.description.accession
    if not re.fullmatch(r"GSE\d+", accession):
        raise InputError(
            "`use_raw_data` needs a GEO series or CEL files in `source`, and this is neither."
        )
    listed = metadata.supplementary_files
    others = [name for sample in metadata.samples.index for name in listed.get(sample, ())]
    if others and not list_cel_names(metadata):  # before the download
        raise InputError(
            f"`use_raw_data` reads Affymetrix CEL files, but the samples of {accession} have only "
            f"{format_list(others, 3)}. Remove it, to use the deposited values."
        )
    name = f"{accession}_RAW.tar"
    if not (files := _fetch_archive(accession, name, pin) or list(_fetch_sample_files(metadata))):
        raise InputError(
            f"GEO has no CEL files for {accession}, in {name} or under its samples. "
            "Remove `use_raw_data`, to use the deposited values."
        )
    return assign_files(metadata, files, accession)
