"""Every study's settings; a paper's defaults are its design, or our assumptions about it.

This registers the studies. Planning a workflow reads only this file, so it must not import the
numerical libraries.
"""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from degbench.settings.base import CaseInsensitive, Settings, StringList, UniqueList
from degbench.settings.contrast import AnalysisSettings

PAPERS = ("hirakawa2008", "jeanmougin2010")
MethodNames = UniqueList[Annotated[str, CaseInsensitive]]
Sizes = UniqueList[Annotated[int, Field(ge=2, le=1000)]]
Fraction = Annotated[float, Field(gt=0, lt=1)]
GeneCount = Annotated[int, Field(ge=100, le=1_000_000)]
FoldChanges = Annotated[UniqueList[Annotated[float, Field(gt=1, le=1000)]], Field(max_length=10)]
Replicates = Annotated[int, Field(ge=2, le=1_000_000)]

MAX_BATCHES = 50
"""Replicates are averaged in at most this many batches, the units of every interval."""
LATIN_SQUARES = ("spktools", "spikeinsubset", "spikein")
SIMULATED = "simulated"
DEFAULT_METHOD, BASELINE_METHOD = "default", "limma"
"""The real-noise benchmark always runs both, and gives power relative to the second."""
EIGHT_TESTS = ["welch", "anova", "wilcoxon", "sam", "rvm", "limma", "varmixt", "smvar"]
NoiseModelName = Literal["M1", "M2", "M3", "M4"]
VarianceModelName = Literal["constant", "random"]
NOISE_MODELS: list[NoiseModelName] = ["M1", "M2", "M3", "M4"]
_GAINS = ("power_gain", "adjusted_power_gain")
PAPER_TABLES = ("claims", "claim_parts", "table1", "table3", "ranges", "run_times")
"""The last four need `cutoff_table`, `power_simulation`, `power_sensitivity` and `run_times`."""


class ExtraReplicates(Settings):
    """Multiplies the replicates of the cells that have all the given levels."""

    factor: int = Field(ge=2, le=1000)
    size: int | None = None

    @property
    def levels(self) -> dict[str, Any]:
        return self.model_dump(exclude={"factor"}, exclude_none=True)


class ShiftedGenesReplicates(ExtraReplicates):
    model: VarianceModelName | None = None
    changed: int | None = None


class NoiseModelReplicates(ExtraReplicates):
    model: NoiseModelName | None = None


class StudySettings(Settings):
    package: ClassVar[str]
    """The subpackage of `degbench.studies`: one of `PAPERS`, if the study is a paper's."""
    input_kind: ClassVar[Literal["contrast", "preprocessings", "truth", "pools"] | None] = None
    """What the study takes from each data set; None for a simulation."""
    table_names: ClassVar[tuple[str, ...]]
    """The study's tables, apart from the one that each plot has."""
    plot_patterns: ClassVar[tuple[str, ...]] = ()
    assumptions: ClassVar[str] = ""
    """The settings whose values in the paper are unknown to us."""

    methods: MethodNames
    jobs: int = Field(1, ge=1, le=MAX_BATCHES)
    """How many jobs share the replicates. The results do not depend on it."""

    @property
    def sources(self) -> list[str]:
        return getattr(self, "data", [SIMULATED])

    @property
    def replicate_count(self) -> int:
        return getattr(self, "replicates", 1)

    def _list_extra_replicates(self) -> Sequence[ExtraReplicates]:
        return getattr(self, "extra_replicates", [])

    @property
    def max_replicate_count(self) -> int:
        factors = (entry.factor for entry in self._list_extra_replicates())
        return self.replicate_count * max(factors, default=1)

    def get_replicate_factor(self, cell: Mapping[str, Any]) -> int:
        """Return the largest factor of `extra_replicates` that applies to `cell`."""
        entries = self._list_extra_replicates()
        return max((e.factor for e in entries if e.levels.items() <= cell.items()), default=1)

    def describe_replicates(self) -> str:
        extras = "; ".join(
            f"{self.replicate_count * entry.factor:,} for "
            + (", ".join(f"{key} {level}" for key, level in entry.levels.items()) or "every cell")
            for entry in self._list_extra_replicates()
        )
        return f"{self.replicate_count:,} replicates" + (extras and f" ({extras})")

    @property
    def part_count(self) -> int:
        return min(self.jobs, self.replicate_count)

    def list_methods(self, plugin_names: Sequence[str]) -> list[str]:
        """Plug-ins are appended only to the default `methods`."""
        is_default = self.methods == type(self).model_fields["methods"].default
        return [*self.methods, *plugin_names] if is_default else self.methods

    def list_plot_names(self, plugin_names: Sequence[str]) -> list[str]:
        """Return every plot that the study can produce under these settings."""
        levels = self.list_methods(plugin_names), getattr(self, "models", [""]), self.sources
        names = {
            pattern.format(method=method, model=model, source=self.sources.index(source) + 1)
            for pattern, method, model, source in product(self.plot_patterns, *levels)
        }
        return sorted(names)

    def format_plot_name(self, stem: str, source: str) -> str:
        return f"{stem}_{self.sources.index(source) + 1}"

    def describe_departures(self, analysis: AnalysisSettings) -> str:
        """Describe the differences from the default design; empty if there are none.

        More replicates estimate the same quantities, so they are no departure.
        """
        field = type(self).model_fields.get("replicates")
        is_reduced = field is not None and self.replicate_count < field.default
        ignored = {"jobs", "methods", "data", "extra_replicates"}
        ignored |= set() if is_reduced else {"replicates"}
        values = self.model_dump(exclude=ignored, exclude_defaults=True)
        if self.package != "hirakawa2008":  # its studies have `relabellings` instead
            values |= analysis.model_dump(include={"permutations"}, exclude_defaults=True)
        text = "; ".join(f"{name} {value}" for name, value in values.items())
        return text and f"{'reduced' if is_reduced else 'changed'} ({text})"

    def describe_protocol(self, analysis: AnalysisSettings) -> str:
        """Describe the settings that are assumed or changed; empty for the paper's own protocol."""
        assumed = self.assumptions and f"assumed ({self.assumptions})"
        return "; ".join(filter(None, [assumed, self.describe_departures(analysis)]))


class ShiftedGenesSettings(StudySettings):
    package = "hirakawa2008"

    replicates: Replicates = 1000
    extra_replicates: list[ShiftedGenesReplicates] = []
    genes: GeneCount = 4000
    changed: UniqueList[PositiveInt]
    """Numbers of genes that differ."""
    sizes: Sizes = [3, 5, 10]
    """Samples per group."""
    models: UniqueList[VarianceModelName] = ["constant", "random"]
    """One standard deviation for all genes, or one drawn per gene."""
    shift: PositiveFloat = 1
    sd: PositiveFloat = 0.5
    spread: float = Field(0.1, ge=0)
    """The standard deviation of the shifts, and of the random standard deviations."""

    @model_validator(mode="after")
    def _check_changed_count(self) -> ShiftedGenesSettings:
        if 2 * max(self.changed) > self.genes:
            raise ValueError(f"'changed' must be at most half of 'genes'; got {self.changed}")
        return self


class RankingSimulationSettings(ShiftedGenesSettings):
    """Simulation 1: how well each score ranks the changed genes."""

    table_names = ("top_share", "claims")
    plot_patterns = ("roc_{model}",)

    methods: MethodNames = [
        *("mann_whitney", "golub", "welch", "t_type", "stabilized_t_type"),
        *("stabilized_t_type_prose", "fold_change"),
    ]
    changed: UniqueList[PositiveInt] = [40, 400]
    jobs: int = Field(2, ge=1, le=MAX_BATCHES)


class FdrSimulationSettings(ShiftedGenesSettings):
    """Simulation 2: how accurate the four permutation FDRs are."""

    table_names = ("bias", "claims")
    plot_patterns = ("fdr_{method}_{model}",)

    methods: MethodNames = ["stabilized_t_type", "t_type"]
    changed: UniqueList[PositiveInt] = [40, 200, 400]
    relabellings: int = Field(200, ge=2, le=10_000)
    jobs: int = Field(5, ge=1, le=MAX_BATCHES)


class CutoffTableSettings(StudySettings):
    """Genes called and their FDR at fixed cut-offs, under several preprocessings."""

    package = "hirakawa2008"
    input_kind = "preprocessings"
    table_names = ("calls", "claims")
    plot_patterns = ("standard_error_{source}",)
    assumptions = "preprocessing"

    data: UniqueList[str]
    """Contrasts, as DATASET/CONTRAST."""
    methods: MethodNames = ["welch", "t_type", "stabilized_t_type", "stabilized_t_type_prose"]
    cutoffs: UniqueList[PositiveFloat] = [2.0, 2.1, 2.2, 2.3, 2.4, 2.5]
    relabellings: int = Field(200, ge=2, le=10_000)


class GeneListsSettings(StudySettings):
    """How the tests' gene lists cluster."""

    package = "jeanmougin2010"
    input_kind = "contrast"
    table_names = ("list_sizes", "claims")
    plot_patterns = ("lists_{source}",)
    assumptions = "level"

    data: UniqueList[str]
    """Contrasts, as DATASET/CONTRAST."""
    methods: MethodNames = EIGHT_TESTS
    level: Fraction = 0.05


class NoiseModelSettings(StudySettings):
    package = "jeanmougin2010"
    assumptions = "sizes, shift, variances"

    methods: MethodNames = EIGHT_TESTS
    replicates: Replicates = 20
    extra_replicates: list[NoiseModelReplicates] = []
    genes: GeneCount = 10_000
    """Null genes, and as many shifted ones."""
    sizes: Sizes = [5, 10, 25, 50, 100]
    models: UniqueList[NoiseModelName] = NOISE_MODELS
    sd: PositiveFloat = 1
    level: Fraction = 0.05
    jobs: int = Field(4, ge=1, le=MAX_BATCHES)


class PowerSimulationSettings(NoiseModelSettings):
    """False positives and power under four models of the noise."""

    table_names = ("error_and_power", "claims")
    plot_patterns = ("false_positive_rate", "power", "adjusted_power", *_GAINS)

    shift: PositiveFloat = 0.5
    variance_classes: UniqueList[PositiveFloat] = [0.25, 1, 4]
    """M3's variances, in equal shares, as multiples of sd²."""
    small_variance: PositiveFloat = 0.05
    """M4's small variance, as a multiple of sd²."""
    small_share: Fraction = 0.1


class PowerSensitivitySettings(NoiseModelSettings):
    """J6, J7, J13 and Table 3's grades under every combination of the values below."""

    table_names = ("verdicts", "outcomes", "claims")

    sizes: Sizes = [5, 10]
    shifts: UniqueList[PositiveFloat] = [0.5, 1]
    variance_ratios: UniqueList[PositiveFloat] = [2, 4, 8]
    """M3's variances are 1/ratio, 1 and the ratio, as multiples of sd²."""
    small_variances: UniqueList[PositiveFloat] = [0.01, 0.05, 0.25]
    """M4's small variance, as a multiple of sd²."""
    small_shares: UniqueList[Fraction] = [0.05, 0.1, 0.2]


class SpikeInSettings(StudySettings):
    """False positives and power where the changed genes are known."""

    package = "jeanmougin2010"
    input_kind = "truth"
    table_names = ("error_and_power", "claims")
    plot_patterns = ("spike_in_{source}", "comparisons_{source}")
    assumptions = "preprocessing, level"

    data: UniqueList[str]
    """Data sets: a Latin square, or one with a `truth` table."""
    methods: MethodNames = EIGHT_TESTS
    replicates: Replicates = 20
    level: Fraction = 0.05


class ResamplingSettings(StudySettings):
    """How much of a large study's gene list small subsamples recover."""

    package = "jeanmougin2010"
    input_kind = "contrast"
    table_names = ("recovery", "claims")
    plot_patterns = ("power", "floored_power")
    assumptions = "sizes, thresholds"

    data: UniqueList[str]
    """Contrasts, as DATASET/CONTRAST."""
    methods: MethodNames = EIGHT_TESTS
    replicates: Replicates = 1000
    sizes: Sizes = [5, 10]
    truth_method: Annotated[str, CaseInsensitive] = "welch"
    truth_p_value: Fraction = 1e-4
    fdr: Fraction = 0.1
    p_floor: Fraction = 1e-3
    """Power is also given with no p-value allowed below this."""
    jobs: int = Field(5, ge=1, le=MAX_BATCHES)


class RunTimesSettings(StudySettings):
    """The processor time that each test takes."""

    package = "jeanmougin2010"
    table_names = ("run_times", "claims")

    methods: MethodNames = EIGHT_TESTS
    replicates: Replicates = 10
    genes: GeneCount = 22_283
    sizes: Sizes = [5]


DesignName = Literal["two_groups", "adjusted", "f_test", "slope", "interaction"]
GroupSize = Annotated[int, Field(ge=2, le=1000)]


class NoiseBenchmarkSettings(StudySettings):
    """Realised FDR and power, with changes planted in real samples."""

    package = "real_noise"
    input_kind = "pools"
    table_names = ("ranking", "cells")
    plot_patterns = ("worst_fdr",)

    data: StringList = []
    """Contrasts, as DATASET/CONTRAST, or data sets. Each group is a pool. By default, all."""
    methods: MethodNames = [
        *("joint_t", "limma_trend", "limma_robust", "moderated_welch", "cyber_t", "ibmt"),
        *(name for name in EIGHT_TESTS if name != BASELINE_METHOD),
    ]
    """`default` and `limma` always run."""
    designs: UniqueList[DesignName] = ["two_groups", "adjusted", "f_test"]
    sizes: UniqueList[tuple[GroupSize, GroupSize]] = [
        *((size, size) for size in (2, 3, 5, 10, 20)),
        *((12, 3), (12, 4), (15, 3), (15, 5)),
    ]
    """Reference and test samples. Sizes that a pool cannot supply are left out."""
    replicates: Replicates = 100
    genes: GeneCount = 3000
    fold_changes: FoldChanges = [1.5, 2, 4]
    planted_share: float = Field(0.1, ge=0.01, le=0.5)
    fdr: Fraction = 0.05
    jobs: int = Field(4, ge=1, le=MAX_BATCHES)


class Studies(Settings):
    """The studies to run. Each key names the module of `degbench.studies` that holds it."""

    ranking_simulation: RankingSimulationSettings | None = None
    fdr_simulation: FdrSimulationSettings | None = None
    cutoff_table: CutoffTableSettings | None = None
    gene_lists: GeneListsSettings | None = None
    power_simulation: PowerSimulationSettings | None = None
    power_sensitivity: PowerSensitivitySettings | None = None
    spike_in: SpikeInSettings | None = None
    resampling: ResamplingSettings | None = None
    run_times: RunTimesSettings | None = None
    noise_benchmark: NoiseBenchmarkSettings | None = None

    @model_validator(mode="before")
    @classmethod
    def _fill_empty_blocks(cls, raw_settings: Any) -> Any:
        if not isinstance(raw_settings, dict):
            return raw_settings
        return {name: {} if block is None else block for name, block in raw_settings.items()}

    @property
    def enabled(self) -> dict[str, StudySettings]:
        return {name: settings for name, settings in self if settings}
