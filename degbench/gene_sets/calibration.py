"""The error rates of the set tests, on null data from a contrast's own noise."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from degbench.analysis.model import ContrastModel
from degbench.calibration.advice import FDR_MARGIN, HOLDS, INFLATED, UNDETERMINED
from degbench.calibration.loops import ALPHA, RESIDUALS, SPLIT
from degbench.calibration.noise import NoiseModel
from degbench.checks.check import Check
from degbench.common.arrays import Floats
from degbench.common.distributions import fill_missing
from degbench.common.errors import InputError, MethodError
from degbench.common.streams import create_stream
from degbench.gene_sets.matching import MatchedSets
from degbench.gene_sets.table import combine_pairs, gather_genes, split_contrasts
from degbench.methods.numerics.multiplicity import find_discoveries
from degbench.methods.sets.effects import compute_effects
from degbench.methods.sets.statistics import SET_TESTS
from degbench.settings.calibration import CalibrationSettings
from degbench.studies.records import Estimate
from degbench.studies.summary import Summary

_NAME, _STREAM_KEY = "gene_set_calibration", "calibration gene sets"
_METHOD = (
    "No gene changes in these draws, which keep the contrast's design, variances and correlations "
    "between genes. A draw counts as an error if any set is called in it, so that rate should not "
    "exceed the FDR level. The draws are not normalised again."
)


def _draw_p_values(
    noise: NoiseModel, matched: MatchedSets, null: str, settings: CalibrationSettings, seed: int
) -> Iterator[list[Floats]]:
    """Yield each draw's p-values, by test. It has the sets' genes and `settings.genes` others."""
    pool = np.intersect1d(noise.pool, matched.genes.index)
    membership = matched.membership[:, matched.genes.index.get_indexer(pool)]
    is_member, rng = membership.sum(axis=0) > 0, create_stream(seed, _STREAM_KEY, null == SPLIT)
    others = rng.permutation(np.flatnonzero(~is_member))[: settings.genes]
    kept = np.union1d(np.flatnonzero(is_member), others)
    genes, membership = pool[kept], membership[:, kept]
    # Counts keep their weights. Rounding the draws to reads would shift the shallower group.
    _, all_weights = gather_genes(noise.spec, genes)
    for _ in range(settings.draws):
        if null == SPLIT:
            data = noise.split_larger_group(genes, rng)
        else:
            data = noise.sample_null_data(genes, genes, noise.shape.draw_sizes, rng)
        values = fill_missing(data.values)
        weights = None if all_weights is None else all_weights[data.rows]
        effects = [compute_effects(pair, values, weights) for pair in split_contrasts(data.model)]
        yield [
            combine_pairs([test(item, membership).p_value for item in effects])[0]
            for test in SET_TESTS.values()
        ]


def _tabulate_errors(
    model: ContrastModel, matched: MatchedSets, settings: CalibrationSettings
) -> pd.DataFrame:
    if not model.selection.is_logged:
        raise InputError("it needs logarithms, and `transform` is none")
    noise, threshold, rows = NoiseModel(model.spec), model.analysis.fdr, []
    nulls = {RESIDUALS: noise.shape.draw_sizes, SPLIT: noise.shape.split_sizes}
    for null, sizes in filter(lambda item: item[1], nulls.items()):
        outcomes = np.array(
            [
                [(find_discoveries(p, threshold).any(), np.mean(p[p >= 0] < ALPHA)) for p in draw]
                for draw in _draw_p_values(noise, matched, null, settings, model.analysis.seed)
            ]
        )
        for name, (any_calls, rates) in zip(SET_TESTS, outcomes.transpose(1, 2, 0), strict=True):
            rate = Estimate(*np.clip(Estimate.from_gene_outcomes(any_calls), 0, 1))
            verdict = HOLDS if rate.high <= 2 * threshold else UNDETERMINED
            rows.append(
                {"method": name, "null": null, "samples": " v ".join(map(str, sizes))}
                | rate.to_columns("any_set_called")
                | {"false_positive_rate": rates.mean()}
                | {"verdict": INFLATED if rate.low > FDR_MARGIN * threshold else verdict}
            )
    return pd.DataFrame(rows)


def _describe_errors(table: pd.DataFrame, threshold: float) -> str:
    worst = table.groupby("method", sort=False)["any_set_called"].max()
    rates = " and ".join(f"{name} in up to {rate:.1%}" for name, rate in worst.items())
    text = f"On null draws of this contrast's noise, some set is called by {rates}"
    text += f", at a nominal {100 * threshold:g}%."
    if len(inflated := table.loc[table["verdict"] == INFLATED, "method"].unique()):
        text += f" Do not rely on the FDR of {' or '.join(inflated)} here."
    return text


@np.errstate(all="ignore")
def calibrate_gene_sets(
    model: ContrastModel, matched: MatchedSets, settings: CalibrationSettings
) -> Check:
    summary = Summary.create("Gene-set error rates", _METHOD)
    try:
        table = _tabulate_errors(model, matched, settings)
    except (InputError, MethodError) as error:
        summary.outline.conclusion = f"The set tests were not calibrated: {error}."
        summary.tables[_NAME] = pd.DataFrame(columns=["method"])
    else:
        summary.outline.conclusion = _describe_errors(table, model.analysis.fdr)
        summary.add_table(_NAME, table, f"{settings.draws:,} draws from each null")
    return Check(_NAME, summary)
