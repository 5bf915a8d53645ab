"""Run one part of a study on one source."""

from degbench.methods.model.spec import MethodOptions
from degbench.methods.registry import MethodRegistry
from degbench.preprocessing.dataset import PreprocessedDataset
from degbench.settings.contrast import AnalysisSettings
from degbench.settings.studies import StudySettings
from degbench.settings.workflow import DatasetSettings
from degbench.studies.inputs import build_inputs
from degbench.studies.records import Records
from degbench.studies.registry import load_study_class


def run_study_part(
    name: str,
    settings: StudySettings,
    source: str,
    part: int,
    analysis: AnalysisSettings,
    registry: MethodRegistry,
    dataset_settings: DatasetSettings | None,
    dataset: PreprocessedDataset | None,
) -> Records:
    """`part` counts from 1. For a simulation, `dataset_settings` and `dataset` are None."""
    inputs, accession, author, omissions = {}, "", "", list[str]()
    if dataset_settings and dataset:
        inputs = build_inputs(settings, source, dataset_settings, dataset, omissions)
        author = dataset_settings.expected_author or ""
        accession = dataset.dataset.description.accession
    options = MethodOptions(analysis.permutations, analysis.seed)
    study = load_study_class(name, settings)(settings, registry, options, source, inputs)
    records = study.run_replicates(settings.replicate_count, part - 1, settings.part_count)
    records.origins[source] = accession
    records.group_sizes[source] = [list(draw.spec.group_sizes) for draw in inputs.values()]
    records.authors[source], records.omissions[source] = author, omissions
    return records
