"""`load_dataset`, `analyze_contrast` and `calibrate_methods`."""

import copy
import io
import pickle
import re
import runpy

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure
from pandas.testing import assert_frame_equal

import degbench
from degbench.api.options import CalibrationOptions, ContrastOptions, DatasetOptions
from degbench.cli.commands import main
from degbench.common.tables import write_rows
from degbench.settings.calibration import CalibrationSettings
from degbench.settings.contrast import AnalysisSettings, ContrastSettings
from degbench.settings.findings import GeneSetSettings
from degbench.settings.workflow import DatasetSettings
from tests.support import CLEAN, ROOT, TUMOR, read_result_tables, run_workflow, snapshot_files

GROUPS = {"by": "group", "reference": "a", "test": "b"}
QUICK = {"draws": 200, "power_draws": 2, "sizes": [2, 3], "genes": 100}


@pytest.fixture
def study():
    """Linear values with zeros and unequal levels, so that preprocessing rewrites every cell."""
    rng = np.random.default_rng(0)
    logs = rng.normal(8, 2, (400, 1)) + rng.normal(0, 0.3, (400, 8)) + rng.normal(0, 0.5, 8)
    logs[:20, 4:] += 3
    values = np.where(rng.random(logs.shape) < 0.01, 0, (2**logs).round(2))
    ids = [f"s{index}" for index in range(8)]
    frame = pd.DataFrame(values, pd.Index([f"g{index}" for index in range(400)], name="probe"), ids)
    sheet = pd.DataFrame(
        {"group": list("aaaabbbb"), "batch": [1, 2] * 4}, pd.Index(ids, name="sample")
    )
    return frame, sheet


def format_table(table):
    write_rows(table, stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize("kind", ["path", "frame", "anndata", "dataset"])
def test_each_kind_of_source_gives_the_commands_table(tmp_path, study, kind):
    frame, sheet = study
    matrix_path, sheet_path = tmp_path / "matrix.csv", tmp_path / "sheet.csv"
    frame.to_csv(matrix_path)
    sheet.to_csv(sheet_path)
    options = GROUPS | {"adjust_for": "batch:categorical"}
    arguments = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    run = CliRunner().invoke(
        main, ["compare", str(matrix_path), f"--samples={sheet_path}", *arguments]
    )
    originals = copy.deepcopy(study)
    match kind:
        case "path":
            source, options["samples"] = matrix_path, sheet_path
        case "frame":
            source, options["samples"] = frame, sheet
        case "anndata":
            source = pytest.importorskip("anndata").AnnData(frame.T, obs=sheet)
        case "dataset":
            source = degbench.load_dataset(frame, samples=sheet)
    for _ in range(2):  # the second result would differ if the first had changed the source
        result = degbench.analyze_contrast(source, **options)
        assert format_table(result.genes) == run.stdout_bytes
    assert (result.genes["fdr"] < 0.05).sum() >= 15
    assert "were aligned" in " ".join(result.diagnostics["text"])
    assert result.diagnostics["topic"].value_counts().max() <= 2
    for argument, original in zip(study, originals, strict=True):
        assert_frame_equal(argument, original)


def test_a_loaded_data_set_keeps_its_keys_unless_they_are_given_again(study):
    frame, sheet = study
    dataset = degbench.load_dataset(frame, samples=sheet, normalize="none")
    for keys in ({}, {"normalize": "quantile"}, {"exclude": frame.columns[:1]}):
        options = {"normalize": "none"} | keys
        expected = degbench.analyze_contrast(frame, samples=sheet, **options, **GROUPS).genes
        assert_frame_equal(degbench.analyze_contrast(dataset, **keys, **GROUPS).genes, expected)
    assert dataset.values.shape == (400, 8)


def test_values_may_be_numbers_and_booleans(study):
    frame, sheet = study
    sheet = sheet.assign(dose=np.repeat([0, 10], 4), treated=np.repeat([False, True], 4))
    tables = [
        degbench.analyze_contrast(frame, samples=sheet, by=by, reference=first, test=last).genes
        for by in ("group", "dose", "treated")
        for first, last in [(sheet[by].iloc[0], sheet[by].iloc[-1])]
    ]
    assert tables[0].equals(tables[1]) and tables[0].equals(tables[2])


def test_a_decorated_function_is_a_method(study):
    @degbench.method(p_values=False)
    def change(reference, test):
        return test.mean - reference.mean

    result = degbench.analyze_contrast(study[0], samples=study[1], method=change, **GROUPS)
    assert result.method == "change"
    genes = result.genes.dropna(subset="fdr")
    assert len(genes) > 390 and genes["statistic"].equals(genes["log2_fold_change"])


@pytest.mark.parametrize(
    ("transposed", "options", "message"),
    [
        (True, {}, "transposed"),
        (False, {"adjust": "batch"}, "did you mean 'adjust_for'"),
        (False, {"method": "lima"}, "unknown method 'lima'"),
        (False, {"test": "c"}, "no sample has 'c'"),
        (False, {"normalize": "rma"}, "normalize"),
        (False, {"plugins": len}, "@degbench.method"),
    ],
)
def test_bad_input_names_its_cause(study, transposed, options, message):
    frame, sheet = study
    with pytest.raises(degbench.InputError, match=message):
        degbench.analyze_contrast(
            frame.T if transposed else frame, samples=sheet, **GROUPS | options
        )


def test_a_filtered_frame_keeps_its_numeric_ids(study):
    frame = study[0].set_axis(pd.RangeIndex(8_000_000, 8_000_400, name="cluster")).reset_index()
    dataset = degbench.load_dataset(frame[frame.index % 3 == 1], samples=study[1])
    assert dataset.probes.index.tolist() == [str(8_000_000 + row) for row in range(1, 400, 3)]


def test_ids_without_their_leading_zeros_are_refused(study):
    frame, sheet = study[0].set_axis([f"{n:02}" for n in range(6, 14)], axis=1), study[1]
    with pytest.raises(degbench.InputError, match="leading zeros"):
        degbench.load_dataset(frame, samples=sheet.assign(sample=range(6, 14)).set_index("sample"))


def test_a_sample_is_never_taken_for_the_probe_ids(study):
    frame = study[0].reset_index(drop=True).assign(s0=np.arange(400) * 7)
    with pytest.raises(degbench.InputError, match="no probe ids"):
        degbench.load_dataset(frame, samples=study[1])


def test_a_data_sets_fields_may_be_edited_but_not_reordered(study):
    dataset = degbench.load_dataset(study[0], samples=study[1]["group"])
    expected = degbench.analyze_contrast(dataset, **GROUPS).genes
    dataset.samples["dose"] = np.repeat([0.0, 1.0], 4)
    actual = degbench.analyze_contrast(dataset, by="dose", reference=0, test=1).genes
    assert actual.equals(expected)
    dataset.samples.index = dataset.samples.index[::-1]
    with pytest.raises(degbench.InputError, match="reordered"):
        degbench.analyze_contrast(dataset, **GROUPS)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_result_can_be_copied_and_pickled(study, clone):
    result = degbench.analyze_contrast(study[0], samples=study[1], method="sam", **GROUPS)
    before, expected = clone(result), result.tables["sam_delta"]
    assert len(expected) == 10 and before.tables["sam_delta"].equals(expected)
    assert clone(result).genes.equals(result.genes)


def test_every_key_is_a_keyword():
    dataset_keys = set(DatasetSettings.model_fields) - {"source", "contrasts", "truth"}
    dataset_keys.add("lock_file")  # the workflow has its own
    contrast_keys = {*ContrastSettings.model_fields, *AnalysisSettings.model_fields, "plugins"}
    contrast_keys |= set(GeneSetSettings.model_fields)
    calibration_keys = set(CalibrationSettings.model_fields) - {"enabled"}
    assert DatasetOptions.__optional_keys__ == dataset_keys
    assert ContrastOptions.__optional_keys__ == dataset_keys | contrast_keys
    assert CalibrationOptions.__optional_keys__ == dataset_keys | contrast_keys | calibration_keys


@pytest.mark.slow
def test_a_result_writes_the_workflows_files(tmp_path):
    contrast = TUMOR | {"method": "limma"}
    dataset = {"source": str(CLEAN), "exclude": [f"GSM900000{i:02}" for i in (1, 2, 6, 7)]}
    config = {"datasets": {"d": dataset | {"contrasts": {"c": contrast}}}, "calibration": QUICK}
    run = run_workflow(tmp_path, config, "results/datasets/d/c/figures/volcano.svg")
    assert run.returncode == 0, run.stderr
    result = degbench.analyze_contrast(**dataset, **contrast)
    calibration = degbench.calibrate_methods(result, **QUICK)
    result.write(tmp_path / "python/results/datasets/d/c", calibration)
    assert read_result_tables(tmp_path / "python") == read_result_tables(tmp_path)
    expected, actual = (
        set(snapshot_files(d / "results/datasets/d/c")) for d in (tmp_path, tmp_path / "python")
    )
    assert actual == expected | {"report.html"}
    assert calibration.advice in run.stderr and calibration.advice in repr(calibration)
    assert set(calibration.verdicts["verdict"]) >= {"ranking only", "cannot reject"}
    assert all(
        isinstance(f, Figure)
        for f in [result.figures["volcano"], calibration.figures["calibration_power"]]
    )


@pytest.mark.slow
def test_writing_never_replaces_an_input(tmp_path, study):
    study[1].to_csv(tmp_path / "samples.tsv", sep="\t")
    dataset = degbench.load_dataset(study[0][:40], samples=tmp_path / "samples.tsv")
    before = snapshot_files(tmp_path)
    with pytest.raises(degbench.InputError, match="one of the input files"):
        degbench.analyze_contrast(dataset, **GROUPS).write(tmp_path)
    with pytest.raises(degbench.InputError, match="not an earlier result"):
        degbench.analyze_contrast(study[0][:40], samples=study[1], **GROUPS).write(tmp_path)
    assert snapshot_files(tmp_path) == before


def test_a_notebook_shows_users_text_as_text(study):
    frame, sheet = study
    sheet["group"] = sheet["group"].replace("b", "<b>x")
    dataset = degbench.load_dataset(frame.rename(index={"g0": "<i>g0"}), samples=sheet)
    result = degbench.analyze_contrast(dataset, **GROUPS | {"test": "<b>x"})
    for page in (dataset._repr_html_(), result._repr_html_()):
        assert "&lt;b&gt;x" in page and "<b>x" not in page and "<i>g0" not in page
    assert "'<b>x' (n = 4) minus 'a' (n = 4)" in repr(result)


@pytest.mark.slow
def test_the_example_of_the_python_reference_runs(tmp_path, monkeypatch):
    pytest.importorskip("anndata")
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)
    (tmp_path / "example").symlink_to(ROOT / "example")
    (tmp_path / "manual.py").write_text("\n".join(blocks))
    monkeypatch.chdir(tmp_path)
    names = runpy.run_path("manual.py")
    assert (names["result"].genes["fdr"] <= 0.05).sum() == 184
    assert "holds its error rate" in names["calibration"].advice
    assert (tmp_path / "bcr_abl/report.html").exists() and (tmp_path / "volcano.pdf").exists()
