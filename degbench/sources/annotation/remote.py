"""Download the annotation of a GEO platform. Without it, the analysis continues."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from degbench.common.errors import DownloadError, InputError
from degbench.common.notes import Note
from degbench.sources.annotation import gene_info
from degbench.sources.annotation.columns import ENSEMBL_GENE
from degbench.sources.annotation.symbols import (
    PlatformTable,
    align_annotation,
    has_values,
    read_geo_annotation,
)
from degbench.sources.dataset import SYMBOL_TOPIC, Dataset, replace_symbols, update_dataset
from degbench.sources.download import cache
from degbench.sources.download.lock import ABSENT, get_active_lock
from degbench.sources.download.transfer import OPTIONAL_POLICY
from degbench.sources.files import SourceFile
from degbench.sources.formats import Format, detect_format
from degbench.sources.geo.soft import read_records
from degbench.sources.geo.urls import get_record_url


def _validate_annotation(path: Path) -> None:
    records = list(read_records(path)) if detect_format(path) is Format.SOFT else []
    # Sequencing platforms have no table, and declare a row count of 0.
    if not any(r.header or r.attributes.get("data_row_count") == ["0"] for r in records):
        raise InputError(f"{path.name} holds no GEO platform table.")


def _get_urls(platform: str, is_family: bool) -> dict[str, str]:
    """URLs by cache entry name, in order of preference."""
    if not re.fullmatch(r"GPL\d+", platform):
        return {}
    urls = {f"{platform}.annot.gz": f"{get_record_url(platform)}/annot/{platform}.annot.gz"}
    if not is_family:  # a family file already contains the submitter's table
        query = f"query/acc.cgi?targ=self&acc={platform}&form=text&view=full"
        urls[f"{platform}.txt"] = f"https://www.ncbi.nlm.nih.gov/geo/{query}"
    # A locked fallback stays in use when the preferred file becomes reachable.
    locked = get_active_lock().read_checksums()
    if any(locked.get(name, ABSENT) != ABSENT for name in list(urls)[1:]):
        return {name: url for name, url in urls.items() if name in locked}
    return urls


@dataclass
class RemoteAnnotation:
    platform: str
    table: PlatformTable | None = None
    file: SourceFile | None = None
    gene_info_entry: cache.CacheEntry | None = None
    states: dict[str, str | None] = field(default_factory=dict)
    """The cache entries that were consulted, as `fetch_source` returns them."""
    errors: list[str] = field(default_factory=list)

    @classmethod
    def from_platform(cls, platform: str, family_path: Path | None) -> Self:
        """Try each source until one has symbols; then map gene ids, if that is all there is."""
        remote = cls(platform)
        for name, url in _get_urls(platform, bool(family_path)).items():
            remote._fetch_table(name, url)
            if remote.table and has_values(remote.table.annotation, "symbol"):
                return remote
        if family_path and (table := read_geo_annotation(family_path, platform)):
            remote.table, remote.file = table, None
        if remote.table and not has_values(remote.table.annotation, "symbol"):
            remote._fetch_gene_info(remote.table)
        return remote

    def _fetch_table(self, name: str, url: str) -> None:
        self.states[name] = None
        try:
            entry = cache.fetch_optional_file(name, url, _validate_annotation, OPTIONAL_POLICY)
            self.states[name] = entry[1].sha256 if entry else ABSENT
            if entry:
                self.table, self.file = read_geo_annotation(entry[0], self.platform), entry[1]
        except (DownloadError, InputError) as error:
            self.errors.append(str(error))

    def _fetch_gene_info(self, table: PlatformTable) -> None:
        organisms = [name for name, latin in gene_info.SPECIES.items() if table.species == (latin,)]
        has_ensembl_ids = table.annotation.index.str.match(ENSEMBL_GENE).any()
        if organisms and (has_ensembl_ids or has_values(table.annotation, "gene_id")):
            name = gene_info.get_entry_name(organisms[0])
            self.states[name] = None
            try:
                self.gene_info_entry = gene_info.fetch_gene_info(organisms[0], OPTIONAL_POLICY)
                self.states[name] = self.gene_info_entry[1].sha256
            except DownloadError as error:
                self.errors.append(str(error))

    def attach_symbols(self, dataset: Dataset) -> Dataset:
        outcome = "Taken from the record itself"
        if not has_values(dataset.probes, "symbol"):
            outcome = "Left blank"
        if self.table and self.file:
            probes = align_annotation(dataset.probes.index, self.table.annotation)
            if has_values(probes, "symbol"):
                note = Note(SYMBOL_TOPIC, f"Taken from GEO's {self.file.name}.")
                return replace_symbols(dataset, probes, note, self.file)
            probes["symbol"] = dataset.probes["symbol"].array
            dataset = update_dataset(dataset, file=self.file, probes=probes)
        if self.gene_info_entry:
            try:
                return gene_info.map_gene_ids(dataset, *self.gene_info_entry)
            except InputError as error:
                self.errors.append(str(error))
        if self.errors:
            text = f"{outcome}, as the annotation of {self.platform} failed: {self.errors[0]}"
            return update_dataset(dataset, [Note(SYMBOL_TOPIC, text, warning=True)])
        text = f"{outcome}, as GEO has no annotation with symbols for {self.platform}."
        if record_names := " and ".join(f"{name}.json" for name in self.states):
            text += (
                " Give 'annotation', or look again with `degbench downloads --accept` (without a "
                f"lock file, by deleting {record_names} from the cache)."
            )
        return update_dataset(dataset, [Note(SYMBOL_TOPIC, text)])
