"""The cohorts of Jeanmougin et al. 2010, and their Table 3: grades, and run times beside R's."""

import numpy as np
import pandas as pd

from degbench.methods.registry import MethodRegistry
from degbench.studies.criteria import (
    CONSERVATIVE,
    HOLDS_LEVEL,
    INCONCLUSIVE,
    INFLATED,
    NOT_RUN,
    REPRODUCED,
    judge_rates,
)
from degbench.studies.summary import Summary

COHORT_AUTHORS = ("boyault", "soulier", "bertheau", "lamant", "rickman")
# A stated baseline from another machine: 22,283 genes, 5 v 5, one core.
_R_SECONDS = {"sam": 3.4, "rvm": 0.5, "limma": 0.05, "varmixt": 47, "smvar": 1.0}
_R_SECONDS |= {"welch": 3, "anova": 3, "wilcoxon": 3}  # loops of t.test and wilcox.test


def _assign_grades(values: pd.Series, max_good: float, max_fair: float) -> pd.Series:
    conditions = [values <= max_good, values <= max_fair, values > max_fair]
    return pd.Series(np.select(conditions, ["good", "fair", "weak"], "no result"), values.index)


def _grade_rates(rows: pd.DataFrame) -> pd.Series:
    """Grade each method by its worst model. An interval that includes a bound may leave it open."""
    inflated, conservative, holds = (
        judge_rates(rows, bounds) for bounds in (INFLATED, CONSERVATIVE, HOLDS_LEVEL)
    )
    worst_first = [
        ("weak", inflated == REPRODUCED),
        (INCONCLUSIVE, inflated == INCONCLUSIVE),
        ("fair", conservative == REPRODUCED),
        (INCONCLUSIVE, conservative == INCONCLUSIVE),
        ("good", holds != NOT_RUN),
    ]
    conditions = [mask.groupby(rows["method"], sort=False).any() for _, mask in worst_first]
    grades = np.select(conditions, [grade for grade, _ in worst_first], "no result")
    return pd.Series(grades, conditions[0].index)


def grade_methods(rows: pd.DataFrame) -> pd.DataFrame:
    """Return each method's grades and their measures. `rows` hold the models at one size."""
    loss = rows.groupby("model")["adjusted_power"].transform("max") - rows["adjusted_power"]
    measures = rows.assign(loss=loss).groupby("method", sort=False)
    grades = measures.agg(highest_rate=("false_positive_rate", "max"), mean_loss=("loss", "mean"))
    power = _assign_grades(grades["mean_loss"], 0.01, 0.03)
    return grades.assign(false_positives=_grade_rates(rows), power=power)


def add_table3(
    summary: Summary, simulated: pd.DataFrame, ranges: pd.DataFrame | None, registry: MethodRegistry
) -> None:
    """With `ranges`, each grade that was varied is followed by its range."""
    simulated, columns = simulated[simulated["method"].isin(list(registry))], {}
    for name, size in (("small", simulated["size"].min()), ("large", simulated["size"].max())):
        grades = grade_methods(simulated[simulated["size"] == size])
        for quality in ("false_positives", "power"):
            columns[column := f"{quality}_{name}"] = grades[quality]
            if ranges is not None and len(rows := ranges[ranges["subject"] == column]):
                outcomes = rows.set_index("method")["outcomes"]
                columns[f"{column}_range"] = outcomes.reindex(grades.index)
    table = pd.DataFrame(columns).rename_axis("method").reset_index()
    summary.add_table(
        "table3",
        table.assign(needs=[registry[name].needs for name in table["method"]]),
        "Jeanmougin's Table 3, from our simulation with assumed settings. False positives: good if"
        " the rate's interval under every model is within a tenth of the nominal level, fair if it"
        " is only ever lower, weak if it is ever higher. Power: good if the mean adjusted power"
        " over the models is within 0.01 of the best test's, fair within 0.03. Small and large are"
        " the extreme sample sizes. A range counts the grades under other assumed settings",
    )


def add_run_times(summary: Summary, times: pd.DataFrame) -> None:
    ratios = times["seconds"] / times.groupby("size")["seconds"].transform("min")
    r_seconds = times["method"].map(_R_SECONDS).where(times["size"] == 5)
    summary.add_table(
        "run_times",
        times.assign(grade=_assign_grades(ratios, 3, 30), stated_r_seconds=r_seconds),
        "Run times. R's are a stated baseline from another machine, for 22,283 genes at 5 v 5."
        " Good is within three times the fastest test's time, and fair within thirty",
    )
