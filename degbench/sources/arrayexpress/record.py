"""Read a record's IDF and SDRFs, and select the arrays of one design."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from degbench.common.errors import InputError, format_list
from degbench.common.notes import Note
from degbench.settings.contrast import SourceSettings
from degbench.sources.arrayexpress.designs import get_geo_platform
from degbench.sources.arrayexpress.downloads import Downloader, list_base_urls
from degbench.sources.arrayexpress.fields import DESIGN_FIELD, EXTRACT_FIELD, build_fields
from degbench.sources.arrayexpress.idf import Investigation
from degbench.sources.arrayexpress.sdrf import LABEL, Assay, DataFile, merge_rows, read_sdrf
from degbench.sources.authors import check_author
from degbench.sources.dataset import Dataset, build_metadata, update_dataset
from degbench.sources.download.mirrors import apply_mirror, remove_credentials
from degbench.sources.download.transfer import NotFoundError
from degbench.sources.fields import format_counts, list_matching_fields
from degbench.sources.geo.metadata import select_platform
from degbench.sources.ids import create_index, match_sample_ids
from degbench.sources.tables.sheets import TextTable
from degbench.sources.value_type.counts import COUNT_ADVICE

TOPIC = "ArrayExpress"


def _fetch_investigation(downloader: Downloader) -> Investigation:
    accession = downloader.accession
    try:
        download = downloader.fetch_text(DataFile(f"{accession}.idf.txt"), Investigation.from_path)
    except NotFoundError:
        url = remove_credentials(apply_mirror(list_base_urls(accession)[0]))
        raise NotFoundError(
            f"No such accession: {accession}.idf.txt was not found at {url}/. Check the "
            "spelling; a private record, or one without files, is also not found."
        ) from None
    return Investigation.from_path(download.path)


def _list_designs(assays: list[Assay], sheet: TextTable | None) -> list[str]:
    """Each assay's design. Some SDRFs state a wrong one, which a sample sheet can correct."""
    designs = [assay.design for assay in assays]
    if sheet and (columns := list_matching_fields(sheet.cells, DESIGN_FIELD)):
        names = create_index(assay.name for assay in assays)
        cells = sheet.index_by_sample(names)[columns[0]]
        for index, row in enumerate(match_sample_ids(names, cells.index)):
            if row >= 0 and cells.iloc[row]:
                designs[index] = cells.iloc[row].upper()
    return designs


@dataclass(frozen=True)
class Record:
    downloader: Downloader
    investigation: Investigation
    all_assays: list[Assay]
    design: str
    assays: list[Assay]
    """Those of `design`."""

    @classmethod
    def fetch(cls, settings: SourceSettings) -> Self:
        """`assays` are the arrays of every design or, without any, the sequencing assays."""
        downloader = Downloader(accession := settings.source[0].upper())
        investigation = _fetch_investigation(downloader)
        # A wrong record is refused before its design is asked for, or its data are downloaded.
        check_author(investigation.build_description(accession), settings.expected_author)
        names = investigation.get_values("SDRF File")
        paths = (downloader.fetch_text(DataFile(name), read_sdrf).path for name in names)
        all_assays = merge_rows(row for path in paths for row in read_sdrf(path))
        arrays = [assay for assay in all_assays if not assay.is_sequencing] or all_assays
        return cls(downloader, investigation, all_assays, "", arrays)

    def select_design(self, platform: str | None, sheet: TextTable | None) -> Self:
        designs = _list_designs(self.assays, sheet)
        aliases = {get_geo_platform(design): design for design in designs}
        requested = platform and aliases.get(platform.upper(), platform)
        design = select_platform(sorted(filter(None, designs)), requested, self.accession)
        assays = [assay for assay, name in zip(self.assays, designs, strict=True) if name == design]
        return replace(self, design=design, assays=assays)

    def select_samples(self, metadata: Dataset) -> Self:
        design = metadata.description.platform
        # The arrays of two designs may share a name.
        by_name = {a.name: a for a in sorted(self.assays, key=lambda a: a.design == design)}
        return replace(self, design=design, assays=[by_name[n] for n in metadata.samples.index])

    @property
    def accession(self) -> str:
        return self.downloader.accession

    @property
    def geo_series(self) -> str:
        """The series that this record is a copy of, or blank."""
        return self.accession.replace("E-GEOD-", "GSE") if "E-GEOD-" in self.accession else ""

    @property
    def dyes(self) -> list[str]:
        """The labels, if the arrays have two channels. An SDRF may list one channel only."""
        labels = [{re.sub(r"\W", "", v).title() for v in a.get_values(LABEL)} for a in self.assays]
        dyes = set().union(*labels)
        return sorted(dyes) if max(map(len, labels)) > 1 or dyes >= {"Cy3", "Cy5"} else []

    def check_supported(self) -> None:
        if self.assays[0].is_sequencing:
            raise InputError(
                f"{self.accession} is a sequencing study, and only the arrays of ArrayExpress are "
                f"read. {COUNT_ADVICE}"
            )
        if self.dyes:
            alternative = f"Use {self.geo_series}, or give" if self.geo_series else "Give"
            raise InputError(
                f"{self.accession} has two-colour arrays ({format_list(self.dyes)}), which are not "
                "read from ArrayExpress: an SDRF does not state the direction of their ratios. "
                f"{alternative} the log ratios as a matrix with a sample sheet."
            )

    def _iterate_notes(self, fields: pd.DataFrame) -> Iterator[Note]:
        if series := self.geo_series:
            text = f"{self.accession} is a copy of GEO's {series}, which may be more recent."
            yield Note(TOPIC, f"{text} `source: {series}` reads the original.")
        if self.assays[0].is_sequencing or self.dyes:
            return
        if count := sum(assay.is_sequencing for assay in self.all_assays):
            yield Note(TOPIC, f"The record's {count:,} sequencing assays are left out.")
        if self.design and (
            names := [a.name for a in self.all_assays if not (a.design or a.is_sequencing)]
        ):
            yield Note(TOPIC, f"The SDRF states no array design for {format_list(names)}.", True)
        advice = {
            EXTRACT_FIELD: f"To average them, set `technical_replicates: {EXTRACT_FIELD}`.",
            "source": "If that is one individual, see `adjust_for`.",
        }
        for name in filter(fields.__contains__, advice):
            cells = fields[name]
            if len(shared := cells[cells.duplicated(keep=False) & (cells != "")]):
                text = f"Several arrays share their '{name}': {format_counts(shared, 4)}."
                yield Note(TOPIC, f"{text} {advice[name]}", warning=name == EXTRACT_FIELD)
                break

    def build_metadata(self) -> Dataset:
        fields = build_fields(self.assays)
        organisms = (
            value for key in list_matching_fields(fields, "organism") for value in fields[key]
        )
        description = replace(
            self.investigation.build_description(self.accession),
            platform=self.design,
            channels=2 if self.dyes else 1,
            files=tuple(origin for _, origin in self.downloader.entries.values()),
            is_sequencing=self.assays[0].is_sequencing,
            species=tuple(filter(None, dict.fromkeys(organisms))),
        )
        fields[DESIGN_FIELD] = self.design
        metadata = build_metadata(self.accession, fields, description)
        return update_dataset(metadata, self._iterate_notes(fields))
