import io
import shutil

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

from degbench.cli.commands import main
from degbench.settings.contrast import ContrastSettings, PreprocessingSettings, SourceSettings
from tests.support import CLEAN, DATA, ROOT, write_study

GROUPS = ["--by", "disease state", "--reference", "normal", "--test", "tumor"]


def run_compare(*arguments):
    return CliRunner().invoke(main, ["compare", *map(str, arguments)], catch_exceptions=False)


def read_genes(result):
    assert result.exit_code == 0, result.stderr
    return pd.read_csv(io.StringIO(result.stdout), sep="\t", index_col=0)


def test_planted_changes_are_found_with_their_direction():
    result = run_compare(CLEAN, *GROUPS)
    genes = read_genes(result)
    truth = pd.read_csv(DATA / "cases/clean/truth.tsv", sep="\t", index_col=0)
    assert list(genes.columns[:9]) == [
        *("symbol", "log2_fold_change", "mean_expression", "statistic", "p_value", "fdr"),
        *("standard_error", "ci_low", "ci_high"),
    ]
    assert genes["p_value"].is_monotonic_increasing
    assert_allclose(genes["log2_fold_change"][truth.index], truth.iloc[:, -1], atol=1e-5)
    assert ((genes["ci_low"] * genes["ci_high"] > 0) == (genes["p_value"] < 0.05)).all()
    assert "tumor" in result.stderr and "minus" in result.stderr


def test_a_small_variable_group_switches_the_default(tmp_path):
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(2000, 20)) * np.repeat([0.2, 0.5], [15, 5])
    study = write_study(tmp_path, rng.normal(8, 1.5, (2000, 1)) + noise, "a" * 15 + "b" * 5)
    default, pooled = run_compare(*study), run_compare(*study, "--method", "limma")
    assert "Joint t, because" in default.stderr
    assert (read_genes(default)["p_value"] < 0.05).mean() == pytest.approx(0.05, abs=0.02)
    assert (read_genes(pooled)["p_value"] < 0.05).mean() > 0.12


@pytest.mark.parametrize("method", ["t_type", "wilcoxon", "sam"])
def test_a_design_too_small_for_its_level_says_so(tmp_path, method):
    values = np.random.default_rng(1).normal(8, 1, (500, 6))
    result = run_compare(*write_study(tmp_path, values, "aaabbb"), "--method", method)
    assert read_genes(result)["fdr"].min() > 0.05
    assert "cannot go below" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ([CLEAN, *GROUPS[:-1], "tumour"], ["tumour", "tumor", "normal"]),
        ([CLEAN, "--by", "state", *GROUPS[2:]], ["state", "disease state", "batch"]),
        ([CLEAN, *GROUPS[:-1], "*"], ["GSM90000001", "both"]),
        ([CLEAN, *GROUPS, "--where", "age=4*"], ["two"]),
        ([CLEAN, *GROUPS, "--where", "age"], ["FIELD=VALUE"]),
        ([CLEAN, *GROUPS, "--method", "lima"], ["lima", "limma"]),
        ([CLEAN, *GROUPS[:-2]], ["'test'"]),
        (["absent.tsv", *GROUPS], ["absent.tsv"]),
    ],
)
def test_bad_input_gets_one_message_and_no_result(tmp_path, arguments, named):
    result = run_compare(*arguments, "-o", tmp_path / "genes.tsv")
    assert result.exit_code == 1 and not result.stdout and not list(tmp_path.iterdir())
    assert [word for word in named if word not in result.stderr] == []


@pytest.mark.parametrize("name", ["matrix.tsv", "sheet.tsv", "symbols.csv", "my_test.py"])
@pytest.mark.parametrize("spelling", ["{}", "~/{}", "link/{}", "hard_link"])
def test_an_input_is_never_overwritten(tmp_path, monkeypatch, name, spelling):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    study = write_study(tmp_path, np.random.default_rng(2).normal(8, 1, (50, 4)), "aabb")
    (tmp_path / "symbols.csv").write_text("probe,symbol\ng0,TP53\n")
    shutil.copy(ROOT / "example/my_test.py", tmp_path)
    (tmp_path / "link").symlink_to(tmp_path)
    (tmp_path / "hard_link").hardlink_to(tmp_path / name)
    inputs = ["--samples=~/sheet.tsv", "--annotation=~/symbols.csv", "--plugin=~/my_test.py"]
    before = (tmp_path / name).read_bytes()
    result = run_compare("~/matrix.tsv", *inputs, *study[3:], f"--output={spelling.format(name)}")
    assert result.exit_code == 1 and "one of the input files" in result.stderr
    assert (tmp_path / name).read_bytes() == before


def test_every_key_is_an_option():
    keys = {*SourceSettings.model_fields, *PreprocessingSettings.model_fields}
    options = {name for option in main.commands["compare"].params for name in option.opts}
    expected = {f"--{key.replace('_', '-')}" for key in keys | set(ContrastSettings.model_fields)}
    assert expected - options == {"--source"}
