import pytest

from degbench.cli.launcher import build_snakemake_arguments
from degbench.common.errors import InputError
from degbench.pipeline.config import check_methods, load_settings

DATASET = (
    "datasets:\n  d:\n    source: m.tsv\n    contrasts:\n      c: {by: f, reference: a, test: b}\n"
)


def load_config(tmp_path, text, **overrides):
    (tmp_path / "config.yaml").write_text(text)
    settings = load_settings([tmp_path / "config.yaml"], overrides)
    check_methods(settings)
    return settings


def test_values_stay_as_typed(tmp_path):
    text = DATASET.replace("reference: a, test: b", "reference: [no, null], test: [01005, 1.10]")
    contrast = load_config(tmp_path, text).datasets["d"].contrasts["c"]
    assert (contrast.reference, contrast.test) == (["no", "null"], ["01005", "1.10"])


def test_paths_are_relative_to_the_file_and_overrides_win(tmp_path):
    settings = load_config(tmp_path, "Seed: 3\npermutations:\n" + DATASET, fdr=0.1)
    assert settings.datasets["d"].source == [str(tmp_path / "m.tsv")]
    assert (settings.seed, settings.permutations, settings.fdr) == (3, 200, 0.1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("source", "sorce", "datasets.d: unknown key 'sorce' .did you mean 'source'.*platform"),
        ("test: b", "test: b, method: lima", "contrasts.c: unknown method 'lima'.*limma"),
        (", test: b", "", "needs both"),
        ("by: f, ", "", "c.by: this key is required"),
        ("test: b", "test: *b*", "line 5.*quotes"),
        ("test: b", "test: b, test: c", "line 5.*twice"),
        ("  d:", "  ../d:", "becomes a directory"),
        ("m.tsv", "m.tsv\n    scale: log3", "'counts', not 'log3'"),
        (DATASET, "- GSE1", "key: value"),
    ],
)
def test_errors_name_the_key(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        load_config(tmp_path, DATASET.replace(old, new))


@pytest.mark.parametrize(
    ("arguments", "all_cores"),
    [([], True), (["-n", "--config", "seed=2"], True), (["-c1"], False), (["--jobs", "2"], False)],
)
def test_all_cores_unless_told_otherwise(arguments, all_cores):
    assert ("--cores=all" in build_snakemake_arguments([], None, arguments)) == all_cores
