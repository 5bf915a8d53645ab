"""The text of calibration's advice."""

import numpy as np

from degbench.calibration import advice as rules
from degbench.calibration.advice import HOLDS, UNDETERMINED, Advice
from degbench.calibration.loops import ALPHA
from degbench.calibration.noise import MIN_SPLIT_SAMPLES
from degbench.common.errors import format_list

_VERDICT_PHRASES = {
    HOLDS: "holds its error rate here",
    UNDETERMINED: "is neither shown to hold its error rate here nor to exceed it",
    rules.INFLATED: "calls too many genes here",
    rules.CANNOT_REJECT: "cannot call any gene with so few samples",
}


def _format_labels(advice: Advice, *names: str) -> str:
    return format_list((advice.registry[name].label for name in names), 5)


def _describe_recommendation(advice: Advice) -> str:
    if not (best := advice.recommended_method):
        return "At this size, no test that can be trusted has useful power."
    scope = "No test with useful power is shown to hold. Among those not found inflated"
    if advice.verdicts[best] == HOLDS:
        scope = f"Among the tests that hold ({len(advice.list_methods(HOLDS))})"
    names, is_main = advice.best_methods, best == advice.main_method
    lead = "these tie for the most power:" if len(names) > 1 else "the most powerful is"
    action = "So there is no reason to change" if is_main else f"Consider 'method: {best}'"
    return f"{scope}, {lead} {_format_labels(advice, *names)}. {action}."


def _describe_sample_size(advice: Advice, method: str) -> str:
    table, shape, phrases = advice.sample_sizes, advice.shape, []
    rows = table[(table["method"] == method) & (table["fold_change"] == advice.fold_change)]
    unit = shape.scope if shape.is_plain else f"{shape.unit_name} {shape.scope}"
    largest, smallest = max(advice.settings.sizes), int(advice.power["n_per_group"].min())
    for row in rows.itertuples():
        size, low, high = row.n_per_group, row.n_per_group_low, row.n_per_group_high
        if np.isnan(size):
            phrases.append(f"more than the {largest} {unit} tried for {row.genes}")
            continue
        upper = f"over {largest}" if np.isnan(high) else f"{high:.0f}"
        notes = [f"{low:.0f} to {upper}"] * (low != high)
        notes += ["the fewest tried"] * (size <= max(smallest, min(advice.settings.sizes)))
        notes += ["model-based"] * (size > min(shape.group_sizes))
        detail = f" ({'; '.join(notes)})" if notes else ""
        phrases.append(f"about {size:.0f} {unit}{detail} for {row.genes}")
    target = f"{advice.settings.target_power:.0%} power at a {advice.fold_change:g}-fold change"
    if shape.slope_span:
        target += f" over the slope's span of {shape.slope_span:g}"
    return f"For {target}, {_format_labels(advice, method)} needs {', and '.join(phrases)}."


def _describe_depth(advice: Advice, method: str) -> list[str]:
    rows = advice.depth[advice.depth["method"] == method]
    rows = rows[rows["fold_change"] == advice.fold_change]
    if rows.empty:
        return []
    steps = (f"{row.power:.0%} with {row.reads:,} reads" for row in rows.itertuples())
    return [
        f"At the present sample size, its power for random genes is {format_list(steps)} per"
        " sample. Deeper sequencing than the first of these cannot be simulated."
    ]


def describe_procedure(advice: Advice) -> str:
    settings, shape, fdr = advice.settings, advice.shape, advice.fdr_threshold
    folds = ", ".join(f"{fold:g}" for fold in sorted(settings.fold_changes))
    split = ". Neither group is large enough to split, so the evidence is weak"
    if not shape.is_plain:
        split = ", under the contrast's own design"
    elif shape.split_sizes:
        split = f", and {settings.draws} splits of the larger group into two"
    if not advice.depth.empty:
        split += (
            ". Changes are planted by binomial thinning. Splits use the real counts, and draws "
        )
        split += "from residuals are rounded to counts at the samples' own depths"
    failures = "".join(
        f" {_format_labels(advice, name)} gave no result in some or all draws: {reason}."
        for name, reason in sorted(advice.error_records.failures.items())
    )
    return (
        f"The tests were tried on {settings.draws} data sets drawn from each group's own residuals"
        f" ({' v '.join(map(str, shape.draw_sizes))} {shape.unit_name}){split}. Each has"
        f" {min(settings.genes, shape.usable_gene_count):,} random genes, with changes of"
        f" {folds}-fold planted in {settings.planted_share:.0%} of them. A test holds if its upper"
        f" 95% limits are within {rules.MAX_FALSE_POSITIVE_RATE:.1%} false positives (nominal"
        f" {ALPHA:.0%}) and a realised FDR of {rules.FDR_MARGIN * fdr:.1%}, and is inflated if a"
        " lower limit is beyond them. Power is the share of planted genes called at an FDR of"
        f" {fdr:g}. Sizes beyond the samples' own come from the fitted variances, and give no"
        " verdict. Calibration cannot detect confounding, and never changes the gene list."
    ) + failures


def describe_conclusion(advice: Advice) -> str:
    main, verdict = advice.main_method, advice.verdicts.get(advice.main_method, "")
    phrase = _VERDICT_PHRASES.get(verdict, "was not judged")
    sentences = [f"{_format_labels(advice, main)}, which gave the gene list, {phrase}."]
    sentences.append(_describe_recommendation(advice))
    if method := advice.recommended_method or (main if verdict in (HOLDS, UNDETERMINED) else None):
        sentences += [_describe_sample_size(advice, method), *_describe_depth(advice, method)]
    if max(sizes := advice.shape.draw_sizes) < MIN_SPLIT_SAMPLES or min(sizes) < 3:
        sentences.append("With so few samples this is only a guide.")
    return " ".join(sentences)
