"""Table 1 of Hirakawa et al. 2008."""

import pandas as pd

from degbench.studies.summary import Summary

COLORECTAL_SERIES = "GSE2509"
CUTOFFS = (2.0, 2.1, 2.2, 2.3, 2.4, 2.5)
PI0 = {"welch": 0.636, "t_type": 0.646, "stabilized_t_type": 0.606}
TABLE1 = {
    "welch": {
        "called": (8221, 7880, 7576, 7294, 6994, 6722),
        "fdr_mean": (0.220, 0.211, 0.202, 0.194, 0.186, 0.180),
        "fdr_median": (0.142, 0.131, 0.121, 0.112, 0.103, 0.097),
    },
    "t_type": {
        "called": (376, 338, 308, 278, 251, 226),
        "fdr_mean": (0.106, 0.103, 0.102, 0.100, 0.099, 0.098),
        "fdr_median": (0.012, 0.010, 0.008, 0.005, 0.003, 0.000),
    },
    "stabilized_t_type": {
        "called": (811, 708, 629, 578, 522, 469),
        "fdr_mean": (0.115, 0.111, 0.108, 0.103, 0.100, 0.097),
        "fdr_median": (0.028, 0.025, 0.019, 0.015, 0.010, 0.008),
    },
}


def add_table1(summary: Summary, calls: pd.DataFrame) -> None:
    published = pd.concat(
        pd.DataFrame({"method": name, "cutoff": CUTOFFS, "pi0": pi0, **TABLE1[name]})
        for name, pi0 in PI0.items()
    )
    table = calls.merge(published, "left", ["method", "cutoff"], suffixes=("", "_published"))
    caption = f"Hirakawa's Table 1, beside the published values for {COLORECTAL_SERIES}"
    summary.add_table("table1", table, caption)
