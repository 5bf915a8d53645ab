"""The real-noise benchmark: realised FDR and power, with changes planted in real samples."""

from collections.abc import Sequence
from functools import cached_property
from itertools import permutations
from typing import Any

import numpy as np
from numpy.random import Generator

from degbench.analysis.method_result import run_method
from degbench.common.errors import InputError
from degbench.methods.default import choose_default
from degbench.methods.method import Method, Scores, declare_method
from degbench.methods.model.planting import build_planted_spec, plant_changes
from degbench.methods.model.spec import ModelSpec
from degbench.methods.registry import BUILT_IN_METHODS, MethodRegistry, get_method
from degbench.settings.studies import BASELINE_METHOD, DEFAULT_METHOD, NoiseBenchmarkSettings
from degbench.studies.loop import Draw, Metrics, Study
from degbench.studies.real_noise.pools import Layout, draw_null_values
from degbench.studies.real_noise.ranking import summarize_benchmark
from degbench.studies.records import Cell, Records
from degbench.studies.summary import Summary


@declare_method(
    "Default", "limma or the joint test", fits_covariates=True, supports_several_contrasts=True
)
def default(spec: ModelSpec) -> Scores:
    return choose_default(spec).method(spec)


def _build_layout(design: str, sizes: Sequence[int], first: int, second: int) -> Layout:
    """Split `sizes` into the design's groups. The test samples come from pool `second`."""
    reference, test = sizes
    if design == "f_test":
        halves = (
            (reference, reference) if reference == test else (max((reference + 1) // 2, 2),) * 2
        )
        return Layout(design, (*halves, test), (first, first, second))
    if design == "interaction":
        halves = max(reference // 2, 2), max(test // 2, 2)
        return Layout(design, halves * 2, (first, second) * 2)
    return Layout(design, (reference, test), (first, second))


class NoiseBenchmarkStudy(Study[NoiseBenchmarkSettings]):
    stream_key = "noise benchmark"
    factor_keys = ("source", "design", "samples", "pools", "within one pool")

    @cached_property
    def methods(self) -> MethodRegistry:
        registry = {DEFAULT_METHOD: default, **self.registry}
        plugins = [name for name in self.registry if name not in BUILT_IN_METHODS]
        names = dict.fromkeys(
            [DEFAULT_METHOD, BASELINE_METHOD, *self.settings.list_methods(plugins)]
        )
        return {name: get_method(name, registry) for name in names}

    @cached_property
    def _layouts(self) -> dict[tuple[Any, ...], Layout]:
        pools, layouts = self.inputs[self.source], {}
        indices = range(len(pools.labels))
        for design in self.settings.designs:
            for sizes in self.settings.sizes:
                for pair in (*((i, i) for i in indices), *permutations(indices, 2)):
                    is_mirror = (
                        design == "two_groups" and sizes[0] == sizes[1] and pair[0] > pair[1]
                    )
                    layout = _build_layout(design, sizes, *pair)
                    if layout.fits_pools(pools.spec.group_sizes) and not is_mirror:
                        samples = " v ".join(map(str, layout.sizes))
                        names = " v ".join(pools.labels[i] for i in dict.fromkeys(pair))
                        layouts[self.source, design, samples, names, pair[0] == pair[1]] = layout
        return layouts

    def list_cells(self) -> list[Cell]:
        if not self._layouts:
            sizes = self.inputs[self.source].spec.group_sizes
            raise InputError(f"no entry of 'sizes' can be drawn from groups of {sizes} samples")
        keys = ("source", "design", "samples", "pools", "within_pool")
        return [dict(zip(keys, levels, strict=True)) for levels in self._layouts]

    def draw_data(self, cell: Cell, rng: Generator) -> Draw:
        pools, layout = self.inputs[self.source].spec, self._layouts[*cell.values()]
        count = min(self.settings.genes, pools.gene_count)
        genes, model = rng.choice(pools.gene_count, count, replace=False), layout.build_model(rng)
        values, rows = draw_null_values(pools, layout, genes, rng)
        planted_count = max(round(count * self.settings.planted_share), 1)
        changes = np.zeros_like(values)
        plant_changes(changes, model, self.settings.fold_changes, planted_count, rng)
        spec = build_planted_spec(values, changes, model, self.options, rng, pools.counts, rows)
        return Draw(self.reseed_spec(spec, rng), np.arange(count) < planted_count)

    def measure_method(self, cell: Cell, draw: Draw, method: Method) -> Metrics:
        if not method.supports_model(draw.spec) or method.ignores_covariates(draw.spec):
            return {}
        called = run_method(method, draw.spec).fdr <= self.settings.fdr
        false_fraction = called[~draw.changed].sum() / max(int(called.sum()), 1)
        return {"realized_fdr": false_fraction, "power": called[draw.changed].mean()}

    def summarize_records(self, records: Records) -> Summary:
        return summarize_benchmark(records, self.settings)
