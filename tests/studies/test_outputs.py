"""The studies' outputs equal those that their settings declare."""

import subprocess
import sys

import numpy as np
import pytest

import degbench
from degbench.common.errors import DegbenchError
from degbench.methods.registry import BUILT_IN_METHODS
from degbench.preprocessing.dataset import preprocess_dataset
from degbench.settings.contrast import AnalysisSettings
from degbench.settings.studies import PAPER_TABLES, Studies
from degbench.settings.workflow import DatasetSettings
from degbench.sources.load import load_source
from degbench.studies.records import Records
from degbench.studies.run import run_study_part
from degbench.studies.summarize import summarize_study
from degbench.studies.verdicts import count_verdicts, judge_claims
from tests.support import ROOT

ANALYSIS = AnalysisSettings(permutations=10)
SHIFTED_GENES = {"replicates": 2, "genes": 400, "changed": 40, "sizes": 10, "jobs": 2}
CONTRASTS = {"data": ["one/c", "two/c"]}
RAW_SETTINGS = {
    "ranking_simulation": SHIFTED_GENES,
    "fdr_simulation": SHIFTED_GENES | {"relabellings": 10},
    "cutoff_table": CONTRASTS | {"relabellings": 10},
    "gene_lists": CONTRASTS,
    "power_simulation": {"replicates": 2, "genes": 100, "sizes": 5, "models": "M1"},
    "power_sensitivity": {"replicates": 2, "genes": 100, "sizes": 5, "models": "M3", "shifts": 1}
    | {"variance_ratios": 2, "small_variances": 0.1, "small_shares": 0.1},
    "spike_in": {"data": ["one", "two"], "replicates": 2},
    "resampling": CONTRASTS | {"replicates": 2, "sizes": 4},
    "noise_benchmark": CONTRASTS | {"replicates": 2, "sizes": [[3, 3]], "methods": "welch"},
    "run_times": {"replicates": 2, "genes": 100},
}


@degbench.method(p_values=False)
def mean_change(reference, test):
    return test.mean - reference.mean


REGISTRY = {**BUILT_IN_METHODS, "mean_change": mean_change}


@pytest.fixture(scope="module")
def datasets(tmp_path_factory):
    directory = tmp_path_factory.mktemp("dataset")
    values = np.random.default_rng(0).normal(0, 0.3, (300, 12)) + np.linspace(5, 12, 300)[:, None]
    values[::20, 6:] += 3
    rows = [("probe", *(f"s{index}" for index in range(12)))]
    files = {
        "source": rows + [(f"g{index}", *row) for index, row in enumerate(values)],
        "samples": [("sample", "group"), *((f"s{index}", "ab"[index // 6]) for index in range(12))],
        "truth": [["probe"], *([f"g{index}"] for index in range(0, 300, 20))],
    }
    paths = {key: directory / f"{key}.tsv" for key in files}
    for key, path in paths.items():
        path.write_text("".join("\t".join(map(str, row)) + "\n" for row in files[key]))
    contrast = {"by": "group", "reference": "a", "test": "b"}
    shared = {key: str(path) for key, path in paths.items()}
    return {
        "one": DatasetSettings(**shared, contrasts={"c": contrast}),
        "two": DatasetSettings(**shared, contrasts={"c": contrast, "d": contrast}),
    }


def run_study(name, datasets, directory, first_source=0, **overrides):
    """Return the summary, and the names of the declared tables and plots."""
    settings, paths = Studies.parse({name: RAW_SETTINGS[name] | overrides}).enabled[name], []
    for source in settings.sources[first_source:]:
        dataset_settings = datasets.get(source.partition("/")[0])
        dataset = dataset_settings and preprocess_dataset(
            load_source(dataset_settings), dataset_settings
        )
        for part in range(1, settings.part_count + 1):
            paths.append(directory / f"{len(paths)}.npz")
            arguments = name, settings, source, part, ANALYSIS, REGISTRY, dataset_settings, dataset
            run_study_part(*arguments).save(paths[-1])
    summary = summarize_study(name, settings, ANALYSIS, REGISTRY, Records.load(paths))
    return summary, settings.table_names, settings.list_plot_names(["mean_change"])


def test_studies_and_claims_produce_exactly_the_declared_outputs(datasets, tmp_path):
    directories = {name: tmp_path / name for name in Studies.model_fields}
    for name, directory in directories.items():
        directory.mkdir()
        summary, table_names, plot_names = run_study(name, datasets, directory)
        summary.save(directory)
        # The first source of spike_in has one comparison, and so no plot of each.
        plot_names = [name for name in plot_names if name != "comparisons_1"]
        assert sorted(plot.name for plot in summary.outline.plots) == plot_names, name
        actual = sorted(path.stem for path in directory.glob("*.tsv"))
        assert actual == sorted([*table_names, *plot_names]), name
        if "data" in RAW_SETTINGS[name] and name != "noise_benchmark":
            assert set(summary.tables.pop("claims")["basis"]) == {"stand-in data"}
            assert all(set(table["data"]) == {"stand-in"} for table in summary.tables.values())
            assert all(plot.warning.startswith("Stand-in: ") for plot in summary.outline.plots)
    del directories["noise_benchmark"]
    assert tuple(judge_claims(directories, {}, REGISTRY).tables) == PAPER_TABLES


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("cutoff_table", {"standard_error_2"}),
        ("gene_lists", {"lists_2"}),
        ("spike_in", {"spike_in_2", "comparisons_2"}),
    ],
)
def test_plots_keep_their_numbers_when_a_source_is_missing(datasets, tmp_path, name, expected):
    summary, table_names, plot_names = run_study(name, datasets, tmp_path, first_source=1)
    assert set(summary.tables) == {*table_names, *expected}
    assert expected < set(plot_names)


def test_a_single_method_has_no_gene_list_plot(datasets, tmp_path):
    summary, *_ = run_study("gene_lists", datasets, tmp_path, methods="welch")
    assert summary.outline.plots == []


def test_method_failures_are_reported(datasets, tmp_path):
    summary, *_ = run_study("power_simulation", datasets, tmp_path, methods=["welch", "golub"])
    assert "golub gave no result in some or all draws" in summary.outline.text
    settings, records = (
        Studies.parse({"run_times": {}}).run_times,
        Records(failures={"sam": "cause"}),
    )
    with pytest.raises(DegbenchError, match=r"sam gave no result.*cause"):
        summarize_study("run_times", settings, ANALYSIS, REGISTRY, records)


def test_claims_are_judged_when_no_study_finished():
    tables = judge_claims({}, {"cutoff_table": "Download failed."}, REGISTRY).tables
    assert set(tables) == {"claims", "claim_parts"}
    assert count_verdicts(tables["claims"]) == "Not run: 25."
    assert tables["claims"].set_index("id").loc["H8", "observed"] == "Download failed."


@pytest.mark.parametrize(
    ("module", "forbidden"),
    [
        ("degbench.studies.run", ("hirakawa2008", "jeanmougin2010")),
        ("degbench.settings.calibration", ("numpy", "pandas")),
    ],
)
def test_module_imports_stay_minimal(module, forbidden):
    command = [sys.executable, "-c", f"import sys, {module}; print(*sys.modules)"]
    imported = subprocess.check_output(command, cwd=ROOT, text=True)
    assert module in imported and not [name for name in forbidden if name in imported]
