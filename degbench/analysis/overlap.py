"""Similarity of the tests' gene lists (Jeanmougin et al. 2010)."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from degbench.common.arrays import Bools, Floats

CONTROL = "control"


@dataclass(frozen=True)
class Overlap:
    pairs: pd.DataFrame
    linkage: Floats
    pca: pd.DataFrame
    inertia: Floats


def build_gene_lists(
    p_values: Mapping[str, Floats], threshold: float, rng: np.random.Generator
) -> dict[str, Bools]:
    """Return each test's genes with p < `threshold`, and those of a uniform random control."""
    gene_count = len(next(iter(p_values.values())))
    return {
        name: p < threshold for name, p in {**p_values, CONTROL: rng.random(gene_count)}.items()
    }


def compare_lists(lists: Mapping[str, Bools]) -> Overlap:
    """Compute shared genes, Ward's tree on Jaccard distances, and a PCA of three or more lists."""
    called = np.array(list(lists.values()), dtype=float)
    return compare_shared_counts(list(lists), called @ called.T)


def compare_shared_counts(names: list[str], shared: Floats) -> Overlap:
    """Compute the overlap from the number of genes that each pair of lists shares."""
    from scipy.cluster.hierarchy import linkage

    sizes = shared.diagonal()
    union = sizes[:, None] + sizes - shared
    jaccard = np.where(union > 0, shared, 1) / np.maximum(union, 1)  # empty lists are alike
    pairs = pd.DataFrame(
        {
            "method": np.repeat(names, len(names)),
            "other": np.tile(names, len(names)),
            "size": np.repeat(sizes, len(names)).astype(int),
            "shared": shared.ravel().astype(int),
            "shared_proportion": (shared / np.where(sizes > 0, sizes, np.nan)[:, None]).ravel(),
            "jaccard": jaccard.ravel(),
        }
    )
    centring = np.eye(len(names)) - 1 / len(names)
    variances, axes = np.linalg.eigh(centring @ shared @ centring)
    variances, axes = np.maximum(variances[::-1], 0), axes[:, :-3:-1]
    axes *= np.sign(axes[abs(axes).argmax(axis=0), [0, 1]]) * np.sqrt(variances[:2])
    return Overlap(
        pairs,
        linkage(1 - jaccard[np.triu_indices(len(names), 1)], "ward"),
        pd.DataFrame({"method": names, "pc1": axes[:, 0], "pc2": axes[:, 1]}),
        variances[:2] / (variances.sum() or 1),
    )
