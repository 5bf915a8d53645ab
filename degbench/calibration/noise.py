"""Null data sets, sampled from the noise of a real contrast."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from degbench.calibration.designs import VARIANT_COUNT, DesignSampler
from degbench.calibration.variances import VarianceModel
from degbench.common.arrays import Floats, Ints
from degbench.common.errors import InputError
from degbench.methods.model.linear_model import LinearModel, compute_basis, get_plain_model
from degbench.methods.model.spec import ModelSpec
from degbench.methods.model.variance_sources import Sources, assign_sources

_MIN_GENES, MIN_SPLIT_SAMPLES, _MAX_SAMPLES = 100, 6, 200
_MAX_POOL_CELLS = 10_000_000  # residuals are kept for evenly spaced genes, up to this size
_TOP_GENE_COUNT, _CORRELATION_GENE_COUNT, _BOOTSTRAP_COUNT = 100, 2000, 400


class NullData(NamedTuple):
    values: Floats
    """Samples × genes."""
    model: LinearModel
    variances: Floats
    """The population variances, as sources × genes."""
    rows: Ints
    """For each sample, the contrast's sample that it stands for."""


class NoiseShape(NamedTuple):
    """The dimensions of a contrast. They are stored in the records, for the advice."""

    group_sizes: Sequence[int]
    """Each group's subjects if `has_blocks`, and otherwise its samples. A slope is one group."""
    usable_gene_count: int
    is_plain: bool = True
    has_blocks: bool = False
    slope_span: float = 0
    """For a slope, the range of its field, over which the planted changes take place."""

    @property
    def unit_name(self) -> str:
        return "subjects" if self.has_blocks else "samples"

    @property
    def scope(self) -> str:
        return "in all" if self.slope_span else "per group"

    @property
    def draw_sizes(self) -> tuple[int, ...]:
        """The group sizes. A very large contrast is scaled down, which is the stricter test."""
        factor = min(1, _MAX_SAMPLES / sum(self.group_sizes))
        return tuple(max(min(size, 20), round(size * factor)) for size in self.group_sizes)

    @property
    def split_sizes(self) -> tuple[int, ...]:
        """The sizes of the two parts of the larger group; empty if it cannot be split."""
        if not self.is_plain or (available := max(self.group_sizes)) < MIN_SPLIT_SAMPLES:
            return ()
        smaller = min(*self.draw_sizes, available // 2)
        return min(max(self.draw_sizes), available - smaller), smaller

    def describe_sizes(self, sizes: Sequence[int]) -> dict[str, object]:
        """Return the tables' columns. Of several groups, `n_test` is the least like the first."""
        test = max(sizes, key=lambda size: abs(size - sizes[0]))
        basis = "residuals" if self.has_samples_for(sizes) else "model-based"
        basis = "this contrast" if tuple(sizes) == self.draw_sizes else basis
        return {"n_reference": sizes[0], "n_test": test, "n_per_group": min(sizes), "basis": basis}

    def has_samples_for(self, sizes: Sequence[int]) -> bool:
        return all(size <= own for size, own in zip(sizes, self.group_sizes, strict=True))


def _scale_block_noise(
    noise: Floats, model: LinearModel, between: Floats, within: Floats, rng: Generator
) -> Floats:
    """Invert the whitening by which `VarianceComponents` measures the two standard deviations."""
    assert model.correlation is not None
    filled = np.where(np.isnan(noise), rng.normal(size=noise.shape), noise)
    means = model.average_strata(filled)
    deviations = (filled - means) * within
    deviations -= model.average_strata(deviations)
    whitened = means * between + deviations
    return model.correlate_noise(whitened) / np.sqrt(1 - model.correlation) + 0 * noise


class NoiseModel:
    def __init__(self, spec: ModelSpec) -> None:
        """Raises `InputError` with the reason if `spec` cannot be calibrated."""
        self.spec, model, components = spec, spec.model, spec.components[0]
        self.usable_genes = np.flatnonzero(
            ((components.squares > 0) & (components.df > 0)).all(axis=0)
        )
        if (count := len(self.usable_genes)) < _MIN_GENES:
            raise InputError(f"it needs {_MIN_GENES} genes that vary, and there are {count}")
        limit = max(_MAX_POOL_CELLS // len(model.groups), _CORRELATION_GENE_COUNT)
        self.pool = self.usable_genes[:: -(-count // limit)]
        tested = model.design_matrix[:, -1]
        span = 0 if np.isin(tested, (0, 1)).all() else float(np.ptp(tested))
        self._variances, self.designs = (
            VarianceModel(spec, self.usable_genes),
            DesignSampler(model, bool(span)),
        )
        self._sources = assign_sources(model)
        if len(components.df) < self._sources.source_count:
            zeros = np.zeros_like(model.groups)
            self._sources = Sources(zeros, None if model.correlation is None else zeros)
        # The samples whose residuals are normalised, mixed and resampled together.
        own, between = self._sources
        self._sets = own if between is None else np.unique(between, return_inverse=True)[1]
        has_blocks = model.blocks is not None
        self.shape = NoiseShape(
            self.designs.unit_counts, len(self.pool), model.is_plain, has_blocks, span
        )

    def sample_genes(self, count: int, rng: Generator) -> Ints:
        return rng.choice(self.pool, min(count, len(self.pool)), replace=False)

    def split_larger_group(self, genes: Ints, rng: Generator) -> NullData:
        sizes, larger = self.shape.split_sizes, int(np.argmax(self.spec.group_sizes))
        samples = rng.choice(self.spec.group_sizes[larger], sum(sizes), replace=False)
        values = self.spec.group_values[larger][0][np.ix_(samples, genes)]
        variances = self._variances.by_source[[larger]][:, genes].repeat(2, axis=0)
        rows = samples + sum(self.spec.group_sizes[:larger])
        return NullData(values, get_plain_model(*sizes), variances, rows)

    @cached_property
    def _nuisance_basis(self) -> Floats:
        return compute_basis(self.spec.model.design_matrix[:, : -self.spec.model.contrast_count])

    def _gather_values(self, genes: Ints) -> tuple[Floats, Floats]:
        """Return samples × genes, and a copy in which a missing value is its group's mean."""
        parts = [part[0].take(genes, axis=1) for part in self.spec.group_values]
        values = np.vstack(parts)
        if not (missing := np.isnan(values)).any():
            return values, values
        means = np.array([group.mean[0, genes] for group in self.spec.summaries.groups])
        means = np.where(np.isnan(means), self.spec.mean[0, genes], means)
        return values, np.where(missing, means[self.spec.model.groups], values)

    def _compute_residuals(self, genes: Ints) -> list[Floats]:
        """Per set of samples. Each gene's squared residuals sum to one. Missing values stay NaN."""
        (values, filled), basis = self._gather_values(genes), self.spec.model.whitened_basis
        residuals = self.spec.model.correlate_noise(filled, -1)
        residuals = residuals - basis @ (basis.T @ residuals) + 0 * values
        parts = (residuals[self._sets == source] for source in range(self._sets.max() + 1))
        return [part / np.sqrt(np.nansum(part**2, axis=0)) for part in parts]

    @cached_property
    def _residuals(self) -> list[Floats]:
        chunks = np.array_split(self.pool, 1 + len(self.pool) * len(self._sets) // 1_000_000)
        return list(map(np.hstack, zip(*map(self._compute_residuals, chunks), strict=True)))

    def _get_residuals(self, genes: Ints) -> list[Floats]:
        return [part.take(self.pool.searchsorted(genes), axis=1) for part in self._residuals]

    def _compute_null_means(self, genes: Ints) -> Floats:
        """Return samples × genes: each gene's mean, with the fitted effects of the covariates."""
        if self.shape.is_plain:
            return np.broadcast_to(self.spec.mean[0, genes], (len(self._sets), len(genes)))
        model, filled, nuisance = (
            self.spec.model,
            self._gather_values(genes)[1],
            self._nuisance_basis,
        )
        tested = model.design_matrix[:, -model.contrast_count :]
        tested = tested - tested.mean(axis=0)
        effects = np.linalg.pinv(tested - nuisance @ (nuisance.T @ tested)) @ filled
        return nuisance @ (nuisance.T @ (filled - tested @ effects))

    @cached_property
    def _correlation_weights(self) -> list[float]:
        """Per set of samples, the factor that makes the genes' mean squared correlation unbiased.

        Without it, chance correlations give ANOVA 6.2% false positives on ideal data at 3 v 3.
        """
        genes = self.pool[:: max(1, len(self.pool) // _CORRELATION_GENE_COUNT)]
        basis, weights = self.spec.model.whitened_basis, []
        for source, residuals in enumerate(map(np.nan_to_num, self._get_residuals(genes))):
            rows = basis[self._sets == source]
            trace = len(rows) - (leverage := np.square(rows).sum())
            df = trace**2 / (trace - leverage + np.square(rows.T @ rows).sum())  # Satterthwaite's
            observed = (np.sum((residuals @ residuals.T) ** 2) / len(genes) - 1) / (len(genes) - 1)
            weights.append(
                np.sqrt(np.clip((df - 1 / observed) / (df - 1), 0, 1)) if df > 1.01 else 0
            )
        return weights

    @staticmethod
    def _sample_unit_noise(residuals: Floats, size: int, weight: float, rng: Generator) -> Floats:
        """Draw Gaussian noise with the missing values and some correlation of `residuals`."""
        missing = np.isnan(residuals)
        residuals[missing] = 0
        values = rng.normal(0, np.sqrt(1 - weight), (size, residuals.shape[1]))
        if weight:
            values += rng.normal(0, np.sqrt(weight), (size, len(residuals))) @ residuals
        values[missing[np.resize(rng.permutation(len(missing)), size)]] = np.nan
        return values

    @cached_property
    def top_genes(self) -> Ints:
        scores = self.spec.model_fit.explained_squares[0] / self._variances.moderated
        ranked = self.usable_genes[np.argsort(-scores[self.usable_genes], kind="stable")]
        return ranked[: min(_TOP_GENE_COUNT, len(ranked) // 10)]

    def sample_null_data(
        self, genes: Ints, templates: Ints, sizes: Sequence[int], rng: Generator
    ) -> NullData:
        """Draw the noise of `genes`, with the means and fitted variances of `templates`.

        If `sizes` exceed the contrast's, the genes are independent.
        """
        variant = 0 if self.shape.is_plain else int(rng.integers(VARIANT_COUNT))
        model, rows = self.designs.get_design(tuple(sizes), variant)
        variances, sources = self._variances.sample_variances(templates, rng), self._sets[rows]
        noise, is_correlated = np.empty((len(rows), len(genes))), self.shape.has_samples_for(sizes)
        for source, residuals in enumerate(self._get_residuals(genes)):
            weight, is_member = self._correlation_weights[source] * is_correlated, sources == source
            noise[is_member] = self._sample_unit_noise(residuals, is_member.sum(), weight, rng)
        deviations, (own, between) = np.sqrt(variances), self._sources
        if between is None:
            noise *= deviations[own[rows]]
        else:
            within = deviations[own[rows]]
            noise = _scale_block_noise(noise, model, deviations[between[rows]], within, rng)
        return NullData(self._compute_null_means(templates)[rows] + noise, model, variances, rows)

    def bootstrap_variance_margin(self, genes: Ints, rng: Generator) -> float:
        """Return the 95% margin of the log median variance, by resampling each source's units."""
        variances, between = np.zeros((_BOOTSTRAP_COUNT, len(genes))), self._sources.between
        for source, residuals in enumerate(self._get_residuals(genes)):
            units = np.unique(self.designs.units[self._sets == source], return_inverse=True)[1]
            size = units.max() + 1
            counts = rng.multinomial(size, np.full(size, 1 / size), _BOOTSTRAP_COUNT)[:, units]
            index = source if between is None else between[self._sets == source][0]
            scales = self._variances.by_source[index, genes]
            variances += counts @ np.nan_to_num(residuals**2) * scales
        medians = np.median(variances / self._variances.observed[genes], axis=1)
        return float(np.ptp(np.log(np.quantile(medians, (0.025, 0.975)) + 1e-12)) / 2)
