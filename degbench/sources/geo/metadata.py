"""Convert GEO's attributes, from a series matrix or SOFT, to sample fields and a Description."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import chain
from urllib.parse import unquote

import pandas as pd

from degbench.common.arrays import Floats
from degbench.common.errors import InputError, format_list
from degbench.sources.cel.detection import CEL_SUFFIX
from degbench.sources.dataset import (
    DYE_FIELD,
    RATIO_FIELD,
    REFERENCE_FIELD,
    REPEAT_SEPARATOR,
    SECOND_CHANNEL,
    Dataset,
    Description,
    attach_values,
    build_metadata,
)
from degbench.sources.geo import channels
from degbench.sources.geo.attributes import Attributes, get_distinct, get_first, get_integer
from degbench.sources.value_type.counts import COUNT_ADVICE

_FIXED_FIELDS = {"title": "title", "source": "source_name_ch1", "description": "description"}
_MAX_ACCESSION_GAP = 100


class SeveralPlatformsError(InputError):
    """A source has several platforms, and none was selected."""

    def __init__(self, message: str, platforms: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.platforms = list(platforms)


def get_field_name(key: str) -> str:
    """Adds a suffix to a submitter's `key` that collides with a fixed field."""
    return f"{key} (characteristic)" if key.casefold() in {"sample", *_FIXED_FIELDS} else key


def _parse_characteristics(sample: Attributes) -> Iterable[tuple[str, str]]:
    for channel, suffix in (("", ""), ("_ch1", ""), ("_ch2", SECOND_CHANNEL)):
        for entry in filter(None, sample.get(f"characteristics{channel}", [])):
            key, colon, value = (part.strip() for part in entry.partition(":"))
            if not (key and colon):
                key, value = "characteristics", entry
            yield get_field_name(key + suffix), value


def _count_channels(sample: Attributes) -> int:
    has_second = any(any(texts) for key, texts in sample.items() if key.endswith("_ch2"))
    return get_integer(sample, "channel_count") or 1 + has_second


def list_supplementary_files(record: Attributes) -> tuple[str, ...]:
    keys = [key for key in record if key.startswith("supplementary_file")]
    urls = (url for url in get_distinct([record], *keys) if url.upper() != "NONE")
    return tuple(unquote(url.rsplit("/", 1)[-1]) for url in urls)


@dataclass
class Series:
    """The attributes of a series and of its samples."""

    file_name: str
    attributes: Attributes = field(default_factory=dict)
    samples: dict[str, Attributes] = field(default_factory=dict)

    @property
    def is_sequencing(self) -> bool:
        """The samples' type takes precedence, because a series may mix arrays and sequencing."""
        if types := get_distinct(self.samples.values(), "type"):
            return "SRA" in types
        return any("sequencing" in text for text in self.attributes.get("type", []))

    def _list_subseries(self) -> list[str]:
        """Each sample's part of a SuperSeries. A matrix shows the parts as runs of accessions."""
        samples = self.samples.values()
        accession = get_first(self.attributes, "geo_accession")
        parts = [", ".join(sorted(set(s.get("series_id", [])) - {accession})) for s in samples]
        if any(parts):
            return parts
        numbers = pd.Series([int(re.sub(r"\D", "", name)[:18] or 0) for name in self.samples])
        runs = (numbers.sort_values().diff() > _MAX_ACCESSION_GAP).cumsum().sort_index()
        return [f"from GSM{first}" for first in numbers.groupby(runs).transform("min")]

    def _build_submission_fields(self) -> dict[str, list[str]]:
        """The fields that show separately submitted samples, if they vary."""
        dates = [get_first(sample, "submission_date") for sample in self.samples.values()]
        fields = {"submission date": dates}
        if any("superseries of" in text.lower() for text in self.attributes.get("relation", [])):
            fields["subseries"] = self._list_subseries()
        return {name: cells for name, cells in fields.items() if len(set(cells)) > 1}

    def _build_fields(self) -> pd.DataFrame:
        """Characteristics are matched by key, because their order varies between samples."""
        samples, extra_fields = list(self.samples.values()), self._build_submission_fields()
        if any(_count_channels(sample) > 1 for sample in samples):
            extra_fields[DYE_FIELD] = [get_first(sample, DYE_FIELD) for sample in samples]
            extra_fields[RATIO_FIELD] = list(map(channels.parse_ratio, samples))
            if references := channels.find_reference_channels(samples):
                extra_fields[REFERENCE_FIELD] = [f"ch{channel}" for channel in references]
                if len(set(references)) > 1:  # so that the plain fields describe the sample
                    pairs = zip(samples, references, strict=True)
                    samples = [channels.swap_channels(s) if c == 1 else s for s, c in pairs]
        spellings: dict[str, str] = {}
        rows = []
        for sample in samples:
            row = {name: " ".join(get_distinct([sample], k)) for name, k in _FIXED_FIELDS.items()}
            row["source"] = row["source"] or get_first(sample, "source_name")
            if second_source := get_first(sample, "source_name_ch2"):
                row[f"source{SECOND_CHANNEL}"] = second_source
            entries: Attributes = {}
            for key, value in _parse_characteristics(sample):
                entries.setdefault(spellings.setdefault(key.casefold(), key), []).append(value)
            row |= {key: REPEAT_SEPARATOR.join(get_distinct([entries], key)) for key in entries}
            rows.append(row)
        fields = pd.DataFrame(rows, index=list(self.samples))
        return fields.assign(**{k: v for k, v in extra_fields.items() if k not in spellings})

    def build_metadata(self) -> Dataset:
        if not (samples := self.samples.values()):
            raise self.create_no_values_error()
        description = Description(
            title=get_first(self.attributes, "title"),
            accession=get_first(self.attributes, "geo_accession"),
            platform=next(iter(get_distinct(samples, "platform_id")), ""),
            pubmed_ids=get_distinct([self.attributes], "pubmed_id"),
            processing=get_distinct(samples, "data_processing", "value_definition"),
            channels=max(map(_count_channels, samples)),
            study_type="; ".join(get_distinct([self.attributes], "type")),
            is_sequencing=self.is_sequencing,
            species=get_distinct(samples, "organism_ch1"),
            authors=tuple(
                re.sub(",+", " ", name) for name in get_distinct([self.attributes], "contributor")
            ),
        )
        metadata = build_metadata(self.file_name, self._build_fields(), description)
        files = {name: list_supplementary_files(sample) for name, sample in self.samples.items()}
        return replace(metadata, supplementary_files=files)

    def build_dataset(
        self, values: Floats, ids: pd.Index, annotation: pd.DataFrame | None
    ) -> Dataset:
        if ids.empty:
            raise self.create_no_values_error()
        return attach_values(self.file_name, self.build_metadata(), values, ids, annotation)

    def create_no_values_error(self) -> InputError:
        names = format_list(list_supplementary_files(self.attributes))
        supplements = f" Its supplementary files are: {names}." if names else ""
        if self.is_sequencing:
            return InputError(
                f"{self.file_name} is from a sequencing study, for which GEO's tables hold no "
                f"values.{supplements} {COUNT_ADVICE}"
            )
        files = chain.from_iterable(map(list_supplementary_files, self.samples.values()))
        if any(re.search(CEL_SUFFIX, name) for name in files):
            return InputError(
                f"{self.file_name} holds no expression values, but its samples have CEL files. "
                "Set `use_raw_data: true` (--use-raw-data) to compute the values by RMA."
            )
        return InputError(
            f"{self.file_name} holds no expression values.{supplements} Give a series or DataSet "
            "with values, or a matrix with a sample sheet. A platform file belongs under "
            "'annotation'."
        )


def select_platform(available: Iterable[str], requested: str | None, source: str) -> str:
    """The platform to read, spelled as in `available`."""
    platforms = list(dict.fromkeys(available))
    matches = [p for p in platforms if requested is None or p.casefold() == requested.casefold()]
    names = format_list(platforms, 50)
    if requested is None and len(matches) > 1:
        advice = "Their values cannot be mixed; choose one with 'platform' (--platform)."
        raise SeveralPlatformsError(f"{source} has several platforms: {names}. {advice}", platforms)
    if requested and not matches:
        raise InputError(f"{source} has no platform {requested}. It has: {names}.")
    return next(iter(matches), "")
