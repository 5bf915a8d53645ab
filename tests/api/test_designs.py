"""Slopes, interactions, random blocks and pairs of groups, against planted truth and R."""

import io
import subprocess

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import degbench
from degbench.cli.commands import main
from degbench.common.errors import InputError

TREATED = {"by": "drug", "reference": "no", "test": "yes"}
GENOTYPE = {"by": "genotype", "reference": "WT", "test": "KO"}
DESIGNS = {
    "slope": {"slope": "dose"},
    "adjusted_slope": {"slope": "dose", "adjust_for": ["genotype", "age:numeric"]},
    "slope_in_subjects": {"slope": "dose", "adjust_for": "mouse:pairs"},
    "interaction": TREATED | {"interaction": GENOTYPE},
    "paired_interaction": TREATED | {"interaction": GENOTYPE, "adjust_for": "mouse:pairs"},
    "groups": {"by": "site", "groups": ["lung", "gut", "skin/hair"], "adjust_for": "age:numeric"},
    "within_blocks": TREATED | {"adjust_for": "mouse:random"},
    "between_blocks": GENOTYPE | {"adjust_for": ["mouse:random", "drug"]},
    "random_interaction": TREATED | {"interaction": GENOTYPE, "adjust_for": "mouse:random"},
    "random_slope": {"slope": "dose", "adjust_for": "mouse:random"},
}


def build_study(missing_rate=0.0, gene_count=600):
    """Eight mice with three samples each. Genes 0–19 follow dose, 20–39 the interaction."""
    rng, mouse = np.random.default_rng(0), np.repeat(np.arange(8), 3)
    dose = rng.permuted(np.tile([0, 5, 20], (8, 1)), axis=1).ravel()
    is_treated, is_mutant = (np.arange(24) + mouse // 2) % 2 == 1, mouse >= 4
    samples = pd.DataFrame(
        {
            "mouse": [f"m{index}" for index in mouse],
            "dose": [f"{amount} mg" for amount in dose],
            "drug": np.where(is_treated, "yes", "no"),
            "genotype": np.where(is_mutant, "KO", "WT"),
            "site": np.resize(["lung", "gut", "skin/hair"], 24),
            "age": rng.uniform(8, 20, 24).round(1),
        },
        index=[f"s{index}" for index in range(24)],
    )
    noise = rng.normal(size=(24, gene_count)) + 0.8 * rng.normal(size=(8, gene_count))[mouse]
    values = rng.normal(9, 1.5, gene_count) + noise * np.sqrt(0.3 / rng.chisquare(8, gene_count))
    values[:, :20] += 0.1 * dose[:, None]
    values[:, 20:40] -= 3 * (is_treated & is_mutant)[:, None]
    values[rng.random(values.shape) < missing_rate] = np.nan
    probes = [f"g{index}" for index in range(gene_count)]
    return pd.DataFrame(values.T, probes, samples.index), samples


def analyze_study(options, missing_rate=0.0, **sheet_changes):
    values, samples = build_study(missing_rate)
    return degbench.analyze_contrast(
        values, samples=samples.assign(**sheet_changes), technical_replicates="none", **options
    )


@pytest.mark.parametrize("name", [n for n in DESIGNS if "slope" in n or "interaction" in n])
@pytest.mark.parametrize("missing_rate", [0, 0.03])
def test_planted_effects_are_found_at_their_size(name, missing_rate):
    genes = analyze_study(DESIGNS[name], missing_rate).genes.set_index("probe")
    first, effect = (0, 0.1) if "slope" in name else (20, -3)
    planted = genes.loc[[f"g{index}" for index in range(first, first + 20)]]
    assert (planted["fdr"] <= 0.05).all()
    assert planted["log2_fold_change"].mean() == pytest.approx(effect, rel=0.05)
    assert (genes.loc[[f"g{index}" for index in range(40, 600)], "fdr"] <= 0.05).sum() <= 4
    has_zero = (genes["ci_low"] < 0) & (genes["ci_high"] > 0)
    assert (has_zero == (genes["p_value"] > 0.05)).all()


@pytest.mark.slow
@pytest.mark.parametrize("name", DESIGNS)
@pytest.mark.parametrize("missing_rate", [0, 0.03])
def test_the_r_script_repeats_limma(tmp_path, name, missing_rate):
    result = analyze_study(DESIGNS[name] | {"method": "limma"}, missing_rate)
    result.write(tmp_path)
    subprocess.run(["Rscript", "reproduce.R"], cwd=tmp_path, check=True)
    theirs = pd.read_csv(tmp_path / "limma_in_r.csv", index_col="probe")
    ours = result.genes.set_index("probe").loc[theirs.index]
    if name == "groups":
        pairs = pd.read_csv(tmp_path / "limma_pairs_in_r.csv")
        columns = result.tables["pairwise"][["log2_fold_change", "statistic", "p_value"]]
        assert_allclose(columns, pairs[["logFC", "t", "P.Value"]], 1e-8)
        assert_allclose(ours["statistic"], theirs["F"], 1e-8)
    else:
        columns = ours[["log2_fold_change", "statistic", "p_value", "ci_low"]]
        assert_allclose(columns, theirs[["logFC", "t", "P.Value", "CI.L"]], 1e-8)


@pytest.mark.slow
def test_each_pair_has_a_gene_table_and_the_f_test_has_no_direction(tmp_path):
    result = analyze_study(DESIGNS["groups"])
    result.write(tmp_path)
    names = ["gut_minus_lung.tsv", "skin_hair_minus_gut.tsv", "skin_hair_minus_lung.tsv"]
    assert sorted(path.name for path in (tmp_path / "pairwise").iterdir()) == names
    table = pd.read_csv(tmp_path / "pairwise" / names[1], sep="\t")
    assert list(table) == list(result.genes)
    assert_allclose(table["statistic"], result.pairs["gut", "skin/hair"]["statistic"])
    assert " up" not in repr(result)
    assert result.genes["ci_low"].isna().all()
    assert names[1] in (tmp_path / "report.html").read_text()
    analyze_study(TREATED).write(tmp_path)
    assert not list((tmp_path / "pairwise").iterdir())


@pytest.mark.parametrize("method", ["wilcoxon", "sam", "golub", "fold_change"])
def test_a_method_without_a_standard_error_has_no_interval(method):
    genes = analyze_study(TREATED | {"method": method}).genes
    assert genes[["standard_error", "ci_low", "ci_high"]].isna().all(axis=None)
    assert genes["log2_fold_change"].notna().all()


@pytest.mark.parametrize(
    ("options", "changes", "message"),
    [
        ({"slope": "site"}, {}, "`slope`: 'site' is not a number"),
        ({"slope": "dose"}, {"dose": ["", *range(23)]}, "`slope`: 'dose' is missing for s0"),
        ({"slope": "dose"}, {"dose": ["1 h", "2 d"] * 12}, "mixes the units"),
        ({"slope": "dose"}, {"dose": 1}, "two values of 'dose'"),
        ({"slope": "dose", "adjust_for": "dose"}, {}, "both `slope` and in `adjust_for`"),
        ({"slope": "dose"} | TREATED, {}, "'slope' takes the place of"),
        ({"slope": "dose", "method": "welch"}, {}, "welch cannot test a slope"),
        (TREATED | {"interaction": TREATED}, {}, "at least two samples"),
        (TREATED | {"interaction": {"by": "genotype"}}, {}, "interaction.reference"),
        (GENOTYPE | {"adjust_for": "mouse:categorical"}, {}, "give it the type `:random`"),
        (GENOTYPE | {"adjust_for": "cage:random"}, {"cage": ["a"] * 12 + ["b"] * 12}, "confounded"),
        (GENOTYPE | {"adjust_for": "age:random"}, {"age": range(24)}, "no two samples share"),
        (GENOTYPE | {"adjust_for": ["mouse:random", "site:random"]}, {}, "one random block"),
    ],
)
def test_an_impossible_design_is_refused(options, changes, message):
    with pytest.raises(InputError, match=message):
        analyze_study(options, **changes)


@pytest.mark.parametrize(
    "arguments",
    [
        ["by=genotype", "reference=WT", "test=KO"],
        ["by=genotype,reference=WT,test=KO"],
        ['{by: genotype, reference: "WT", test: KO}'],
    ],
)
def test_the_command_takes_an_interaction(tmp_path, arguments):
    values, samples = build_study()
    values.to_csv(tmp_path / "values.csv")
    samples.to_csv(tmp_path / "samples.csv", index_label="sample")
    command = ["compare", f"{tmp_path}/values.csv", f"--samples={tmp_path}/samples.csv"]
    command += [f"--{key}={value}" for key, value in TREATED.items()]
    run = CliRunner().invoke(main, [*command, *(f"--interaction={text}" for text in arguments)])
    actual = pd.read_csv(io.StringIO(run.stdout), sep="\t")
    assert_allclose(actual["statistic"], analyze_study(DESIGNS["interaction"]).genes["statistic"])
    assert "(yes minus no) in KO minus (yes minus no) in WT" in run.stderr


def simulate_null(deviations, blocks=None, **fields):
    """Return the values and sheet of a null study. Each sample has its own noise level."""
    rng, count = np.random.default_rng(1), len(deviations)
    noise = np.array(deviations)[:, None] * rng.normal(size=(count, 4000))
    if blocks is not None:
        noise += 0.7 * rng.normal(size=(count, 4000))[blocks]
        fields["block"] = [f"b{index}" for index in blocks]
    values = rng.normal(9, 1.5, 4000) + noise * np.sqrt(0.5 / rng.chisquare(8, 4000))
    ids = [f"s{index}" for index in range(count)]
    return pd.DataFrame(values.T, [f"g{i}" for i in range(4000)], ids), pd.DataFrame(fields, ids)


UNEQUAL = {"deviations": [1] * 15 + [2] * 3, "drug": ["no"] * 15 + ["yes"] * 3}
RANDOM_BLOCK = TREATED | {"adjust_for": "block:random"}


@pytest.mark.parametrize(
    ("study", "options"),
    [
        (UNEQUAL | {"blocks": [0, 1, 2] * 6}, RANDOM_BLOCK),
        (UNEQUAL | {"blocks": [*range(17), 0]}, RANDOM_BLOCK),
        (UNEQUAL | {"blocks": [*range(9)] * 2}, TREATED | {"adjust_for": "block"}),
        (
            {
                "deviations": [1] * 20 + [2] * 6,
                "blocks": np.arange(26) // 2,
                "drug": ["no", "yes"] * 13,
                "genotype": ["WT"] * 20 + ["KO"] * 6,
            },
            RANDOM_BLOCK | {"interaction": GENOTYPE},
        ),
        (
            {"deviations": [1] * 15 + [2] * 3, "dose": np.repeat([0, 1, 3, 10, 30, 100], 3)},
            {"slope": "dose"},
        ),
        (
            {
                "deviations": [1] * 18 + [2.5] * 2,
                "dose": np.repeat([0, 1, 3, 10, 100], [5, 5, 5, 3, 2]),
            },
            {"slope": "dose"},
        ),
    ],
    ids=["random batches", "one pair", "batches of two", "interaction", "doses", "two high doses"],
)
def test_the_default_holds_where_a_few_samples_are_noisier(study, options):
    values, samples = simulate_null(**study)
    options = options | {"samples": samples, "technical_replicates": "none"}
    default, pooled = (
        (degbench.analyze_contrast(values, method=name, **options).genes["p_value"] < 0.01).mean()
        for name in (None, "limma")
    )
    assert default < 0.018 < pooled


def test_a_group_of_one_subject_is_refused():
    values, samples = simulate_null([1] * 6, [0, 0, 1, 1, 2, 2], drug=["no"] * 4 + ["yes"] * 2)
    with pytest.raises(InputError, match="all samples of 'yes' have one 'block'"):
        degbench.analyze_contrast(values, samples=samples, **RANDOM_BLOCK)


def test_a_slope_names_its_unit_as_typed():
    result = analyze_study({"slope": "dose"}, dose=["0 mM", "5 mM", "20 mM"] * 8)
    assert "per unit of dose (mM)" in repr(result)
