"""The verdict on a published table in words, and the settings that reproduce it."""

from collections.abc import Iterator
from math import floor
from typing import Any

import numpy as np

from degbench.analysis.model import ContrastModel
from degbench.checks.published.collapsing import ANY_PROBE
from degbench.checks.published.evidence import (
    MIN_FRACTION,
    MIN_PARTIAL_FRACTION,
    NOT_REPRODUCED,
    REPRODUCED,
    UNDETERMINED,
    judge_comparison,
)
from degbench.checks.published.matching import RATIO_OF_MEANS, REVERSED, UNSIGNED, Comparison
from degbench.checks.published.screening import MAX_SAMPLES
from degbench.checks.published.search import Search, Trial
from degbench.common.errors import format_list
from degbench.sources.dataset import EXCLUSION_TOPIC, ID_NAMES
from degbench.sources.published.table import PublishedTable

_QUANTITY_LABELS = {
    "change": "changes",
    "statistic": "statistics",
    "p_value": "p-values",
    "fdr": "FDRs",
}
_TREATMENTS = {"first": "the first of several symbols", "dropped": "no probes of several genes"}
_DIRECTIONS = {REVERSED: "the direction reversed", UNSIGNED: "the signs ignored"}
_TRANSFORMS = {
    "log2": "log2 values",
    "log2p1": "log2(x + 1) values",
    "log2_positive": "log2 of the positive values",
    "none": "unlogged values",
}
_NORMALIZATIONS = {
    "none": "no normalisation",
    "auto": "degbench's default normalisation",
    "median": "median normalisation",
    "quantile": "quantile normalisation",
    "quantile_before_log": "quantile normalisation on the linear scale",
}
_COUNT_NORMALIZATIONS = {"none": "library sizes without TMM", "auto": "TMM normalisation"}
_COUNT_LIMITS = (
    "For counts this need not mean an error: every number depends on the filter and on the "
    "program's version. The search tries two filters: the configured one, and all genes with a "
    "read. Its quasi_likelihood is close to edgeR 3's glmQLFTest, but not equal. It does not try "
    "R's DESeq2 or edgeR's other tests."
)


def format_rule(rule: str, model: ContrastModel) -> str:
    """Return a rule for collapsing rows as reproduction.tsv names it."""
    return f"any {ID_NAMES[model.row_name]}" if rule == ANY_PROBE else rule


def _format_fraction(fraction: float) -> str:
    """Round down, so that a table that falls short never reads as 100%."""
    return f"{floor(1000 * fraction + 1e-9) / 10:g}%"


def _describe_match(trial: Trial, comparison: Comparison) -> str:
    matches = comparison.matches
    text = f"{matches.sum():,} of {len(matches):,} rows match"
    if trial.match_fraction < MIN_FRACTION and len(trial.fractions) > 1:
        parts = (
            f"{_format_fraction(x)} of the {_QUANTITY_LABELS[q]}"
            for q, x in trial.fractions.items()
        )
        text += f" ({format_list(parts)})"
    return text


def _iterate_choices(search: Search, shows_test: bool) -> Iterator[str]:
    choices, model = search.best[0].choices, search.fit.model
    if "scale" in search.best[0].candidate.variant:
        yield "log2 values that were logged again"
    elif search.builder.scale == "linear":
        yield _TRANSFORMS[choices["transform"]]
    is_subset = choices["normalized_samples"].startswith("compared")
    names = _COUNT_NORMALIZATIONS if model.selection.counts else _NORMALIZATIONS
    yield names[choices["normalize"]] + " of the compared samples only" * is_subset
    if shows_test:
        threshold = choices["treat_threshold"]
        yield f"the test {choices['method']}" + (f" at {threshold:.3g}" if threshold else "")
    if "min_expression" in search.best[0].candidate.variant:
        yield "no filter"
    if sample := choices["excluded_sample"]:
        is_late = "where" in search.best[0].candidate.variant
        yield f"{sample} left out" + " after normalisation" * is_late
    if sample := choices["relabelled_sample"]:
        yield f"{sample} counted as {choices['relabelled_as']}"
    if rule := choices["collapse"]:
        name = format_rule(rule, model)
        yield f"{name} of each gene" if rule == ANY_PROBE else f"one row per gene ({name})"
    if treatment := choices["multiple_symbols"]:
        yield _TREATMENTS[treatment]
    if choices["change"] == RATIO_OF_MEANS:
        yield f"each fold change as the {RATIO_OF_MEANS}"
    if text := _DIRECTIONS.get(choices["direction"]):
        yield text


def _describe_ties(search: Search) -> str:
    best = search.best[0]
    tied = [trial.choices for trial in search.trials if trial.fit_key == best.fit_key]
    tied = [row for row in tied if row["collapse"] != ANY_PROBE] or tied
    options = {key: dict.fromkeys(str(row[key] or "none") for row in tied) for key in best.choices}
    parts = [
        f"{key.replace('_', ' ')} ({format_list(map(repr, values), 5)})"
        for key, values in options.items()
        if len(values) > 1 and key != "relabelled_as"
    ]
    if not parts:
        return ""
    return f"{len(tied):,} variants fit equally well. The table cannot settle {'; '.join(parts)}."


def find_explained(search: Search) -> list[str]:
    """Return the quantities that the best variant reproduces together: all, some or none."""
    trial, comparison = search.best
    matched = [name for name, fraction in trial.fractions.items() if fraction >= MIN_FRACTION]
    is_explained = matched and judge_comparison(comparison.select_quantities(matched)) == REPRODUCED
    return matched if is_explained else []


def _describe_table(table: PublishedTable) -> Iterator[str]:
    if "change" not in table.headings:
        compared = format_list(_QUANTITY_LABELS[name] for name in table.headings)
        yield f"Only its {compared} were compared."
        if table.unused_headings:
            yield (
                f"If one of {format_list(map(repr, table.unused_headings), 6)} is the change, "
                "name it in `published_columns`."
            )
    if len(unknown := table.ids[table.row_keys < 0]):
        examples = format_list(unknown, 5)
        yield f"The data lack {len(unknown):,} of its ids, which count as different: {examples}."
    if table.skipped_ids:
        yield f"Left out as totals or dates: {format_list(table.skipped_ids, 5)}."


def _describe_count_differences(search: Search) -> Iterator[str]:
    """Programs for counts rarely agree to the printed digit, so say how far apart they are."""
    comparison = search.configured[1]
    if reading := comparison.readings.get("change"):
        differences = abs(reading.intervals.value - comparison.computed["change"])
        if (is_finite := np.isfinite(differences)).any():
            source = RATIO_OF_MEANS if reading.source == RATIO_OF_MEANS else "fold change"
            direction = _DIRECTIONS.get(comparison.direction)
            yield (
                f"The table's changes differ from the configured analysis's {source} by a median "
                f"of {np.median(differences[is_finite]):.2g} on the log2 scale, in "
                f"{is_finite.sum():,} rows{f', with {direction}' if direction else ''}."
            )
    yield _COUNT_LIMITS


def describe_outcome(search: Search, verdict: str, explained: list[str]) -> Iterator[str]:
    direction = _DIRECTIONS.get(search.configured[1].direction) if verdict != NOT_REPRODUCED else ""
    yield (
        f"{search.table.name} is {verdict} {'under' if verdict == UNDETERMINED else 'by'} the "
        f"configured analysis: {_describe_match(*search.configured)}"
        f"{f', but with {direction}' if direction else ''}."
    )
    is_counts = bool(search.fit.model.selection.counts)
    # Each test for counts estimates the changes in its own way, so they alone show it.
    shows_test = is_counts or (explained != ["change"] and search.shows_test)
    choices, match = (
        format_list(_iterate_choices(search, shows_test)),
        _describe_match(*search.best),
    )
    if explained == list(search.table.headings):
        yield f"It is explained by {choices}: {match}."
        yield _describe_ties(search)
        yield "" if shows_test else "It holds only changes, so it does not show the test."
    elif explained:
        quantities = " and ".join(_QUANTITY_LABELS[name] for name in explained)
        yield f"No variant reproduces it. With the closest, {match}."
        yield f"Its {quantities} alone are explained by {choices}."
        yield _COUNT_LIMITS if is_counts else ""
    elif (best_verdict := judge_comparison(search.best[1])) == UNDETERMINED:
        yield "Its rows are too few, or its numbers too coarse, to tell one analysis from another."
    else:
        yield f"No variant reproduces it. With the closest, {match}."
        is_close = is_counts and search.best[0].change_fraction >= MIN_PARTIAL_FRACTION
        yield f"That is with {choices}." if is_close or best_verdict != NOT_REPRODUCED else ""
        yield from _describe_count_differences(search) if is_counts else ()
    yield from _describe_table(search.table)


def describe_procedure(search: Search) -> str:
    table = search.table
    columns = (
        f"'{heading}' as the {_QUANTITY_LABELS[key]}" for key, heading in table.headings.items()
    )
    id_name = ID_NAMES[search.fit.model.row_name] if table.id_kind == "probe" else table.id_kind
    text = (
        f"The rows were matched by {id_name}, with {format_list(columns)}. A row matches "
        "when all these agree at their printed precision, and a table is reproduced when "
        f"{MIN_FRACTION:.0%} of its rows do. The search does not change genes.tsv."
    )
    limit = f" Above {MAX_SAMPLES} samples, dropped and relabelled ones are not searched for."
    return text + limit * (not search.has_sample_edits)


def build_settings(search: Search, explained: list[str]) -> dict[str, Any]:
    """Return the keys to add to the configuration; none if no variant explains the table."""
    (trial, comparison), model = search.best, search.fit.model
    if not explained:
        return {}
    keys = ["transform"] * (search.builder.scale == "linear") + ["normalize", "method"]
    settings = dict(trial.candidate.variant) | {key: trial.choices[key] for key in keys}
    if explained == ["change"] and not model.selection.counts:
        settings = {k: v for k, v in settings.items() if k not in ("method", "treat_threshold")}
    if "exclude" in settings:
        earlier = (note.samples for note in model.dataset.notes if note.topic == EXCLUSION_TOPIC)
        settings["exclude"] = [*next(earlier, ()), *settings["exclude"]]
    if comparison.direction == REVERSED and model.settings.test:
        groups = model.settings.model_dump() | settings
        settings |= {"reference": groups["test"], "test": groups["reference"]}
    return settings
