"""Describe a source's platforms, sample fields and scale for `degbench inspect`."""

import textwrap
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd

from degbench.cli.config_template import format_config
from degbench.common.errors import DegbenchError, InputError
from degbench.common.notes import Note
from degbench.design.choices import CHOICE_ADVICE, format_choices
from degbench.preprocessing.transform import describe_scale
from degbench.settings.contrast import SourceSettings
from degbench.sources.arrayexpress.fields import DESIGN_FIELD
from degbench.sources.counts.files import COUNT_TOPIC
from degbench.sources.dataset import Dataset, update_dataset
from degbench.sources.geo.count_files import SeveralFilesError
from degbench.sources.geo.metadata import SeveralPlatformsError
from degbench.sources.load import load_metadata, load_source

_MAX_VALUES = 12
_MAX_EXAMPLES = 6  # for a field in which no value repeats
_MAX_VALUE_LENGTH = 160


@dataclass(frozen=True)
class PlatformInspection:
    settings: SourceSettings
    dataset: Dataset | None
    error: str = ""

    @property
    def messages(self) -> list[str]:
        if self.dataset is None:
            return [f"Platform {self.settings.platform} cannot be read: {self.error}"]
        errors = [f"It cannot be analysed: {self.error}"] if self.error else []
        return [*map(str, self.dataset.notes), *errors]


def inspect_source(settings: SourceSettings, load_values: bool) -> list[PlatformInspection]:
    """Inspect `settings.platform`, or every platform if it is unset."""
    try:
        return [_inspect_platform(settings, load_values)]
    except SeveralPlatformsError as error:
        platforms = error.platforms
    inspections = []
    for platform in platforms:
        platform_settings = settings.model_copy(update={"platform": platform})
        try:
            inspections.append(_inspect_platform(platform_settings, load_values))
        except DegbenchError as error:
            inspections.append(PlatformInspection(platform_settings, None, str(error)))
    if all(item.dataset is None for item in inspections):
        raise InputError("\n".join(message for item in inspections for message in item.messages))
    return inspections


def _inspect_platform(settings: SourceSettings, load_values: bool) -> PlatformInspection:
    if not load_values:
        return PlatformInspection(settings, load_metadata(settings))
    try:
        return PlatformInspection(settings, load_source(settings))
    except SeveralPlatformsError:
        raise
    except SeveralFilesError as error:
        inspection = _inspect_largest_table(settings, error)
        return inspection or PlatformInspection(settings, load_metadata(settings), str(error))
    except InputError as error:
        # The sample fields are useful even if the values are unusable.
        return PlatformInspection(settings, load_metadata(settings), str(error))


def _inspect_largest_table(
    settings: SourceSettings, error: SeveralFilesError
) -> PlatformInspection | None:
    """A smaller table holds a subset of the genes or samples."""
    largest, cell_count = None, 0
    text = f"{error} The configuration below has the largest that can be read."
    for name in error.names:
        chosen = settings.model_copy(update={"supplementary_file": name})
        with suppress(DegbenchError):
            dataset = update_dataset(load_source(chosen), [Note(COUNT_TOPIC, text, warning=True)])
            if dataset.values.size > cell_count:
                largest, cell_count = PlatformInspection(chosen, dataset), dataset.values.size
    return largest


def build_sample_table(inspections: list[PlatformInspection]) -> pd.DataFrame:
    """Concatenate the samples of every platform, and drop all-blank fields."""
    tables = [
        (item.settings.platform, item.dataset.samples) for item in inspections if item.dataset
    ]
    table = pd.concat(
        samples.assign(GPL=platform if len(inspections) > 1 and DESIGN_FIELD not in samples else "")
        for platform, samples in tables
    ).fillna("")
    return table.loc[:, (table != "").any()]


def format_summary(inspections: list[PlatformInspection]) -> str:
    sections = ["\n".join([*_format_dataset(item), *item.messages]) for item in inspections]
    if len(inspections) > 1:
        platforms = ", ".join(str(item.settings.platform) for item in inspections)
        sections.insert(0, f"Platforms: {platforms}. Each is analysed on its own (--platform).")
    if usable := [(i.settings, i.dataset) for i in inspections if i.dataset and not i.error]:
        sections.append(format_config(usable))
    return "\n\n".join(sections)


def _format_dataset(inspection: PlatformInspection) -> Iterator[str]:
    if (dataset := inspection.dataset) is None:
        return
    description, samples = dataset.description, dataset.samples
    heading = ": ".join(filter(None, [description.accession, description.title]))
    yield heading or inspection.settings.source[0]
    if description.platform:
        yield f"Platform: {description.platform}"
    probes = f"{len(dataset.probes):,} {dataset.row_name}s × " if len(dataset.probes) else ""
    yield f"Size: {probes}{len(samples):,} samples\n\nSample fields"
    for name in samples:
        yield from _format_field(name, samples[name])
    if choices := list(format_choices(samples)):
        yield "\nContrasts, each to paste after a contrast's name in a configuration"
        yield from choices
        yield textwrap.fill(CHOICE_ADVICE, 100)
    if list(samples) == ["sample"]:
        yield (
            "\nThis source names its samples but not their groups. Write a sample sheet with "
            "one\nrow per sample (--table prints its first column), and give it with --samples:\n"
            f"  sample,group\n  {samples.index[0]},control\n  {samples.index[-1]},treated"
        )
    if probes:
        yield "\nScale"
        yield from (f"  {line}" for line in describe_scale(dataset.value_type).splitlines())
    elif not inspection.error:
        yield "\nThe values were not read, so their scale and validity are unknown."
    if inspection.messages:
        yield ""


def _format_field(name: str, cells: pd.Series) -> Iterator[str]:
    counts = cells.value_counts(sort=False).sort_values(ascending=False, kind="stable")
    if len(counts) == 1:
        if cells.iloc[0]:
            yield f"  {name}: {_format_value(cells.iloc[0])} (all samples)"
        return
    limit = _MAX_VALUES if counts.iloc[0] > 1 or len(counts) <= _MAX_VALUES else _MAX_EXAMPLES
    yield f"  {name}: {len(counts):,} values"
    for value, count in counts.iloc[:limit].items():
        yield f"  {count:>6,}  {_format_value(str(value))}"
    if len(counts) > limit:
        yield f"          and {len(counts) - limit:,} more (--table lists them)"


def _format_value(value: str) -> str:
    return f"{value[:_MAX_VALUE_LENGTH]}…" if len(value) > _MAX_VALUE_LENGTH else value or "(blank)"
