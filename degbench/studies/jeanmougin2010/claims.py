"""The claims of Jeanmougin et al. 2010. Our copy lacks its numbers, so they are cited by figure."""

from functools import partial

from degbench.studies.criteria import Claim
from degbench.studies.jeanmougin2010 import checks

_RATE_FIGURE = "power_simulation/figures/false_positive_rate.svg"
_GAIN_FIGURE = "power_simulation/figures/adjusted_power_gain.svg"
_SPIKE_IN_FIGURE = "spike_in/figures/spike_in_1.svg"
_RESAMPLING_FIGURE = "resampling/figures/power.svg"
_POWER_STUDIES = ("power_simulation", "spike_in", "resampling")

CLAIMS = [
    Claim(
        "J1",
        "Gene lists cluster as {Welch, SMVar} and {ANOVA, RVM, limma, VarMixt}, with the control "
        "apart, Wilcoxon between them and SAM in no steady place",
        "Figure 2",
        "In every data set, Ward's tree without SAM has both clusters (so Wilcoxon is in neither)"
        " and the control joins last; SAM's nearest neighbour varies",
        "gene_lists/figures/lists_1.svg",
        {"gene_lists": checks.check_list_clusters},
    ),
    Claim(
        "J2",
        "Welch and Wilcoxon are conservative in small samples",
        "Table 2: ▾",
        "Under M1 at the smallest size, the rate is below 0.045",
        _RATE_FIGURE,
        {"power_simulation": checks.check_conservative_tests},
    ),
    Claim(
        "J3",
        "SMVar inflates false positives",
        "Table 2: ▴",
        "Under M1 at the smallest size, the rate is above 0.055",
        _RATE_FIGURE,
        {"power_simulation": partial(checks.check_inflation, "smvar")},
    ),
    Claim(
        "J4",
        "RVM inflates false positives",
        "Table 2: ▴",
        "Under M1 at the smallest size, the rate is above 0.055",
        _RATE_FIGURE,
        {"power_simulation": partial(checks.check_inflation, "rvm")},
    ),
    Claim(
        "J5",
        "ANOVA, SAM, limma and VarMixt hold the level",
        "Table 2: no mark",
        "Under M1 at every size, the rate is within 0.045 to 0.055",
        _RATE_FIGURE,
        {"power_simulation": checks.check_nominal_level},
    ),
    Claim(
        "J6",
        "In simulation, SMVar leads before adjustment; after it VarMixt, RVM and limma tend to "
        "lead, by a negligible margin over Welch, and Wilcoxon is last",
        "Figure 3",
        "Under M1 with up to 10 per group, each paired difference in power is above 0, and the"
        " margins over Welch are below 0.02",
        _GAIN_FIGURE,
        {"power_simulation": checks.check_simulation_order},
    ),
    Claim(
        "J7",
        "M2 to M4 lead to the same conclusions, and SMVar gives no result under M2",
        "Table 2 and the text",
        "J2, J3, J5 and J6 hold under each model; under M2, SMVar gives p-values for under 2% of"
        " genes",
        _GAIN_FIGURE,
        {"power_simulation": checks.check_other_models},
    ),
    Claim(
        "J8",
        "On the spike-in, VarMixt, RVM, SMVar and limma gain over Welch, SAM matches them, and "
        "Wilcoxon is like the control",
        "Figure 4",
        "In adjusted power without randomising, each gain is above 0; SAM is within 0.02 of limma,"
        " and Wilcoxon of the control",
        _SPIKE_IN_FIGURE,
        {"spike_in": checks.check_spike_in_order},
    ),
    Claim(
        "J9",
        "In resampling, limma, VarMixt and RVM do best",
        "Figure 5",
        "Each beats each of the five other tests in power",
        _RESAMPLING_FIGURE,
        {"resampling": checks.check_resampling_order},
    ),
    Claim(
        "J10",
        "In resampling, Wilcoxon and SAM find nothing",
        "Figure 5",
        "Power is below 0.02. It is also shown with a floor on the p-values",
        _RESAMPLING_FIGURE,
        {"resampling": checks.check_zero_power},
    ),
    Claim(
        "J11",
        "On the spike-in, SMVar and RVM inflate false positives, and Welch and Wilcoxon are"
        " conservative",
        "Stated; not shown",
        "The rates are above 0.055, and below 0.045",
        _SPIKE_IN_FIGURE,
        {"spike_in": checks.check_spike_in_rates},
    ),
    Claim(
        "J12",
        "ANOVA performs like Welch",
        "Figures 3 to 5",
        "Their power (adjusted, except in resampling) differs by less than 0.02 in each study",
        _RESAMPLING_FIGURE,
        dict.fromkeys(_POWER_STUDIES, checks.check_anova_equivalence),
    ),
    Claim(
        "J13",
        "limma and VarMixt consistently improve on Welch in small samples",
        "The paper's conclusion",
        "With up to 10 per group, each beats Welch in power (adjusted, except in resampling) in"
        " each study, and under each of M1 to M4",
        _RESAMPLING_FIGURE,
        dict.fromkeys(_POWER_STUDIES, checks.check_gain_over_welch),
    ),
]
