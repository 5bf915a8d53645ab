"""Download the CEL files that an SDRF lists."""

import re
from collections import Counter
from dataclasses import dataclass

from degbench.common.errors import InputError, format_list
from degbench.sources.arrayexpress.record import Record
from degbench.sources.arrayexpress.sdrf import RAW_FILE, Assay, DataFile
from degbench.sources.cel.detection import CEL_SUFFIX
from degbench.sources.cel.files import CelFile, validate_cel_download
from degbench.sources.download.transfer import NotFoundError


@dataclass(frozen=True)
class _ListedCelFile(CelFile):
    """Messages and tables use the SDRF's name for it, not the cache's."""

    listed_name: str = ""

    @property
    def name(self) -> str:
        return self.listed_name


def list_cel_entries(assay: Assay) -> list[DataFile]:
    return [f for f in assay.list_files(RAW_FILE) if re.search(CEL_SUFFIX, f.name)]


def _select_files(record: Record) -> dict[str, DataFile]:
    files = {assay.name: list_cel_entries(assay) for assay in record.assays}
    if not any(files.values()):
        others = dict.fromkeys(f.name for a in record.assays for f in a.list_files(RAW_FILE))
        raise InputError(
            f"{record.accession} lists no CEL files; its raw data are "
            f"{format_list(others, 3) or 'absent'}. `use_raw_data` reads Affymetrix arrays only."
        )
    counts = Counter(file.name for entries in files.values() for file in entries)
    problems = {
        "no CEL file": [name for name, entries in files.items() if not entries],
        "several CEL files": [name for name, entries in files.items() if len(entries) > 1],
        "the same CEL file": [n for n, fs in files.items() if any(counts[f.name] > 1 for f in fs)],
    }
    for problem, names in problems.items():
        if names:
            raise InputError(
                f"{record.accession} lists {problem} for {format_list(names)}. "
                "Leave arrays out with `exclude`."
            )
    return {name: file for name, (file,) in files.items()}


def fetch_raw_files(record: Record) -> dict[str, CelFile]:
    """The CEL file of each of `record.assays`."""
    record.check_supported()
    files: dict[str, CelFile] = {}
    for name, file in _select_files(record).items():
        try:
            path, origin, member = record.downloader.fetch_file(file, validate_cel_download)
        except NotFoundError as error:  # a defect of the record, so `inspect` still shows fields
            raise InputError(f"{error} To go on without it, add {name} to `exclude`.") from None
        member_name = member.at if member else path.name
        files[name] = _ListedCelFile(path, member_name, origin, listed_name=file.name)
    return files
