import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import degbench
from degbench.analysis.method_result import run_method
from degbench.methods.model.spec import ModelSpec
from degbench.methods.plugins import load_registry
from degbench.methods.registry import BUILT_IN_METHODS
from tests.support import CLEAN, ROOT, TUMOR, list_finished_rules, run_workflow

VALUES = np.random.default_rng(0).normal(8, 1, (200, 9))


def test_a_function_of_raw_values_gets_genes_by_samples():
    @degbench.method(needs="values")
    def student(reference, test):
        result = stats.ttest_ind(test, reference, axis=1)
        reference[:] = 0
        return result

    actual, expected = (
        degbench.score_genes(VALUES[:, :4], VALUES[:, 4:], m) for m in (student, "anova")
    )
    assert_allclose(actual[["statistic", "p_value"]], expected[["statistic", "p_value"]])


@pytest.mark.parametrize("needs", ["summary", "values"])
def test_a_score_gets_the_permutation_fdr(needs):
    @degbench.method(needs=needs, p_values=False)
    def change(reference, test):
        return (
            test.mean - reference.mean if needs == "summary" else test.mean(1) - reference.mean(1)
        )

    data = ModelSpec.from_groups(VALUES.T[:4], VALUES.T[4:] + (np.arange(200) < 20))
    assert_allclose(
        run_method(change, data).fdr, run_method(BUILT_IN_METHODS["fold_change"], data).fdr
    )


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (lambda a, b: 1 / 0, "ZeroDivisionError"),
        (lambda a, b: a.mean, "p_values=False"),
        (lambda a, b: (a.mean[:5], b.mean[:5]), r"200 genes, but returned shape \(2, 5\)"),
        (lambda a, b: (a.mean, "p"), "arrays of 200 numbers"),
        (lambda a, b: (a.mean, b.mean), "between 0 and 1"),
    ],
)
def test_a_fault_is_reported_under_the_functions_name(body, cause):
    body.__name__ = "mine"
    with pytest.raises(degbench.InputError, match=f"mine.*{cause}"):
        degbench.score_genes(VALUES[:, :4], VALUES[:, 4:], degbench.method(body))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def f(:", "SyntaxError"),
        ("def f(a, b): pass", "no function decorated"),
        ("import degbench\n@degbench.method\ndef limma(a, b): pass", "'limma' is taken"),
    ],
)
def test_a_file_that_cannot_be_used_is_named(tmp_path, source, cause):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(degbench.InputError, match=f"mine.py.*{cause}"):
        load_registry([tmp_path / "mine.py"])


@pytest.mark.slow
def test_the_worked_example_joins_tables_studies_and_figures(tmp_path):
    plugin = shutil.copy(ROOT / "example/my_test.py", tmp_path / "my_test.py")
    config = {
        "plugins": "my_test.py",
        "datasets": {"d": {"source": str(CLEAN), "contrasts": {"c": TUMOR}}},
        "calibration": {"draws": 200, "power_draws": 2, "sizes": [3, 8]},
        "studies": {
            "ranking_simulation": {"replicates": 2, "sizes": 3, "models": "constant", "jobs": 1}
        },
    }
    run = run_workflow(tmp_path, config)
    assert run.returncode == 0, run.stderr
    results = tmp_path / "results"
    tables = ["methods.tsv.gz", "permutation_fdr.tsv", "overlap.tsv", "calibration.tsv"]
    for path in [
        *(results / "datasets/d/c" / name for name in tables),
        results / "studies/ranking_simulation/top_share.tsv",
    ]:
        assert "floored_t" in set(pd.read_csv(path, sep="\t")["method"]), path
    for figure in (
        "datasets/d/c/figures/overlap_upset.svg",
        "studies/ranking_simulation/figures/roc_constant.svg",
    ):
        assert "Floored t" in (results / figure).read_text()

    with plugin.open("a") as file:
        file.write("\n@degbench.method\ndef broken(reference, test):\n    raise KeyError('oops')\n")
    run = run_workflow(tmp_path, config)
    assert run.returncode == 0, run.stderr
    assert {"calibrate", "test_genes", "run_study"} <= set(
        list_finished_rules(run)
    ) and "prepare" not in list_finished_rules(run)
    assert "broken gave no result" in run.stderr
    assert "it raised KeyError" in (results / "report.html").read_text()
