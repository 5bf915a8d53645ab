"""Build a contrast's model from the stored data set."""

from pathlib import Path

from degbench.analysis.model import ContrastModel
from degbench.pipeline.job import Job
from degbench.preprocessing.storage import open_dataset
from degbench.settings.contrast import AnalysisSettings, ContrastSettings


def build_contrast_model(dataset_path: str, contrast: object, analysis: object) -> ContrastModel:
    return ContrastModel.from_dataset(
        open_dataset(Path(dataset_path).parent),
        ContrastSettings.parse(contrast),
        AnalysisSettings.parse(analysis),
    )


def load_contrast_model(job: Job) -> ContrastModel:
    return build_contrast_model(job.input.dataset, job.params.contrast, job.params.analysis)
