"""Choose and download the files that hold a sequencing series' values."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Self

from degbench.common.errors import InputError, format_list
from degbench.settings.contrast import SourceSettings
from degbench.sources.counts.files import CountFile, list_count_files, select_sample_files
from degbench.sources.counts.names import (
    is_count_name,
    is_table_name,
    rank_file,
    select_best,
)
from degbench.sources.download import cache
from degbench.sources.download.lock import ABSENT
from degbench.sources.files import SourceFile, matches_pattern
from degbench.sources.formats import validate_download
from degbench.sources.geo.attributes import get_distinct
from degbench.sources.geo.metadata import Series, list_supplementary_files
from degbench.sources.geo.urls import get_counts_url, locate_supplementary_file

_NCBI_QUANTITIES = ("raw_counts", "norm_counts_TPM", "norm_counts_FPKM")
_RESULTS = re.compile(
    r"(?i)(?<![a-z])(degs?|dge_results|diff(erential\w*|exp\w*)?|vs|peaks?|annotation"
    r"|(deseq2?|edger|limma|de)[._-]?(results?|output)|cuffdiff)(?![a-z])"
)
_SPIKE_INS = re.compile(r"(?i)(?<![a-z])(ercc(?![a-z\d])|spike.?in)")
_BESIDE_SPIKE_INS = re.compile(r"(?i)(?<![a-z])(genes?|with\w*|and|plus|incl\w*|no)(?![a-z])")


class SeveralFilesError(InputError):
    """Several supplementary files may hold the values, and none was selected."""

    def __init__(self, message: str, names: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.names = list(names)
        """Values of `supplementary_file` to try, in order."""


def _validate_counts(path: Path) -> None:
    validate_download(path)
    list_count_files(path)


def rank_table(name: str) -> tuple[int, ...]:
    """Tables of results, or of spike-ins alone, sort last."""
    is_results = _RESULTS.search(name) and not is_count_name(name)
    is_spike_ins = _SPIKE_INS.search(name) and not _BESIDE_SPIKE_INS.search(name)
    return bool(is_results or is_spike_ins), *rank_file(name)


def _get_common_prefix(texts: Iterable[str]) -> str:
    columns = takewhile(lambda column: len(set(column)) == 1, zip(*texts, strict=False))
    return "".join(column[0] for column in columns)


def _build_pattern(names: list[str]) -> str:
    """A wildcard between what all `names` start and end with."""
    prefix = _get_common_prefix(names)
    return f"{prefix}*{_get_common_prefix(name[len(prefix) :][::-1] for name in names)[::-1]}"


@dataclass
class CountFiles:
    """What a series offers, and after `fetch`, either `tables` or `sample_files`."""

    accession: str
    ncbi_names: list[str]
    """Possible names, raw counts first. NCBI lacks them for some series."""
    table_names: list[str]
    listed_names: dict[str, tuple[str, ...]]
    """By sample id, its supplementary files of any kind."""
    series_names: tuple[str, ...]
    tables: list[Path] = field(default_factory=list)
    sample_files: list[CountFile] = field(default_factory=list)
    origins: list[SourceFile] = field(default_factory=list)
    states: dict[str, str | None] = field(default_factory=dict)
    """The cache entries that were consulted, as `fetch_source` returns them."""

    @classmethod
    def from_series(cls, accession: str, series: Series) -> Self:
        is_human = "Homo sapiens" in get_distinct(series.samples.values(), "organism_ch1")
        ncbi_names = [f"{accession}_{kind}_GRCh38.p13_NCBI.tsv.gz" for kind in _NCBI_QUANTITIES]
        names = list_supplementary_files(series.attributes)
        listed = {key: list_supplementary_files(sample) for key, sample in series.samples.items()}
        return cls(accession, ncbi_names * is_human, [*filter(is_table_name, names)], listed, names)

    @property
    def archive_name(self) -> str:
        return f"{self.accession}_RAW.tar"

    @property
    def is_from_ncbi(self) -> bool:
        return any(path.name in self.ncbi_names for path in self.tables)

    def _list_sample_tables(self, pattern: str) -> dict[str, list[str]]:
        tables = {
            sample: [
                name for name in names if is_table_name(name) and matches_pattern(name, pattern)
            ]
            for sample, names in self.listed_names.items()
        }
        return {sample: select_best(names, rank_file) for sample, names in tables.items() if names}

    def list_candidates(self) -> list[str]:
        """The submitter's. The archive is one unless the samples list only other kinds of file."""
        is_unlisted = self.archive_name in self.series_names and not any(self.listed_names.values())
        has_archive = is_unlisted or bool(self._list_sample_tables("*"))
        return self.table_names + [self.archive_name] * has_archive

    def _fetch_entry(self, name: str, url: str, pin: str | None) -> Path | None:
        entry = cache.fetch_optional_file(name, url, _validate_counts, pin=pin)
        self.states[name] = entry[1].sha256 if entry else ABSENT
        self.origins += [entry[1]] if entry else []
        return entry[0] if entry else None

    def _fetch_supplement(self, accession: str, name: str, pin: str | None = None) -> Path | None:
        return self._fetch_entry(*locate_supplementary_file(accession, name), pin)

    def _fetch_sample_files(self, pattern: str, pin: str | None) -> None:
        """The archive is one request, but it may also hold gigabytes of coverage tracks."""
        tables = self._list_sample_tables(pattern)
        has_only_tables = all(is_table_name(n) for ns in self.listed_names.values() for n in ns)
        if (has_only_tables or pin) and (
            archive := self._fetch_supplement(self.accession, self.archive_name, pin)
        ):
            self.sample_files = select_sample_files(
                list_count_files(archive, by_name=True), pattern
            )
        elif not pin:
            for sample, names in tables.items():
                for name in names if re.fullmatch(r"GSM\d+", sample) else ():
                    if not (path := self._fetch_supplement(sample, name)):
                        raise InputError(f"GEO lists {name} for {sample}, but does not serve it.")
                    self.sample_files.append(CountFile(path))

    def _select_names(self, pattern: str | None, pin: str | None) -> list[str]:
        """The tables or the archive's name. Only a `pattern` selects several, to be joined."""
        ranks = {
            n: (*rank_table(n), 0) for n in self.table_names if matches_pattern(n, pattern or "*")
        }
        if self.archive_name in self.list_candidates():
            tables = self._list_sample_tables(self._get_member_pattern(pattern)).values()
            if names := [name for names in tables for name in names]:
                ranks[self.archive_name] = 0, *max(map(rank_file, names)), 1
            elif not any(self.listed_names.values()) and not (pattern and ranks):
                ranks[self.archive_name] = 0, *rank_file(""), 1
        best = select_best(list(ranks), ranks.__getitem__)
        if pattern and best != [self.archive_name]:
            best = [name for name in ranks if name != self.archive_name]
        if len(best) < 2 or (pattern and not pin):
            return best
        problem = (
            f"{self.accession} has several files that may hold its values: {format_list(best)}"
        )
        if pin:
            raise SeveralFilesError(f"{problem}. Choose one with `supplementary_file`.", best)
        raise SeveralFilesError(
            f"{problem}. Choose one with `supplementary_file` or, if they hold different samples, "
            f"join them with `supplementary_file: '{(wildcard := _build_pattern(best))}'`.",
            [wildcard, *best],
        )

    def _get_member_pattern(self, pattern: str | None) -> str:
        is_archive = pattern and pattern.lower().endswith(".tar")
        return pattern if pattern and not is_archive else "*"

    def fetch(self, settings: SourceSettings) -> Self:
        """Without `supplementary_file`, NCBI's counts come first; with it, the submitter's do."""
        pattern, pin = settings.supplementary_file, settings.sha256
        names = self._select_names(pattern, pin) if pattern else []
        matching = [n for n in self.ncbi_names if matches_pattern(n, pattern or "*")]
        if matching and not names:
            path = self._fetch_entry(matching[0], get_counts_url(matching[0]), pin)
            self.tables = [path] if path else []
        if not (self.tables or pattern):
            names = self._select_names(None, pin)
        if names == [self.archive_name]:
            self._fetch_sample_files(self._get_member_pattern(pattern), pin)
        elif names:
            paths = [self._fetch_supplement(self.accession, name, pin) for name in names]
            names = [name for name, path in zip(names, paths, strict=True) if not path]
            self.tables = [] if names else list(filter(None, paths))
        if self.tables or self.sample_files:
            return self
        problem = "NCBI has no counts for it, and none of its supplementary files is a table"
        if names:
            problem = f"GEO serves no table as {names[0]}"
        elif pattern:
            problem = f"`supplementary_file`: '{pattern}' matches none of its tables"
        examples = next(filter(None, self.listed_names.values()), ())
        raise InputError(
            f"{self.accession} is a sequencing study, but {problem}. Its supplementary files are: "
            f"{format_list([*self.series_names, *examples]) or 'none'}. Choose one with "
            "`supplementary_file`, or give a table of counts as `source`, with a sample sheet."
        )
