"""The rows of gene_sets.tsv."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from degbench.analysis.model import ContrastModel
from degbench.common.arrays import Floats, Ints
from degbench.common.distributions import fill_missing
from degbench.gene_sets.matching import MatchedSets
from degbench.methods.model.linear_model import LinearModel
from degbench.methods.model.spec import ModelSpec
from degbench.methods.numerics.multiplicity import adjust_p_values
from degbench.methods.sets.effects import Effects, compute_effects
from degbench.methods.sets.statistics import Membership, camera, compute_inflation, fry

_LEADING_GENE_COUNT = 10


def split_contrasts(model: LinearModel) -> list[LinearModel]:
    """Three or more groups have no direction, so each pair of them is tested."""
    if model.contrast_count == 1:
        return [model]
    return [model.select_pair(*pair) for pair in combinations(range(len(model.group_sizes)), 2)]


def combine_pairs(p_values: Sequence[Floats]) -> tuple[Floats, Ints]:
    """Return each set's Bonferroni p-value over the pairs, and the index of its strongest pair."""
    return np.minimum(np.min(p_values, axis=0) * len(p_values), 1), np.argmin(p_values, axis=0)


def gather_genes(spec: ModelSpec, genes: Ints) -> tuple[Floats, Floats | None]:
    """The values and weights of `genes`, as samples × genes. voom is fitted on all genes."""
    spec = spec.weighted
    values = np.vstack([part[0].take(genes, axis=1) for part in spec.group_values])
    return fill_missing(values), None if spec.weights is None else spec.weights.take(genes, axis=1)


def _list_leading_genes(
    z_scores: Floats, names: pd.Series, membership: Membership, signs: Floats
) -> list[str]:
    order = np.argsort(z_scores, kind="stable")
    ranked, sorted_names = membership[:, order].sorted_indices(), names.iloc[order].tolist()
    ranks, edges = ranked.indices.tolist(), ranked.indptr.tolist()
    first_positive, texts = int(np.count_nonzero(z_scores < 0)), []
    for start, end, is_up in zip(edges, edges[1:], (signs > 0).tolist(), strict=False):
        if is_up:
            leading = ranks[max(end - _LEADING_GENE_COUNT, start) : end][::-1]
        else:
            leading = ranks[start : min(start + _LEADING_GENE_COUNT, end)]
        texts.append(", ".join(sorted_names[r] for r in leading if (r >= first_positive) == is_up))
    return texts


def _name_directions(statistics: Floats) -> pd.Series:
    return pd.Series(np.sign(statistics)).map({1: "up", -1: "down"}).fillna("").astype("str")


@np.errstate(all="ignore")
def _test_contrast(effects: Effects, matched: MatchedSets) -> pd.DataFrame:
    membership, sizes = matched.membership, matched.membership.sum(axis=1)
    own, relative = fry(effects, membership), camera(effects, membership)
    columns = {
        "direction": _name_directions(own.statistic),
        "p_value": own.p_value,
        "camera_direction": _name_directions(relative.statistic),
        "camera_p_value": relative.p_value,
        "correlation": (compute_inflation(effects, membership) - 1) / (sizes - 1),
        "mean_change": membership @ effects.estimates / sizes,
        "leading_genes": _list_leading_genes(
            effects.z_scores, matched.genes, membership, own.statistic
        ),
    }
    return pd.DataFrame(columns)


def build_set_table(model: ContrastModel, matched: MatchedSets, shifts: Floats) -> pd.DataFrame:
    """One row per set, strongest first. `shifts` are subtracted from the samples.

    Samples are taken in the order of their ids.
    """
    order = model.samples.index.argsort()
    recoded = model.design.recode_factors(order)
    values, weights = gather_genes(model.spec, matched.genes.index.to_numpy())
    values -= shifts[:, None]
    tables = [
        _test_contrast(compute_effects(pair, values, weights, order), matched)
        for pair in split_contrasts(replace(model.spec.model, design_matrix=recoded))
    ]
    stacked, rows = pd.concat(tables, ignore_index=True), np.arange(len(matched.sets))
    p_values, pairs = combine_pairs([table["p_value"].to_numpy() for table in tables])
    table = stacked.iloc[pairs * len(rows) + rows].set_axis(rows).assign(p_value=p_values)
    table.insert(2, "fdr", adjust_p_values(p_values))
    # camera's columns are for fry's pair, so that a row describes one comparison.
    table["camera_p_value"] = np.minimum(table["camera_p_value"] * len(tables), 1)
    table.insert(5, "camera_fdr", adjust_p_values(table["camera_p_value"].to_numpy()))
    if len(tables) > 1:
        labels = np.array([f"{b} minus {a}" for a, b in combinations(model.design.labels, 2)])
        table["comparison"] = np.where(np.isnan(p_values), "", labels[pairs])
    sets = matched.sets
    table = pd.concat([sets.iloc[:, :2], table, sets.iloc[:, 2:]], axis=1)
    return table.sort_values("p_value", kind="stable", ignore_index=True)
