"""How well each study's findings replicate in each other study."""

from collections.abc import Sequence
from itertools import permutations

import pandas as pd

from degbench.replication.study import StudyResult

REPLICATION_LEVEL = 0.05
"""Of the one-sided p-value in the other study."""
_MIN_FINDINGS, _MAX_REVERSED_AGREEMENT = 10, 1 / 3


def _compare_studies(study: StudyResult, other: StudyResult, threshold: float) -> dict[str, object]:
    own, theirs = study.genes.align(other.genes, "inner", axis=0)
    changes, other_changes = own["log2_fold_change"], theirs["log2_fold_change"]
    is_called, agrees = own["fdr"] <= threshold, changes * other_changes > 0
    replicates = agrees & (theirs["p_value"] / 2 < REPLICATION_LEVEL)
    return {
        "study": study.name,
        "other": other.name,
        "shared_genes": len(own),
        "correlation": changes.corr(other_changes),
        "called": is_called.sum(),
        "same_direction": agrees[is_called].mean(),
        "replicated": replicates[is_called].mean(),
    }


def tabulate_concordance(studies: Sequence[StudyResult], threshold: float) -> pd.DataFrame:
    return pd.DataFrame(_compare_studies(*pair, threshold) for pair in permutations(studies, 2))


def find_reversed(concordance: pd.DataFrame) -> list[str]:
    """The studies that disagree on direction with most others that can be compared with them."""
    counts = concordance.assign(agreeing=concordance["called"] * concordance["same_direction"])
    mirrored = counts.rename(columns={"study": "other", "other": "study"})
    pairs = pd.concat([counts, mirrored]).groupby(["study", "other"], sort=False).sum()
    pairs = pairs[pairs["called"] >= _MIN_FINDINGS]
    disagrees = pairs["agreeing"] < _MAX_REVERSED_AGREEMENT * pairs["called"]
    is_reversed = disagrees.groupby("study", sort=False).mean() > 0.5
    return list(is_reversed.index[is_reversed])
