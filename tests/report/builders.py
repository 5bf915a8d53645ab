"""Build `ContrastTables` from the example data with plain SciPy tests."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from scipy import stats
from scipy.cluster.hierarchy import linkage

from degbench.analysis.result import ContrastSummary, ContrastTables, GroupInfo, MethodOutcome
from degbench.common.notes import Note
from degbench.report.html.parts import ContrastPart
from degbench.sources.dataset import Description, SourceFile
from degbench.studies.summary import Outline, Plot, Summary
from tests.support import ROOT

UNSAFE_TEXT = "_=</script><b>\"a\" & 'b' $x^$ /"


@cache
def _load_example():
    values = pd.read_csv(ROOT / "example/expression.tsv.gz", sep="\t", index_col=0)
    return values.iloc[:, :95].to_numpy(), values.iloc[:, 95:].to_numpy()


def _compute_pca(rows):
    left, singular, _ = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    return left[:, :2] * singular[:2], list(singular[:2] ** 2 / np.sum(singular**2))


def build_tables(probe_count=400, sizes=(8, 6), labels=("B", "T"), name="lineage"):
    """Tile the B and T lineage samples, with added noise, to any shape."""
    rng = np.random.default_rng(0)
    blocks = []
    for index, size in enumerate(sizes):
        source = _load_example()[index % 2]
        block = source[
            np.ix_(np.arange(probe_count) % len(source), np.arange(size) % source.shape[1])
        ]
        blocks.append(block + rng.normal(0, 0.1, block.shape))
    values = np.hstack(blocks)
    ids = [f"S{number}" for number in range(values.shape[1])]
    welch = stats.ttest_ind(blocks[1], blocks[0], axis=1, equal_var=False)
    p_values = {
        "welch": welch.pvalue,
        "anova": stats.ttest_ind(blocks[1], blocks[0], axis=1).pvalue,
        "control": rng.uniform(size=probe_count),
    }
    fold_change = blocks[1].mean(axis=1) - blocks[0].mean(axis=1)
    standard_error = fold_change / welch.statistic
    genes = pd.DataFrame(
        {
            "probe": [f"{number}_at" for number in range(probe_count)],
            "symbol": [f"GENE{number}" if number % 7 else "" for number in range(probe_count)],
            "log2_fold_change": fold_change,
            "mean_expression": values.mean(axis=1),
            "statistic": welch.statistic,
            "p_value": welch.pvalue,
            "fdr": stats.false_discovery_control(welch.pvalue),
            "standard_error": standard_error,
            "ci_low": fold_change - 2 * standard_error,
            "ci_high": fold_change + 2 * standard_error,
            "floored": 0,
            "control": False,
        }
    ).sort_values("p_value")
    top_values = pd.DataFrame(values[genes.index[:50]], columns=ids)
    top_values.insert(0, "probe", genes["probe"].to_numpy()[:50])
    samples = pd.DataFrame({"sample": ids, "title": ids, "group": np.repeat(labels, sizes)})
    quantiles = np.quantile(values, [0.05, 0.25, 0.5, 0.75, 0.95], axis=0)
    samples[["q05", "q25", "median", "q75", "q95"]] = quantiles.T
    samples[["pc1", "pc2"]], sample_inertia = _compute_pca(values[:200].T)

    lists = {method: p < 0.05 for method, p in p_values.items()}
    overlap = pd.DataFrame(
        [(a, b, x.sum(), (x & y).sum()) for a, x in lists.items() for b, y in lists.items()],
        columns=["method", "other", "size", "shared"],
    ).assign(shared_proportion=lambda table: table["shared"] / table["size"])
    membership = np.array(list(lists.values()), float)
    scores, inertia = _compute_pca(membership)
    called = genes[genes["fdr"] <= 0.05]
    called_count = len(called)
    summary = ContrastSummary(
        dataset="leukaemia",
        contrast=name,
        description=Description(title=name, files=(SourceFile("expression.tsv.gz", "ab" * 32),)),
        field="lineage",
        groups=[
            GroupInfo(label=label, size=size) for label, size in zip(labels, sizes, strict=True)
        ],
        adjusted_for=[],
        method="welch",
        fdr_level=0.05,
        probes=probe_count,
        tested=probe_count,
        up=(called["log2_fold_change"] > 0).sum(),
        down=(called["log2_fold_change"] < 0).sum(),
        notes=[
            Note("Scale", "The values are already on a log2 scale."),
            Note("Method", "It was named in the configuration."),
            Note("Outlier", "One sample is unlike its group.", warning=True, samples=("S1",)),
        ],
        methods=[
            MethodOutcome(
                name="welch", label="Welch", citation="Welch (1947)", called=called_count
            ),
            MethodOutcome(
                name="anova",
                label="ANOVA",
                citation="Fisher (1925)",
                caveat="It pools the variances.",
                called=called_count,
                shared_with_main=called_count // 2,
            ),
            MethodOutcome(name="rvm", label="RVM", citation="", failure="The fit diverged."),
        ],
        sample_pca_inertia=sample_inertia,
        overlap_linkage=linkage(membership, "ward").tolist(),
        overlap_pca_inertia=inertia,
        overlap_p_value=0.05,
        relabellings=200,
        enumerated=False,
        seed=1,
    )
    cutoffs = {"cutoff": [2.0, 2.5], "pi0": 0.8, "called": [90, 40], "fdr_mean": [0.2, 0.1]}
    return ContrastTables(
        summary,
        genes.reset_index(drop=True),
        pd.DataFrame(),
        samples,
        samples[["sample", "group"]]
        .merge(pd.DataFrame({"mean_expression": [4.0, 12.0]}), how="cross")
        .assign(offset=0.1, removed=True),
        top_values,
        pd.DataFrame({"method": "welch", **cutoffs, "fdr_median": [0.1, 0.0]}),
        pd.DataFrame({"delta": [0.5, 1.0], "cut_low": [-2.0, -np.inf], "called": [80, 3]}),
        overlap,
        pd.DataFrame({"method": list(lists), "pc1": scores[:, 0], "pc2": scores[:, 1]}),
        intersections=pd.DataFrame({"welch": [1, 1], "anova": [1, 0], "genes called": [9, 4]}),
    )


def clear_tables(tables, *, keep_columns):
    names = [name for name in vars(tables) if name != "summary"]
    empty = {n: getattr(tables, n).head(0) if keep_columns else pd.DataFrame() for n in names}
    return replace(tables, **empty)


def build_study(table):
    """Build a study with a log-scale plot and a table, both of `table`."""
    plot = Plot(name="curve", title="Curve", caption="", kind="curves", x="x", y="y", log_x=True)
    outline = Outline(title="Study", text="Text", captions={"values": "Values"}, plots=[plot])
    return Summary(outline, {"curve": table, "values": table})


def save_part(tables, directory, figures=None, **extras):
    directory.mkdir(parents=True, exist_ok=True)
    tables.save(directory)
    return ContrastPart(directory, figures, **extras)
