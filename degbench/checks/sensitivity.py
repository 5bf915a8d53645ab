"""How each gene's result depends on choices that an analyst could defend either way."""

from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple

import numpy as np
import pandas as pd

from degbench.analysis.gene_table import build_gene_table
from degbench.analysis.main_fit import MainFit
from degbench.analysis.method_result import run_method
from degbench.analysis.model import ContrastModel
from degbench.analysis.variants import UNFILTERED, Variant, VariantBuilder
from degbench.checks.check import Check
from degbench.checks.count_methods import list_count_methods
from degbench.common.errors import InputError, MethodError
from degbench.methods.default import choose_default
from degbench.methods.method import Method
from degbench.methods.statistics import limma
from degbench.methods.statistics.joint import joint_t
from degbench.preprocessing.normalization.decision import MIN_PROBES
from degbench.sources.dataset import list_arrays
from degbench.studies.summary import Plot, Summary

_TOP_COUNT, _MAX_FLAGGED = 100, 20
_FILTER_QUANTILE = 0.25
_POOLED_METHODS = (limma.limma, limma.limma_trend, limma.limma_robust)
_SAMPLE_FLAGS = ("Outlier", "Label", "Duplicates", "Scale", "Groups", "Array quality", "Library")


class _Choice(NamedTuple):
    topic: str
    label: str
    variant: Variant


def _list_valid_methods(fit: MainFit) -> list[Method]:
    """Pooling is valid where the default would pool. `treat` tests another hypothesis."""
    main, spec = fit.result.method, fit.model.spec
    if main is limma.treat:
        return [main]
    can_pool = choose_default(spec).method is not joint_t
    methods = (*_POOLED_METHODS * can_pool, joint_t, limma.moderated_welch)
    if spec.counts:
        methods = (*(*list_count_methods(fit), limma.limma_trend) * can_pool, joint_t)
    valid = (m for m in methods if m.supports_model(spec) and not m.ignores_covariates(spec))
    return [main, *(method for method in valid if method is not main)]


def _iterate_normalizations(builder: VariantBuilder, model: ContrastModel) -> Iterator[_Choice]:
    """Most of a panel or a methylome can truly change, so normalising it is not defensible."""
    can_normalize = len(model.dataset.probes) >= MIN_PROBES and builder.scale != "beta"
    for name in ("auto", "none", "median", "quantile") if can_normalize else ("none",):
        if name != builder.preprocessing.normalize:
            yield _Choice("Normalisation", f"normalize: {name}", {"normalize": name})


def _iterate_subsets(fit: MainFit) -> Iterator[_Choice]:
    model = fit.model
    threshold = float(f"{np.nanquantile(model.spec.mean, _FILTER_QUANTILE):.3g}")
    yield _Choice("Filter", f"min_expression: {threshold:g}", {"min_expression": threshold})
    yield _Choice("Filter", "no filter", {"min_expression": UNFILTERED})
    flags = (note for note in fit.notes if note.warning and note.topic in _SAMPLE_FLAGS)
    flagged = model.samples.index.intersection([s for note in flags for s in note.samples])
    for sample in flagged[:_MAX_FLAGGED]:
        yield _Choice(
            "Flagged sample",
            f"without {sample}",
            {"exclude": list_arrays(model.dataset.samples, sample)},
        )
    # Poor libraries often share a fault, which stays in the result until all are left out.
    libraries = [s for note in fit.notes if note.topic == "Library" for s in note.samples]
    if len(poor := flagged.intersection(libraries)) > 1:
        ids = [name for sample in poor for name in list_arrays(model.dataset.samples, sample)]
        yield _Choice("Flagged sample", f"without the {len(poor)} poor libraries", {"exclude": ids})


def _iterate_results(
    builder: VariantBuilder, fit: MainFit
) -> Iterator[tuple[list[_Choice], pd.DataFrame]]:
    """Cross the normalisations with the tests. Vary the filter and the samples on their own."""
    methods, digests = _list_valid_methods(fit), set[bytes]()
    for choice in (None, *_iterate_normalizations(builder, fit.model), *_iterate_subsets(fit)):
        try:
            model = builder.build_model(choice.variant) if choice else fit.model
        except InputError:  # such as a filter on ratios, or a group of two without one
            continue
        if (digest := sha256(model.selection.values.data).digest()) in digests:
            continue  # such as `none`, where `auto` keeps the values
        digests.add(digest)
        is_crossed = not choice or choice.topic == "Normalisation"
        for index, method in enumerate(methods if is_crossed else methods[:1]):
            test = _Choice("Test", f"method: {method.name}", {}) if index else None
            with suppress(MethodError, InputError):
                genes = build_gene_table(model, run_method(method, model.spec))
                yield list(filter(None, (choice, test))), genes.set_index("probe")


def _compare_results(
    genes: pd.DataFrame, configured: pd.DataFrame, top_count: int
) -> dict[str, int]:
    called, expected = genes["called"], configured["called"]
    return {
        "called": called.sum(),
        "calls_lost": (expected & ~called).sum(),
        "calls_gained": (called & ~expected).sum(),
        "top_replaced": ((configured["rank"] <= top_count) & ~(genes["rank"] <= top_count)).sum(),
    }


def _describe_outcome(
    genes: pd.DataFrame, single: pd.DataFrame, count: int, top_count: int, row_name: str
) -> str:
    fractions = genes.loc[genes["called"], "called_fraction"]
    text = (
        f"Of the {len(fractions):,} called {row_name}s, {(fractions == 1).sum():,} are called by "
        f"all {count} variants, and {(fractions > 0.5).sum():,} by more than half."
    )
    if fractions.empty:
        others = (genes["called_fraction"] > 0).sum()
        text = (
            f"No {row_name} is called as configured, and {others:,} by any of the {count} variants."
        )
    if not single["top_replaced"].any():
        return text
    variant, replaced = single.iloc[0][["variant", "top_replaced"]]
    return f"{text} `{variant}` matters most: it replaces {replaced} of the top {top_count}."


def check_sensitivity(builder: VariantBuilder, fit: MainFit) -> Check:
    change, threshold = fit.model.change_column, fit.model.analysis.fdr
    row_name = fit.model.row_name
    ranged, rows = [change, "rank", "fdr"], list[dict[str, object]]()
    top_count = min(_TOP_COUNT, max(1, fit.model.spec.gene_count // 10))
    for choices, genes in _iterate_results(builder, fit):
        is_ranked = genes["fdr"].notna() & ~genes["control"]
        genes = genes.assign(
            rank=is_ranked.cumsum().where(is_ranked), called=is_ranked & (genes["fdr"] <= threshold)
        )
        if not rows:
            configured, low, high, call_counts = genes, genes[ranged], genes[ranged], 0
        genes = genes.reindex(configured.index)
        low, high, call_counts = (
            np.fmin(low, genes[ranged]),
            np.fmax(high, genes[ranged]),
            call_counts + genes["called"],
        )
        labels = {
            "choice": " and ".join(choice.topic for choice in choices) or "Configured",
            "choice_count": len(choices),
            "variant": ", ".join(choice.label for choice in choices) or "as configured",
        }
        rows.append({**labels, **_compare_results(genes, configured, top_count)})
    table = configured[["symbol", "called"]].assign(
        **{
            name + suffix: frame[name]
            for name in ranged
            for suffix, frame in (("", configured), ("_min", low), ("_max", high))
        }
    )
    table = table.astype(dict.fromkeys(table.filter(like="rank"), "Int64"))
    table.insert(0, "called_fraction", call_counts / len(rows))
    variants = pd.DataFrame(rows)
    single = variants[variants.pop("choice_count") == 1]
    single = single.sort_values("top_replaced", ascending=False, kind="stable")
    summary = Summary.create(
        "Sensitivity",
        "Each normalisation was run with each test that suits these groups. The filter was varied, "
        f"and each flagged sample left out, under the configured test. A {row_name} that a variant "
        f"does not test counts as not called. sensitivity.tsv has each {row_name}'s ranges.",
    )
    summary.outline.conclusion = _describe_outcome(table, single, len(rows), top_count, row_name)
    summary.tables["sensitivity"] = table.reset_index()
    summary.add_table(
        "sensitivity_variants", variants, "Each variant against the configured analysis"
    )
    plot = Plot(
        name="sensitivity_plot",
        title="Which choice matters most",
        caption="Each row changes one choice of the configured analysis, and counts the "
        f"{row_name}s that then leave its top {top_count}.",
        kind="bars",
        x="variant",
        y="top_replaced",
        y_label=f"{row_name.title()}s replaced, of the top {top_count}",
        series="choice",
    )
    summary.add_plot(single, plot)
    return Check("sensitivity", summary)
