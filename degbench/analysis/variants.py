"""Variants of a contrast: the same deposited values under other settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from degbench.analysis.model import ContrastModel
from degbench.preprocessing.dataset import preprocess_dataset
from degbench.settings.contrast import (
    AnalysisSettings,
    ContrastSettings,
    PreprocessingSettings,
    Scale,
)
from degbench.sources.dataset import Dataset

UNFILTERED = -100
"""A `min_expression` that every probe reaches."""
type Variant = Mapping[str, Any]
"""The keys of a data set or contrast that differ from the configured ones."""


@dataclass(frozen=True)
class VariantBuilder:
    deposited: Dataset
    """It is never changed."""
    preprocessing: PreprocessingSettings
    contrast: ContrastSettings
    analysis: AnalysisSettings = field(default_factory=AnalysisSettings)

    @property
    def scale(self) -> Scale | None:
        setting = self.preprocessing.scale
        return self.deposited.value_type.scale if setting == "auto" else setting

    def build_model(self, variant: Variant) -> ContrastModel:
        """Raise `InputError` if the data do not allow it. Its `exclude` adds to the source's."""
        is_kept = ~self.deposited.samples.index.isin(variant.get("exclude", ()))
        values = self.deposited.values.T.take(np.flatnonzero(is_kept), axis=0).T
        dataset = replace(self.deposited, values=values, samples=self.deposited.samples[is_kept])
        options = {**self.preprocessing.model_dump(), **self.contrast.model_dump(), **variant}
        preprocessed = preprocess_dataset(dataset, PreprocessingSettings.from_options(options))
        contrast = ContrastSettings.from_options(options)
        return ContrastModel.from_dataset(preprocessed, contrast, self.analysis, is_reported=False)
