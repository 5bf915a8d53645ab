"""Archives of an invented run, and all that `verify` checks before it runs one."""

import hashlib
import json
import shutil
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
import yaml

from degbench import InputError, archive_run, load_dataset, verify_run
from degbench.common.files import hash_file
from degbench.pipeline.config import load_settings
from degbench.pipeline.manifest_output import write_manifest
from degbench.pipeline.records import JobRecord
from degbench.provenance.tables import compare_tables
from degbench.settings.workflow import WorkflowSettings
from degbench.sources.download.lock import DownloadLock
from tests.provenance.support import (
    REVISED,
    invoke_command,
    read_members,
    write_consistent_zip,
    write_members,
)
from tests.sources.support import ACCESSION, MATRIX
from tests.support import ROOT, TUMOR

TABLE = "results/genes.tsv"


@pytest.fixture
def directory(tmp_path, start_mirror):
    """A run whose inputs lie outside its directory, and two of them have one name."""
    start_mirror()
    directory = tmp_path / "project/run"
    files = {"a/sheet.tsv": "1", "b/sheet.tsv": "2", "plugin.py": "3", f"run/{TABLE}": "x\n1.5\n"}
    files["run/results/report.html"] = f"<p>{directory.parent}/plugin.py raised"
    files["run/results/intermediate/data"] = files["run/results/my notes.txt"] = ""
    for name, text in files.items():
        (path := directory.parent / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    dataset = {"source": ACCESSION, "samples": "a/sheet.tsv", "annotation": "b/sheet.tsv"}
    config = {"datasets": {"d": dataset | {"contrasts": {"c": TUMOR}}}, "plugins": "plugin.py"}
    load_dataset(ACCESSION, lock_file=(lock := directory / "downloads.lock.json"))
    record = JobRecord(
        arguments="",
        downloads=DownloadLock(lock).read_checksums(),
        outputs={name: hash_file(directory / name) for name in (TABLE, "results/report.html")},
    )
    settings = WorkflowSettings.parse(config).anchor_paths(directory.parent)
    write_manifest(directory, settings, [record], is_complete=True)
    return directory


@pytest.fixture
def members(directory, tmp_path):
    archive_run(directory, tmp_path / "run.zip", license="CC0-1.0")
    return read_members(tmp_path / "run.zip")


def test_an_archive_is_a_crate_without_absolute_paths(members, tmp_path):
    assert not [name for name, content in members.items() if bytes(tmp_path) in content]
    config = yaml.safe_load(members["config.yaml"])
    paths = [config["datasets"]["d"][key] for key in ("samples", "annotation")]
    assert [members[path] for path in (*paths, *config["plugins"])] == [b"1", b"2", b"3"]
    assert f"downloads/{MATRIX}" in members and b"\nnumpy==" in members["requirements.txt"]
    assert not [name for name in members if "notes" in name or "intermediate" in name]
    graph = json.loads(members.pop("ro-crate-metadata.json"))["@graph"]
    entities = {entity["@id"]: entity for entity in graph}
    root = entities[entities["ro-crate-metadata.json"]["about"]["@id"]]
    assert {"name", "description", "datePublished"} < set(root)
    assert entities[root["license"]["@id"]]["name"] == "CC0-1.0"
    assert {part["@id"]: entities[part["@id"]]["sha256"] for part in root["hasPart"]} == {
        name: hashlib.sha256(content).hexdigest() for name, content in members.items()
    }


@pytest.mark.parametrize("name", ["config.yaml", "papers.yaml", "papers_cohorts.yaml"])
def test_the_archived_configuration_equals_the_original(tmp_path, name):
    settings = load_settings([ROOT / "config" / name], {})
    (tmp_path / name).write_text(settings.format_yaml())
    assert load_settings([tmp_path / name], {}) == settings
    assert WorkflowSettings.parse(settings.dump_resolved()) == settings


@pytest.mark.parametrize("name", [TABLE, "../a/sheet.tsv", "downloads.lock.json", MATRIX])
def test_a_changed_file_is_named_and_not_archived(directory, cache_directory, tmp_path, name):
    assert invoke_command("verify", directory).exit_code == 0
    ((cache_directory if name == MATRIX else directory) / name).write_bytes(REVISED)
    assert list(verify_run(directory).differences) == [name]
    for arguments in (["verify"], ["archive", "-o", tmp_path / "run.zip"]):
        result = invoke_command(*arguments, directory)
        assert result.exit_code == 1 and name in result.output
    assert not list(tmp_path.glob("*.zip"))


def test_a_moved_run_is_archived_without_its_cache(directory, cache_directory, tmp_path):
    shutil.rmtree(cache_directory)
    archive_run(directory.move(tmp_path / "moved"), tmp_path / "run.zip")
    assert f"downloads/{MATRIX}" in read_members(tmp_path / "run.zip")


def test_a_download_that_fails_its_pin_is_not_archived(directory, tmp_path):
    manifest = json.loads((path := directory / "results/manifest.json").read_text())
    manifest["configuration"]["datasets"]["d"]["sha256"] = "0" * 64
    path.write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="recompressed"):
        archive_run(directory, tmp_path / "run.zip")


def test_each_changed_member_is_named(members, tmp_path):
    for name in members:
        changed = members | {name: members[name] + (b" " if "manifest" in name else b"1")}
        result = invoke_command("verify", write_members(tmp_path / "changed.zip", changed))
        assert result.exit_code == 1 and f"\n{name} " in result.stdout, name


def test_a_plugin_runs_only_on_request(members, tmp_path):
    with pytest.raises(InputError, match=r"inputs/plugin\.py.*--run-plugins"):
        verify_run(tmp_path / "run.zip")


@pytest.mark.parametrize("name", ["../sheet.tsv", "{}/sheet.tsv", "~/sheet.tsv"])
@pytest.mark.parametrize("holder", ["zip", "config.yaml", "results/manifest.json"])
def test_a_path_outside_the_archive_is_refused(members, tmp_path, holder, name):
    name, manifest = name.format(tmp_path), json.loads(members["results/manifest.json"])
    if holder == "zip":
        members[name] = b"1"
    elif holder == "config.yaml":
        members[holder] = members[holder].replace(b"inputs/1/sheet.tsv", name.encode())
        manifest["inputs"][holder] = hashlib.sha256(members[holder]).hexdigest()
    else:
        manifest["inputs"][name] = "0" * 64
    write_consistent_zip(tmp_path / "changed.zip", members, manifest)
    with pytest.raises(InputError, match="lies outside it"):
        verify_run(tmp_path / "changed.zip")
    assert not (tmp_path / "sheet.tsv").exists()


def test_an_unusable_zip_is_refused(tmp_path):
    with ZipFile(path := tmp_path / "zeros.zip", "w", ZIP_DEFLATED) as archive:
        archive.writestr("zeros", bytes(2**26))
    with pytest.raises(InputError, match="exceeds the limit"):
        verify_run(path)
    content = write_members(path, {"table": b"123456"}).read_bytes()
    for changed, message in (
        (content, "no results/manifest.json"),
        (content[:-30], "complete zip"),
        (content.replace(b"123456", b"123457"), "Cannot unpack table"),
    ):
        path.write_bytes(changed)
        with pytest.raises(InputError, match=message):
            verify_run(path)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["a 2.0000001 1e-30", "b 1e-17 NA"], ""),
        (["b 0 NA", "a 2 1e-30"], ""),
        (["a 2.0001 1e-30", "b 0 NA"], "2.0001 for 'change' in line 2"),
        (["a 2 2e-30", "b 0 NA"], "'p_value'"),
        (["a 2 1e-30", "b 0 1"], "'p_value' in line 3"),
        (["a 2 1e-30", "c 0 NA"], "'probe'"),
        (["a 2 1e-30"], "number of rows"),
    ],
)
def test_tables_are_compared_within_the_tolerance(write_file, rows, expected):
    stored, rerun = (
        write_file("\n".join(["probe change p_value", *lines]).replace(" ", "\t"), name)
        for name, lines in {"stored": rows, "rerun": ["a 2.0 1e-30", "b 0.0 NA"]}.items()
    )
    actual = compare_tables(stored, rerun, 1e-6)
    assert expected in actual and bool(actual) == bool(expected)
