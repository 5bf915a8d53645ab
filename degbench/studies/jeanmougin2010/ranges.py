"""The range of each verdict and grade over the combinations of `power_sensitivity`."""

import pandas as pd


def _count_outcomes(outcomes: pd.Series) -> str:
    return ", ".join(f"{name} in {count}" for name, count in outcomes.value_counts().items())


def tabulate_ranges(outcomes: pd.DataFrame) -> pd.DataFrame:
    """Return a row per claim, and per method and column of Table 3."""
    groups = outcomes.groupby(["subject", "method"], sort=False, as_index=False)
    return groups.agg(
        combinations=("outcome", "size"),
        outcomes=("outcome", _count_outcomes),
        measure=("measure", "first"),
        minimum=("value", "min"),
        maximum=("value", "max"),
    )


def describe_ranges(ranges: pd.DataFrame) -> dict[str, str]:
    """Return a sentence of evidence for each claim in `ranges`."""
    return {
        row["subject"]: f"In simulation, over {row['combinations']} combinations of the assumed"
        f" settings: {row['outcomes']} ({row['measure']}: {row['minimum']:.3g} to"
        f" {row['maximum']:.3g})."
        for row in ranges[ranges["method"] == ""].to_dict("records")
    }
