"""Which columns and rows of a file are samples and probes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import degbench
from degbench.common.errors import InputError
from degbench.sources.tables.sheets import read_sheet
from tests.semantics.builders import join_notes, simulate_study

BY_NAME = {"samples": None, "by": "sample", "reference": "a*", "test": "b*"}


@pytest.mark.parametrize("is_linear", [False, True])
@pytest.mark.parametrize(
    ("template", "simulate"),
    [
        ("{}_SE", lambda rng, x: x * rng.uniform(0.02, 0.06, len(x))),
        ("{} p-value", lambda rng, x: rng.random(len(x)) ** 3),
        ("weight.{}", lambda rng, x: rng.uniform(0.5, 1.2, len(x))),
        ("{}.NBeads", lambda rng, x: rng.poisson(30, len(x))),
        ("{}:uncertainty", lambda rng, x: x * rng.uniform(0.02, 0.06, len(x))),
    ],
)
def test_measures_of_quality_are_not_samples(template, simulate, is_linear):
    study, rng = simulate_study(1, sizes=(3, 4)), np.random.default_rng(0)
    values = 2**study.values if is_linear else study.values
    sides = {template.format(name): simulate(rng, column) for name, column in values.items()}
    table = values.assign(**sides).sort_index(axis=1)
    assert list(degbench.load_dataset(table).samples.index) == list(values)


@pytest.mark.parametrize(
    ("names", "summarize"),
    [
        (("a avg", "b avg"), np.mean),
        (("a_all", "b_all"), np.mean),
        (("aMedian", "bMedian"), np.median),
        (("a_x", "b_x"), lambda x, axis: np.log2(np.mean(2**x, axis=axis))),
    ],
)
@pytest.mark.parametrize("sizes", [(2, 2), (6, 3)])
def test_group_summaries_are_not_samples(names, summarize, sizes):
    study = simulate_study(2, sizes=sizes)
    parts = (study.values.loc[:, mask] for mask in (~study.is_test, study.is_test))
    summaries = {name: summarize(part, axis=1) for name, part in zip(names, parts, strict=True)}
    table = study.values.assign(**summaries).round(2)
    assert list(degbench.load_dataset(table).samples.index) == list(study.values)


def test_the_signal_of_each_sample_is_kept_beside_a_large_sd():
    values, rng = 2 ** simulate_study(3).values, np.random.default_rng(0)
    sds = values * rng.uniform(0.2, 0.5, values.shape)
    table = values.add_suffix("_WT.AVG_Signal").join(sds.add_suffix("_WT.BEAD_STDEV"))
    assert_allclose(degbench.load_dataset(table).values, values)


@pytest.mark.parametrize(
    "names",
    [
        ["WT_1", "WT_2", "SD_1", "SD_2", "max_dose_1", "max_dose_2"],
        ["a", "b", "c", "r1_30min", "SUM159_A", "total RNA"],
        ["p1_SD", "p2_SD", "p3_SD", "p1_HFD", "p2_HFD", "p3_HFD"],
    ],
)
def test_samples_named_like_measures_stay(names):
    values = simulate_study(3, sizes=(3, 3)).values.set_axis(names, axis=1)
    assert list(degbench.load_dataset(values).samples.index) == list(values)


def test_a_selected_column_that_is_unlike_the_samples_is_refused():
    study = simulate_study(4)
    table = study.values.assign(b_extra=np.random.default_rng(0).random(800))
    with pytest.raises(InputError, match=r"b_extra.*exclude"):
        study.analyze(table, **BY_NAME)


@pytest.mark.parametrize("id_name", ["ID", "Gene Symbol", "AffyID", "target"])
@pytest.mark.parametrize("delimiter", ["\t", ","])
def test_an_unnamed_last_column_shifts_no_sample(tmp_path, id_name, delimiter):
    study = simulate_study(5)
    table = study.values.assign(last=study.values.std(axis=1))
    text = table.to_csv(sep=delimiter, index_label=id_name).replace(f"{delimiter}last", "")
    (path := tmp_path / "matrix.txt").write_text(text)
    assert_allclose(degbench.load_dataset(path, samples=study.sheet).values, study.values, 1e-12)
    assert_allclose(degbench.load_dataset(path).values, study.values, 1e-12)
    path.write_text(text.replace(id_name, "Klon"))
    with pytest.raises(InputError, match="header"):
        degbench.load_dataset(path, samples=study.sheet)


@pytest.mark.parametrize("has_symbols", [False, True])
def test_a_short_header_is_aligned_by_the_types_of_its_columns(tmp_path, has_symbols):
    study, path = simulate_study(5), tmp_path / "matrix.tsv"
    table = (values := (2**study.values).round()).astype(int)
    if has_symbols:
        table.insert(0, "Symbol", table.index.str.replace("G", "SYM"))
    with_total = table.assign(last=values.sum(axis=1).astype(int)).to_csv(sep="\t")
    for text in (with_total.replace("\tlast", ""), table.to_csv(sep="\t", index_label=False)):
        path.write_text(text)
        assert_allclose(degbench.load_dataset(path, samples=study.sheet).values, values)


def test_gct_versions_give_values_symbols_and_fields(tmp_path):
    study, path = simulate_study(6, 60, (2, 3)), tmp_path / "values.gct"
    table = study.values.copy()
    table.insert(0, "Description", [f"SYM{index}" for index in range(60)])
    header, rows = table.to_csv(sep="\t", index_label="Name").split("\n", 1)
    path.write_text(f"#1.2\t\t\n60\t5\n{header}\n{rows}")
    dataset = degbench.load_dataset(path)
    assert_allclose(dataset.values, study.values, 1e-12)
    assert dataset.probes["symbol"].iloc[7] == "SYM7"
    path.write_text(f"#1.3\n60\t5\t1\t1\n{header}\ndose\tna\t0\t0\t5\t5\t5\n{rows}")
    assert degbench.load_dataset(path).samples["dose"].tolist() == ["0", "0", "5", "5", "5"]
    path.write_text(f"#1.2\n61\t5\n{header}\n{rows}")
    with pytest.raises(InputError, match="declares 61 rows"):
        degbench.load_dataset(path)


@given(
    label=st.text("βµéüαΔ°–日ñ", min_size=1, max_size=3),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    ending=st.sampled_from(["", "\n"]),
)
def test_unicode_sheets_keep_their_labels(tmp_path_factory, label, encoding, ending):
    path = tmp_path_factory.mktemp("sheet") / "sheet.tsv"
    path.write_text(f"sample\tgroup\ns1\tcontrol\ns2\tTGF-{label}{ending}", encoding)
    assert read_sheet(path)["group"].tolist() == ["control", f"TGF-{label}"]


@pytest.mark.parametrize("label", ["naïve", "5 µM", "café", "37°"])
def test_windows_1252_sheets_keep_their_labels(tmp_path, label):
    (path := tmp_path / "sheet.csv").write_text(f"sample,group\ns1,control\ns2,{label}", "cp1252")
    assert read_sheet(path)["group"].tolist() == ["control", label]


def test_repeated_ids_follow_the_setting():
    study = simulate_study(7)
    table = pd.concat([study.values, study.values.iloc[[5]] + 2])
    with pytest.raises(InputError, match=r"G5.*--duplicate-probes"):
        study.analyze(table)
    level = study.values.iloc[5].mean()
    expected = {"mean": [level + 1], "highest_mean": [level + 2], "keep": [level, level + 2]}
    for setting, levels in expected.items():
        genes = study.analyze(table, duplicate_probes=setting).genes.sort_values("probe")
        rows = genes[genes["probe"].isin(["G5", "G5 (2)"])]
        assert_allclose(rows["mean_expression"], levels)


def test_control_probes_are_marked_and_not_counted():
    study = simulate_study(8)
    study.values.iloc[:3] += 9 * study.is_test
    controls = ["AFFX-BioB-5_at", "DarkCorner", "ERCC-00002"]
    study.values.index = [*controls, *study.values.index[3:]]
    result = study.analyze()
    genes = result.genes
    assert set(genes["probe"].tail(3)) == set(genes.loc[genes["control"], "probe"]) == set(controls)
    assert (genes["fdr"].tail(3) < 1e-6).all()
    assert f"{(genes['fdr'] <= 0.05).sum() - 3} of 797 probes" in join_notes(result)
    assert not result.tables["top_values"]["probe"].isin(controls).any()


def test_genes_blank_in_one_group_are_reported():
    study = simulate_study(9)
    study.values.loc["G4", study.is_test] = study.values.loc["G6"] = np.nan
    result = study.analyze()
    assert result.genes.query("blank_in != ''")[["probe", "blank_in"]].values.tolist() == [
        ["G4", "b"]
    ]
    assert "G4" in join_notes(result, warnings_only=True)
