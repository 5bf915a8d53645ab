"""Published tables as people have them, made with SciPy from a simulated study."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import degbench
from degbench.cli.commands import main
from degbench.sources.published.numbers import parse_numbers
from tests.support import write_study

GROUPS = {"by": "group", "reference": "a", "test": "b"}
WELCH = {"normalize": "none", "method": "welch"}
SAMPLES = pd.DataFrame({"sample": [f"s{i}" for i in range(10)], "group": list("aaaaabbbbb")})


def simulate_values(seed):
    """Unlogged intensities. The seed changes the noise and keeps the biology."""
    biology, rng = np.random.default_rng(0), np.random.default_rng(seed)
    logs = biology.normal(8, 1.6, (400, 1)) + rng.normal(0, 0.3, (400, 10))
    logs[:60, 5:] += biology.choice([-1, 1], (60, 1)) * biology.uniform(1, 3, (60, 1))
    probes = pd.Index([f"g{i}" for i in range(400)], name="probe")
    return pd.DataFrame(2 ** (logs + rng.normal(0, 0.2, 10)), probes, SAMPLES["sample"].array)


VALUES = simulate_values(1)
SYMBOLS = pd.Series([f"SYM{2 * i // 3}" for i in range(400)], VALUES.index, name="symbol")


def compute_welch(logs, test=("s5", "s6", "s7", "s8", "s9")):
    first, second = logs.filter(test), logs.drop(columns=list(test), errors="ignore")
    result = stats.ttest_ind(first, second, axis=1, equal_var=False)
    genes = pd.DataFrame({"change": first.mean(axis=1) - second.mean(axis=1), "p": result.pvalue})
    return genes.assign(t=result.statistic, fdr=stats.false_discovery_control(genes["p"]))


GENES = compute_welch(np.log2(VALUES)).query("fdr < 0.05")


def check_table(table, **options):
    result = degbench.analyze_contrast(
        VALUES,
        samples=SAMPLES,
        published_table=table,
        **GROUPS | WELCH | {"annotation": SYMBOLS} | options,
    )
    return result.reproduction


def format_table(genes):
    return pd.DataFrame(
        {"logFC": genes["change"].round(3), "P.Value": genes["p"].map("{:.2e}".format)}
    )


@given(st.floats(-1e4, 1e4), st.sampled_from([".0f", ".2f", ".3f", ".2e", "#.3g", ".12g"]))
def test_an_interval_holds_the_printed_value_and_no_other(value, form):
    texts = pd.Series([format(value, form), format(1.5 * value + np.copysign(2, value), form)])
    intervals, is_text = parse_numbers(texts)
    assert not is_text.any()
    assert (intervals.measure_distance(np.array([value, value])) == 0).tolist() == [True, False]


@pytest.mark.parametrize(
    ("text", "inside", "outside"),
    [
        ("<0.001", 1e-9, 0.0011),
        ("≤ .05", 0.05, 0.051),
        ("> 0.9", 1, 0.89),
        ("−1,25", -1.254, -1.256),
        ("1.2 × 10⁻⁵", 1.24e-5, 1.26e-5),
        ("3.0E-08**", 3.04e-8, 3.06e-8),
        ("0.000", 0.0004, 0.0006),
    ],
)
def test_printed_forms(text, inside, outside):
    intervals, _ = parse_numbers(pd.Series([text, text]))
    assert (intervals.measure_distance(np.array([inside, outside])) == 0).tolist() == [True, False]


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["-10090", "1234", "12.35"], [-10086.6, 1234.4, 12.354]),
        (["0.0120", "0.0431", "0.0222", "0.07"], [0.012, 0.0431, 0.0222, 0.0741]),
    ],
)
def test_precision_can_vary_within_a_column(texts, values):
    assert not parse_numbers(pd.Series(texts))[0].measure_distance(np.array(values)).any()


def test_dropped_zeros_do_not_widen_an_interval():
    intervals, _ = parse_numbers(pd.Series(["1.23", "2.47", "3", "5.01", "0"]))
    distances = intervals.measure_distance(np.array([1.23, 2.47, 3.2, 5.01, 0.1]))
    assert (distances == 0).tolist() == [True, True, False, True, False]


def write_supplement(path, genes):
    """A title, signed fold changes, bounds, a subheading and a footnote."""
    folds = (np.sign(genes["change"]) * 2 ** genes["change"].abs()).round(2)
    bounded = genes["p"].map(lambda p: "<0.001" if p < 0.001 else round(p, 3))
    rows = [["Table S1. Changed genes"], [], ["Probe set", "Fold change (b/a)", "P value"], ["Up"]]
    rows += [*zip(genes.index, folds, bounded, strict=True), ["* Welch's test"]]
    with pd.ExcelWriter(path) as writer:
        pd.DataFrame([["a", 1], ["b", 2]]).to_excel(writer, sheet_name="Primers")
        pd.DataFrame(map(pd.Series, rows)).to_excel(
            writer, sheet_name="Genes", header=False, index=False
        )


FORMS = {
    "ratio": lambda g: {"FC": (2 ** g["change"]).round(2), "q-value": g["fdr"].round(5)},
    "log2 called fold change": lambda g: {"Fold Change": g["change"].round(2)},
    "absolute": lambda g: {
        "FC (abs)": (2 ** g["change"].abs()).round(2),
        "Regulation": np.where(g["change"] > 0, "up", "down"),
        "p (Corr)": g["fdr"],
    },
    "volcano": lambda g: {"log2(fold change)": g["change"], "-log10(Pvalue)": -np.log10(g["p"])},
    "t of the other sign": lambda g: {"logFC": g["change"], "t": -g["t"], "lfcSE": 1.0},
    "other words": lambda g: {"log2(b/a)": g["change"], "p_val": g["p"], "p_val_adj": g["fdr"]},
    "thresholds": lambda g: {"log10 FC (FDR<0.05)": (g["change"] * np.log10(2)).round(3)},
    "row numbers": lambda g: {"#": range(len(g)), "pval": g["p"], "padj": g["fdr"]},
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_a_table(form, tmp_path):
    table = pd.DataFrame(FORMS[form](GENES), GENES.index)
    table.to_csv(tmp_path / "table.csv", sep=";", decimal=",")
    result = check_table(tmp_path / "table.csv")
    assert result.verdict == "reproduced" and result.table["configured"][0]
    assert result.table.loc[0, ["match_fraction", "direction"]].tolist() == [1, "as configured"]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ('"logFC" "P.Value"', '"{probe}" {change} {p}'),
        ("ID\tlogFC\tP.Value", "{number}\t{probe}\t{change}\t{p}"),
        ("Probe,log2 fold,P value,\n,change,raw,adjusted", "{probe},{change},{p},{fdr}"),
        ("Table 2. Genes, FDR < 0.05\n,SD,logFC,SD", "{probe},1,{change},2"),
    ],
)
def test_headers(header, row, tmp_path):
    records = GENES.reset_index().reset_index(names="number").to_dict("records")
    (tmp_path / "t.txt").write_text("\n".join([header, *map(row.format_map, records)]))
    result = check_table(tmp_path / "t.txt")
    assert result.verdict == "reproduced" and result.table["change_matches"][0] == 1
    assert len(result.table.filter(like="_matches").columns) == row.count("{") - 1 - ("num" in row)


def test_consecutive_numeric_probe_ids_are_no_row_numbers():
    values = VALUES.set_axis(np.arange(400) + 7892501).rename_axis("probe")
    table = format_table(compute_welch(np.log2(values))).rename_axis("")
    options = {"samples": SAMPLES, "published_table": table, **GROUPS, **WELCH}
    assert degbench.analyze_contrast(values, **options).reproduction.verdict == "reproduced"


@pytest.mark.parametrize("treatment", ["first", "dropped"])
def test_probes_of_several_genes(treatment):
    symbols = SYMBOLS.where(np.arange(400) % 7 > 0, SYMBOLS + " /// OTHER")
    keys = SYMBOLS if treatment == "first" else SYMBOLS.where(symbols == SYMBOLS)
    genes = compute_welch(np.log2(VALUES).groupby(keys).mean()).head(150)
    table = format_table(genes).assign(FDR=genes["fdr"]).rename({genes.index[0]: "3-Sep"})
    result = check_table(table, annotation=symbols)
    assert result.table.loc[0, ["match_fraction", "multiple_symbols"]].tolist() == [1, treatment]
    assert "dates: 3-Sep" in result.conclusion


def test_the_verdict_says_what_was_not_compared():
    result = check_table(pd.DataFrame({"FC": (2 ** GENES["change"].abs()).round(3)}))
    assert "the signs ignored" in result.conclusion and "test" not in result.settings
    result = check_table(pd.DataFrame({"Effect": 1.5, "p": GENES["p"]}))
    assert "Only its p-values were compared. If one of 'Effect' is" in result.conclusion


def test_a_workbook_needs_its_worksheet_named(tmp_path):
    write_supplement(tmp_path / "s1.xlsx", GENES)
    with pytest.raises(degbench.InputError, match=r"Primers, Genes.*published_sheet"):
        check_table(tmp_path / "s1.xlsx")
    result = check_table(tmp_path / "s1.xlsx", published_sheet="genes")
    assert f"{len(GENES)} of {len(GENES)} rows match" in result.conclusion


@pytest.mark.parametrize(
    ("logs", "test", "expected"),
    [
        (
            np.log2(VALUES + 1).drop(columns="s3"),
            "56789",
            {"transform": "log2p1", "excluded_sample": "s3"},
        ),
        (
            np.log2(VALUES / VALUES.median()),
            "256789",
            {"normalize": "median", "relabelled_sample": "s2"},
        ),
        (VALUES, "01234", {"transform": "none", "direction": "reversed"}),
    ],
)
def test_the_printed_settings_reproduce_the_table(logs, test, expected):
    genes = compute_welch(logs, [f"s{digit}" for digit in test]).nsmallest(50, "p")
    options = {"samples": SAMPLES, **GROUPS}
    result = degbench.analyze_contrast(VALUES, published_table=format_table(genes), **options)
    found = result.reproduction
    assert found.verdict == "not reproduced" and len(found.tables["reproduction_rows"]) == 50
    assert found.table.loc[0, list(expected)].to_dict() == expected
    pd.testing.assert_frame_equal(result.genes, degbench.analyze_contrast(VALUES, **options).genes)
    repeated = degbench.analyze_contrast(VALUES, **options | found.settings)
    actual = repeated.genes.set_index("probe").loc[genes.index]
    np.testing.assert_allclose(actual.iloc[:, 1], genes["change"], atol=1e-4)
    np.testing.assert_allclose(actual["p_value"], genes["p"], rtol=1e-3)


def test_a_ratio_of_linear_means_per_averaged_gene():
    linear = 2 ** np.log2(VALUES).groupby(SYMBOLS).mean()
    ratios = linear.iloc[:, 5:].mean(axis=1) / linear.iloc[:, :5].mean(axis=1)
    table = pd.DataFrame({"Ratio": ratios.round(3), "p": compute_welch(np.log2(linear))["p"]})
    best = check_table(table.rename(str.title).rename_axis("Gene").head(40)).table.iloc[0]
    assert best["match_fraction"] == 1 and best["change"] == "ratio of linear means"
    assert best["collapse"] in ("mean before the test", "median before the test")


def test_changes_are_explained_without_the_test():
    genes = compute_welch(np.log2(VALUES.drop(columns="s7"))).head(50)
    result = check_table(format_table(genes.assign(p=genes["p"] ** 0.7)))
    assert "changes alone are explained by log2 values, no normalisation, s7" in result.conclusion
    assert result.settings == {"transform": "log2", "normalize": "none", "exclude": ["s7"]}


def test_non_positive_values_may_have_been_dropped():
    values = VALUES - 30
    logs = np.log2(values[values > 0])
    table = (logs.iloc[:, 5:].mean(axis=1) - logs.iloc[:, :5].mean(axis=1)).round(3).dropna()
    options = {"samples": SAMPLES, "published_table": table.to_frame("logFC"), **GROUPS}
    best = degbench.analyze_contrast(values, **options).reproduction.table.iloc[0]
    assert best[["transform", "match_fraction"]].tolist() == ["log2_positive", 1]


def test_equal_fits_are_named():
    p_values = stats.mannwhitneyu(VALUES.iloc[:, 5:], VALUES.iloc[:, :5], axis=1).pvalue
    result = check_table(pd.DataFrame({"p": p_values.round(4)}, VALUES.index))
    assert result.table["method"][0] == "wilcoxon"
    assert "fit equally well. The table cannot settle transform" in result.conclusion


def test_altered_rows_are_listed():
    table = format_table(GENES).rename({GENES.index[0]: "absent"})
    table.iloc[1, 0] += 0.002
    result = check_table(table)
    assert result.verdict == "partly reproduced" and "No variant reproduces" in result.conclusion
    rows = result.tables["reproduction_rows"].set_index("probe")["configured_differs_in"]
    assert rows.to_dict() == {"absent": "change p_value", GENES.index[1]: "change"}


def test_tables_of_other_data_are_never_reproduced():
    genes = compute_welch(np.log2(simulate_values(2))).nsmallest(20, "p")
    assert check_table(format_table(genes)).verdict == "not reproduced"
    integers = check_table(genes["change"].round().astype(int).head(12).to_frame("logFC"))
    assert integers.verdict == "undetermined" and not integers.settings
    coarse = check_table(pd.DataFrame({"p": "<0.05"}, genes.index))
    assert coarse.table["match_fraction"][0] == 1
    assert coarse.verdict == "undetermined" and not coarse.settings


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda t: t.assign(**{"logFC 2": 1}), "several columns.*logFC, logFC 2"),
        (lambda t: t.set_axis(["Effect", "Sig"], axis=1), "no recognised column"),
        (lambda t: t.rename("x{}".format), "No column.*ids"),
        (lambda t: t.assign(**{"P.Value": 3.5}), "no probability"),
        (lambda t: t.replace({t.iloc[3, 1]: "0.0l"}), "'0.0l' in 'P.Value' is no number"),
    ],
)
def test_refusals(edit, message):
    with pytest.raises(degbench.InputError, match=message):
        check_table(edit(format_table(GENES)))


def test_the_command_writes_the_checks_beside_the_gene_table(tmp_path):
    arguments = write_study(tmp_path, VALUES.to_numpy(), SAMPLES["group"])
    format_table(GENES).set_axis(["Effect", "Sig"], axis=1).to_csv(tmp_path / "table.csv")
    arguments += ["--published-table", tmp_path / "table.csv", "--sensitivity"]
    arguments += [
        "--published-columns",
        "log2_fold_change=effect",
        "--published-columns",
        "p_value=Sig",
    ]
    run = CliRunner().invoke(main, ["compare", *map(str, arguments), "-o", f"{tmp_path}/genes.tsv"])
    assert run.exit_code == 0, run.output
    assert "{transform: log2, normalize: none, method: welch}" in run.stderr
    variants = pd.read_csv(tmp_path / "reproduction.tsv", sep="\t")
    assert list(variants)[:5] == [
        "transform",
        "normalize",
        "method",
        "excluded_sample",
        "match_fraction",
    ]
    assert "The best variant" in (tmp_path / "reproduction_plot.svg").read_text()
    assert len(pd.read_csv(tmp_path / "sensitivity.tsv", sep="\t")) == 400
