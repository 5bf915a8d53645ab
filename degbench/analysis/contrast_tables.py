"""The second stage of a contrast: all methods, and the tables that compare them."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from degbench.analysis.all_methods import MethodResults
from degbench.analysis.gene_table import build_gene_table, count_calls, count_tested
from degbench.analysis.main_fit import MainFit
from degbench.analysis.model import ContrastModel
from degbench.analysis.overlap import Overlap, build_gene_lists, compare_lists
from degbench.analysis.pair_tables import build_pairwise_table, summarize_pairs
from degbench.analysis.result import ContrastSummary, ContrastTables, GroupInfo
from degbench.analysis.robustness import (
    build_support_columns,
    count_intersections,
    run_leave_one_out,
)
from degbench.common.errors import MethodError, format_list
from degbench.common.notes import Note
from degbench.common.streams import create_stream
from degbench.methods.statistics.limma import limma, limma_trend, treat
from degbench.quality.overview import summarize_samples
from degbench.settings.contrast import CheckSettings

_TOP_GENE_COUNT = 50
_MIN_TREND_RATIO, _MIN_DISAGREEMENT = 4, 50


def _compute_overlap(methods: MethodResults) -> Overlap:
    analysis = methods.fit.model.analysis
    p_values = {
        name: result.scores.p_value[0, methods.fit.model.is_gene]
        for name, result in methods.results.items()
        if result.scores.p_value is not None
    }
    if len(p_values) < 2:
        return Overlap(pd.DataFrame(), np.empty(0), pd.DataFrame(), np.empty(0))
    rng = create_stream(analysis.seed, "overlap")
    return compare_lists(build_gene_lists(p_values, analysis.overlap_p_value, rng))


def _describe_trend(methods: MethodResults) -> list[Note]:
    if (
        methods.fit.model.spec.counts
        or not {limma.name, limma_trend.name} <= methods.results.keys()
    ):
        return []
    prior_variance = methods.results[limma_trend.name].scores.parameters["s0sq"]
    low, high = np.nanquantile(prior_variance, (0.05, 0.95))
    if high / low < _MIN_TREND_RATIO:
        return []
    called = {outcome.name: outcome.called for outcome in methods.outcomes}
    level = "intensity" if methods.fit.model.row_name == "probe" else "abundance"
    text = (
        f"Variance depends strongly on {level} ({high / low:.0f}-fold across genes). "
        f"limma_trend, which models that, calls {called[limma_trend.name]:,} genes, "
        f"and limma {called[limma.name]:,}."
    )
    return [Note(f"{level.title()} trend", text)]


def _describe_disagreement(methods: MethodResults) -> list[Note]:
    """Compare the tests that model counts."""
    names = {name for name, result in methods.results.items() if result.method.needs_counts}
    outcomes = [o for o in methods.outcomes if o.name in names | {methods.fit.result.method.name}]
    calls = [outcome.called for outcome in outcomes]
    if not names or max(calls) < 2 * min(calls) + _MIN_DISAGREEMENT:
        return []
    text = (
        "The tests for counts disagree widely on the number of genes: "
        f"{format_list(f'{outcome.label} {outcome.called:,}' for outcome in outcomes)}. Poor "
        "libraries, unequal variances and weak changes cause this. See the flags and calibration."
    )
    return [Note("Count tests", text, warning=True)]


def _tabulate_variance_trend(model: ContrastModel) -> pd.DataFrame:
    with suppress(MethodError):
        if model.spec.counts:
            _, _, means, roots, trend = model.spec.voom_fit
            columns = {"mean_log_count": means, "root_sd": roots, "trend": trend}
            return pd.DataFrame({"probe": model.tested_probes, **columns})
    return pd.DataFrame()


def _build_sample_table(model: ContrastModel) -> tuple[pd.DataFrame, list[float]]:
    overview, inertia = summarize_samples(model.selection.values)
    samples, design = model.samples, model.design
    columns = {
        "sample": samples.index,
        "title": samples["title"].array if "title" in samples else "",
        "group": np.array(design.labels)[design.model.groups],
    }
    quality = (t.reset_index(drop=True) for t in (model.array_quality, model.selection.libraries))
    return pd.concat([pd.DataFrame(columns), overview, *quality], axis=1), inertia


def _collect_settings(fit: MainFit) -> dict[str, Any]:
    contrast = fit.model.settings
    settings = fit.model.dataset.preprocessing.model_dump(exclude_defaults=True)
    settings |= contrast.model_dump(exclude_defaults=True, exclude=set(CheckSettings.model_fields))
    if fit.result.method is treat:
        settings["treat_threshold"] = contrast.treat_threshold
    return settings


def build_contrast_tables(fit: MainFit, dataset_name: str, contrast_name: str) -> ContrastTables:
    """Run all methods. The result needs `finalize_tables`."""
    model, analysis, design, spec = fit.model, fit.model.analysis, fit.model.design, fit.model.spec
    methods = MethodResults(fit)
    genes = build_gene_table(
        model,
        fit.result,
        **build_support_columns(methods),
        survives_leave_one_out=run_leave_one_out(fit),
    )
    top_probes = genes.loc[genes["statistic"].notna() & ~genes["control"], "probe"].head(
        _TOP_GENE_COUNT
    )
    overlap = _compute_overlap(methods)
    samples, inertia = _build_sample_table(model)
    up, down = count_calls(genes, model)
    sizes = zip(design.labels, spec.group_sizes, strict=True)
    summary = ContrastSummary(
        dataset=dataset_name,
        contrast=contrast_name,
        description=model.dataset.description,
        field=" and ".join(design.tested_fields),
        design=design.kind,
        effect=design.effect,
        normalize=model.normalization,
        is_logged=model.selection.is_logged,
        is_counts=bool(spec.counts),
        row_name=model.row_name,
        groups=[GroupInfo(label=label, size=size) for label, size in sizes],
        adjusted_for=list(design.adjusted_for),
        pairs=summarize_pairs(fit),
        method=fit.result.method.name,
        fdr_level=analysis.fdr,
        probes=len(genes),
        tested=count_tested(genes),
        up=up,
        down=down,
        notes=[*fit.notes, *_describe_trend(methods), *_describe_disagreement(methods)],
        methods=methods.outcomes,
        sample_pca_inertia=inertia,
        overlap_linkage=overlap.linkage.tolist(),
        overlap_pca_inertia=overlap.inertia.tolist(),
        overlap_p_value=analysis.overlap_p_value,
        relabellings=len(spec.permutations) if spec.model.is_two_group else 0,
        enumerated=spec.model.is_two_group and spec.permutations.enumerated,
        seed=analysis.seed,
        settings=_collect_settings(fit),
    )
    return ContrastTables(
        summary,
        genes,
        methods=methods.build_long_table(),
        pairwise=build_pairwise_table(fit),
        samples=samples,
        normalization=model.selection.offsets,
        variance_trend=_tabulate_variance_trend(model),
        top_values=model.tabulate_values(model.selection.values, pd.Index(top_probes)),
        permutation_fdr=pd.concat(methods.fdr_tables or [pd.DataFrame()], ignore_index=True),
        sam_delta=methods.sam_delta,
        overlap=overlap.pairs,
        overlap_pca=overlap.pca,
        intersections=count_intersections(methods),
    )
