"""`ModelSpec`: the one input of every method, calibration and study."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from degbench.common.arrays import Floats, Ints
from degbench.methods.model.counts import Counts, VoomFit, fit_voom
from degbench.methods.model.linear_model import ContrastFit, LinearModel, ModelFit, get_plain_model
from degbench.methods.model.permutations import Permutations
from degbench.methods.model.summaries import GroupSummaries, LeaveOneOutSummaries
from degbench.methods.model.variance_components import VarianceComponents


@dataclass(frozen=True)
class MethodOptions:
    permutations: int = 200
    seed: int = 0
    treat_threshold: float = 0.5
    permutation_dtype: type[np.floating] = np.float64
    """float32 is twice as fast, and its error is far below a study's Monte Carlo error."""
    is_logged: bool = True
    """Only in logarithms can a fold change be planted by addition."""


class ModelSpec:
    """Log2 values with a linear model and a hypothesis, for a batch of data sets.

    `values` has one array per variance group, each [data sets ×] samples × genes, in the sample
    order of `model`. Summaries and fits are computed on first use and shared by all methods.
    A spec with `counts` or `weights`, which are samples × genes, holds one data set.
    """

    def __init__(
        self,
        values: Sequence[Floats] | GroupSummaries,
        model: LinearModel,
        options: MethodOptions,
        counts: Counts | None = None,
        weights: Floats | None = None,
    ) -> None:
        self.counts, self.weights = counts, weights
        self.summaries = values if isinstance(values, GroupSummaries) else GroupSummaries(values)
        self.model, self.options, self.group_sizes = model, options, self.summaries.group_sizes
        self.batch_size, self.gene_count = self.summaries.shape
        if self.group_sizes != model.group_sizes:
            raise ValueError(f"group sizes {self.group_sizes} differ from {model.group_sizes}")

    @staticmethod
    def from_groups(*group_values: Floats, options: MethodOptions | None = None) -> ModelSpec:
        """Compare independent groups with the first."""
        values = GroupSummaries(group_values)
        return ModelSpec(values, get_plain_model(*values.group_sizes), options or MethodOptions())

    @staticmethod
    def from_matrix(
        values: Floats,
        model: LinearModel,
        options: MethodOptions,
        counts: Counts | None = None,
        weights: Floats | None = None,
    ) -> ModelSpec:
        """`values` is samples × genes, in the sample order of `model`."""
        parts = np.split(values, np.cumsum(model.group_sizes[:-1]))
        return ModelSpec(parts, model, options, counts, weights)

    @staticmethod
    def from_counts(values: Floats, model: LinearModel, options: MethodOptions) -> ModelSpec:
        """Normalise samples × genes by TMM. The spec's values are log2 counts per million."""
        counts = Counts.from_values(values)
        return ModelSpec.from_matrix(counts.compute_log_cpm(), model, options, counts)

    @cached_property
    def voom_fit(self) -> VoomFit:
        assert self.counts
        return fit_voom(self.counts, self.model.basis)

    @cached_property
    def _voom_spec(self) -> ModelSpec:
        values, weights, *_ = self.voom_fit
        return ModelSpec.from_matrix(values, self.model, self.options, weights=weights)

    @property
    def weighted(self) -> ModelSpec:
        """For counts, voom's values and weights; otherwise this spec."""
        return self._voom_spec if self.counts else self

    @property
    def has_summary_fit(self) -> bool:
        """Whether the group summaries determine the fit."""
        return self.model.is_plain and self.weights is None

    @property
    def group_values(self) -> Sequence[Floats]:
        return self.summaries.group_values

    @property
    def mean(self) -> Floats:
        return self.summaries.mean

    @cached_property
    def model_fit(self) -> ModelFit:
        return self.model.fit(self.group_values, self.weights)

    @cached_property
    def contrast_fit(self) -> ContrastFit:
        if self.has_summary_fit:
            return self.summaries.pooled_fit
        return self.model_fit.get_single_contrast()

    @cached_property
    def components(self) -> list[VarianceComponents]:
        """One per data set."""
        if self.has_summary_fit:
            split = partial(VarianceComponents.from_summaries, self.summaries)
            return list(map(split, range(self.batch_size)))
        directions = np.ones((self.batch_size, self.gene_count, 1))
        if self.model.contrast_count > 1:
            directions = self.model_fit.directions
        return [
            VarianceComponents.from_values(values, self.model, direction, self.weights)
            for direction, *values in zip(directions, *self.group_values, strict=True)
        ]

    @cached_property
    def permutations(self) -> Permutations:
        """The label permutations of a two-group model. Assign to it to supply others."""
        rng = np.random.default_rng(self.options.seed)
        return Permutations.enumerate_or_sample(self.group_sizes, self.options.permutations, rng)

    def split_batch(self) -> list[ModelSpec]:
        """Return one spec per data set. They share `permutations`."""
        if self.batch_size == 1:
            return [self]
        datasets = zip(*self.group_values, strict=True)
        specs = [ModelSpec(values, self.model, self.options) for values in datasets]
        for spec in specs:
            spec.permutations = self.permutations
        return specs

    def select_samples(self, indices: Ints) -> ModelSpec:
        """Return the spec of the samples at `indices`, which must include some of every group."""
        indices = indices[np.argsort(self.model.groups[indices], kind="stable")]
        model, starts = self.model.select_samples(indices), np.cumsum([0, *self.group_sizes])
        values = [
            part.take(indices[model.groups == group] - starts[group], axis=1)
            for group, part in enumerate(self.group_values)
        ]
        return ModelSpec(values, model, self.options, self._select_counts(indices))

    def _select_counts(self, indices: Ints) -> Counts | None:
        return self.counts and self.counts.select_samples(indices)

    def drop_sample(self, index: int) -> ModelSpec:
        group = int(self.model.groups[index])
        values = LeaveOneOutSummaries(self.summaries, group, index - sum(self.group_sizes[:group]))
        kept = np.delete(np.arange(len(self.model.groups)), index)
        return ModelSpec(
            values, self.model.select_samples(kept), self.options, self._select_counts(kept)
        )

    def select_pair(self, reference: int, test: int) -> ModelSpec:
        model = self.model.select_pair(reference, test)
        spec = ModelSpec(self.summaries, model, self.options, self.counts)
        if "voom_fit" in vars(self):  # the weights depend on the design, and not on the contrast
            spec.voom_fit = self.voom_fit
        return spec

    def drop_covariates(self) -> ModelSpec:
        """Return the unadjusted comparison of the groups. It shares the summaries."""
        return ModelSpec(self.summaries, get_plain_model(*self.group_sizes), self.options)
