"""The workflow's configuration."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, Self

import yaml
from pydantic import AfterValidator, ValidationInfo, field_validator, model_validator

from degbench.common.errors import format_list
from degbench.settings.accessions import is_accession
from degbench.settings.base import Settings, StringList
from degbench.settings.calibration import CalibrationSettings
from degbench.settings.contrast import (
    AnalysisSettings,
    CheckSettings,
    ContrastSettings,
    PreprocessingSettings,
    SourceSettings,
)
from degbench.settings.findings import GeneSetSettings, ReplicationBlock, is_named_collection
from degbench.settings.studies import DEFAULT_METHOD, LATIN_SQUARES, Studies, StudySettings

type PathConverter = Callable[[str], str]

NAME_PATTERN = r"\w[\w.+-]{0,99}"
_PLAIN_CONTRAST = "DATASET/CONTRAST, with two groups and no 'adjust_for'"
_SOURCE_KINDS = {
    "truth": "a data set with 'truth', with two groups and no 'adjust_for'",
    "pools": "DATASET or DATASET/CONTRAST, with groups",
}


def _check_names(blocks: dict[str, Any]) -> dict[str, Any]:
    for name in blocks:
        if not re.fullmatch(NAME_PATTERN, name):
            raise ValueError(
                f"the name '{name}' becomes a directory, so it must start with a letter or digit "
                "and hold at most 100 letters, digits and the signs _ . + -"
            )
    if len({name.casefold() for name in blocks}) < len(blocks):
        raise ValueError(
            "two names differ only in case, and would share a directory on some systems"
        )
    return blocks


def _map_keys(block: Settings, convert: PathConverter, *keys: str) -> dict[str, str]:
    return {key: convert(name) for key in keys if (name := getattr(block, key))}


DirectoryNames = AfterValidator(_check_names)


class DatasetSettings(PreprocessingSettings, SourceSettings):
    """A data set with its contrasts."""

    contrasts: Annotated[dict[str, ContrastSettings], DirectoryNames] = {}
    truth: str | None = None
    """For the spike_in study: a table of the probes that are known to change."""

    def map_paths(self, convert: PathConverter) -> Self:
        source = [name if is_accession(name) else convert(name) for name in self.source]
        paths = _map_keys(self, convert, "samples", "annotation", "truth")
        contrasts = {
            name: contrast.model_copy(update=_map_keys(contrast, convert, "published_table"))
            for name, contrast in self.contrasts.items()
        }
        return self.model_copy(update={"source": source, "contrasts": contrasts, **paths})


class WorkflowSettings(GeneSetSettings, AnalysisSettings):
    """A degbench configuration."""

    datasets: Annotated[dict[str, DatasetSettings], DirectoryNames] = {}
    replications: Annotated[dict[str, ReplicationBlock], DirectoryNames] = {}
    studies: Studies = Studies()
    calibration: CalibrationSettings = CalibrationSettings()
    plugins: StringList = []
    """Python files with your own tests."""

    def map_paths(self, convert: PathConverter) -> Self:
        """Convert each setting that names a local file. Anchoring and archiving depend on this."""
        datasets = {name: dataset.map_paths(convert) for name, dataset in self.datasets.items()}
        plugins = list(map(convert, self.plugins))
        sets = [name if is_named_collection(name) else convert(name) for name in self.gene_sets]
        return self.model_copy(update={"datasets": datasets, "plugins": plugins, "gene_sets": sets})

    def anchor_paths(self, directory: Path) -> Self:
        """Resolve relative paths against `directory`."""
        return self.map_paths(lambda name: str((directory / Path(name).expanduser()).resolve()))

    @property
    def contrasts(self) -> list[tuple[str, str]]:
        return [(name, key) for name, dataset in self.datasets.items() for key in dataset.contrasts]

    def list_checks(self, dataset: str, contrast: str) -> list[str]:
        set_checks = ["gene_sets", *["gene_set_calibration"] * self.calibration.enabled]
        return set_checks * bool(self.gene_sets) + self.datasets[dataset].contrasts[contrast].checks

    @property
    def local_files(self) -> list[Path]:
        paths: dict[str, str] = {}
        self.map_paths(lambda name: paths.setdefault(name, name))
        return [Path(name).expanduser() for name in paths]

    def dump_resolved(self) -> dict[str, Any]:
        """Return every setting. A study that is off is left out, since naming it turns it on."""
        disabled = {name for name, study in self.studies if not study}
        return self.model_dump(mode="json", exclude={"studies": disabled})

    def format_yaml(self) -> str:
        """Configuration files are read as text, in which `null` would be a word."""
        return yaml.safe_dump(self.model_dump(mode="json", exclude_none=True), sort_keys=False)

    def dump_dataset(self, source: str) -> dict[str, Any]:
        """Return the settings of DATASET or DATASET/CONTRAST, without checks or other contrasts."""
        name, _, contrast = source.partition("/")
        others = set(self.datasets[name].contrasts) - {contrast} if contrast else set()
        unused = {
            key: key in others or set(CheckSettings.model_fields)
            for key in self.datasets[name].contrasts
        }
        return self.datasets[name].model_dump(mode="json", exclude={"contrasts": unused})

    def _list_valid_sources(self, study: StudySettings) -> list[str]:
        """The papers' studies compare two groups without covariates, as their tests do."""
        if study.input_kind == "pools":
            grouped = (
                pair for pair in self.contrasts if self.datasets[pair[0]].contrasts[pair[1]].by
            )
            return list(map("/".join, grouped))
        plain = [(n, key) for n, key in self.contrasts if self.datasets[n].contrasts[key].is_plain]
        if study.input_kind != "truth":
            return [f"{name}/{key}" for name, key in plain]
        return [
            name
            for name, dataset in self.datasets.items()
            if dataset.source[0].casefold() in LATIN_SQUARES
            # Only its files can show whether this is the Latin square.
            or not (dataset.contrasts or dataset.truth or is_accession(dataset.source[0]))
            or (
                dataset.truth
                and dataset.contrasts
                and all((name, key) in plain for key in dataset.contrasts)
            )
        ]

    @field_validator("studies")
    @classmethod
    def _expand_pools(cls, studies: Studies, info: ValidationInfo) -> Studies:
        """In `noise_benchmark.data`, a data set stands for its contrasts of groups."""
        if not (study := studies.noise_benchmark) or "datasets" not in info.data:
            return studies
        pools = {
            name: [f"{name}/{key}" for key, contrast in dataset.contrasts.items() if contrast.by]
            for name, dataset in info.data["datasets"].items()
        }
        entries = study.data or [name for name in pools if pools[name]]
        if not (data := [source for entry in entries for source in pools.get(entry) or [entry]]):
            raise ValueError("noise_benchmark needs a data set with a contrast of groups")
        study = study.model_copy(update={"data": list(dict.fromkeys(data))})
        return studies.model_copy(update={"noise_benchmark": study})

    @model_validator(mode="after")
    def _check_sources(self) -> Self:
        used = {name for name, _ in self.contrasts}
        for name, study in self.studies.enabled.items():
            allowed = self._list_valid_sources(study)
            for source in study.sources if study.input_kind else ():
                if source not in allowed:
                    raise ValueError(
                        f"studies.{name}.data: '{source}' is not valid. It takes"
                        f" {_SOURCE_KINDS.get(str(study.input_kind), _PLAIN_CONTRAST)}; here that"
                        f" leaves {format_list(allowed) or 'nothing'}"
                    )
                used.add(source)
        if unused := [name for name in self.datasets if name not in used]:
            raise ValueError(f"datasets.{unused[0]}: it needs 'contrasts'")
        return self

    @model_validator(mode="after")
    def _check_replications(self) -> Self:
        allowed = [
            f"{d}/{c}" for d, c in self.contrasts if not self.datasets[d].contrasts[c].groups
        ]
        for name, replication in self.replications.items():
            if invalid := [entry for entry in replication.contrasts if entry not in allowed]:
                raise ValueError(
                    f"replications.{name}: '{invalid[0]}' is not valid. It takes DATASET/CONTRAST,"
                    " with a direction, which 'groups' lacks; here that leaves"
                    f" {format_list(allowed) or 'nothing'}"
                )
        return self

    def list_method_references(self) -> Iterator[tuple[str, str]]:
        """Yield the key path and name of each method that the settings name."""
        for dataset, contrast in self.contrasts:
            if name := self.datasets[dataset].contrasts[contrast].method:
                yield f"datasets.{dataset}.contrasts.{contrast}", name
        for key, study in self.studies.enabled.items():
            options = study.model_dump(exclude_defaults=True)
            for name in filter(None, [*options.get("methods", ()), options.get("truth_method")]):
                if (name, key) != (DEFAULT_METHOD, "noise_benchmark"):
                    yield f"studies.{key}", name
