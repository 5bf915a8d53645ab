import gzip
import hashlib
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_array_equal

import degbench
from degbench import InputError, LockError, check_downloads
from degbench.sources.download.lock import DownloadLock
from tests import servers
from tests.provenance.support import CONTENT, REVISED, invoke_command
from tests.sources.support import (
    ACCESSION,
    ANNOT,
    ANNOT_PATH,
    CLEAN,
    FAMILY,
    MATRIX,
    MATRIX_PATH,
    SERIES_PATH,
)
from tests.sources.test_annotation import GENE_INFO, GENE_INFO_PATH, PLATFORM_PATH, format_platform
from tests.support import TUMOR, snapshot_files

BUSY = servers.respond_with_status(503)


@pytest.fixture
def lock(tmp_path):
    return tmp_path / "downloads.lock.json"


@pytest.fixture
def load_locked(lock):
    return lambda **options: degbench.load_dataset(ACCESSION, lock_file=lock, **options)


@pytest.fixture
def publish_content(publish_file, write_file):
    return lambda content, path=MATRIX_PATH: publish_file(write_file(content), path)


def test_every_download_and_absence_is_locked(start_mirror, publish_content, lock, load_locked):
    publish_content(table := format_platform(["ENTREZ_GENE_ID"], ["22059"]), PLATFORM_PATH)
    publish_content(GENE_INFO, GENE_INFO_PATH)
    server = start_mirror()
    load_locked()
    contents = {
        MATRIX: CONTENT,
        "GPL900001.txt": table.encode(),
        "Mus_musculus.gene_info.gz": gzip.decompress(GENE_INFO),
    }
    expected = {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
    assert DownloadLock(lock).read_checksums() == expected | {ANNOT.name: "absent"}
    assert server not in lock.read_text()
    start_mirror()  # another mirror
    assert set(check_downloads(lock.parent).values()) == {"unchanged"}


def test_a_revision_is_refused_until_accepted(
    start_mirror, publish_content, cache_directory, lock, load_locked
):
    start_mirror()
    original, locked_text = load_locked(), lock.read_text()
    publish_content(REVISED)
    result = invoke_command("downloads", lock)
    assert result.exit_code == 1 and f"{MATRIX}: revised" in result.stdout
    shutil.rmtree(cache_directory)
    options = (f"--{key}={value}" for key, value in TUMOR.items())
    result = invoke_command("compare", ACCESSION, *options, "--lock-file", lock)
    assert result.exit_code == 1 and f"downloads --accept {lock} {MATRIX}" in result.stderr
    assert lock.read_text() == locked_text and not (cache_directory / MATRIX).exists()
    assert invoke_command("downloads", "--accept", lock, MATRIX).exit_code == 0
    assert (load_locked().values != original.values).sum() == 1


def test_recompression_is_no_mismatch_but_fails_a_pin(
    start_mirror, publish_content, cache_directory, load_locked
):
    start_mirror()
    expected = load_locked().values
    publish_content(gzip.compress(CONTENT, 1))
    shutil.rmtree(cache_directory)
    assert_array_equal(load_locked().values, expected)
    with pytest.raises(InputError, match="'sha256' pins"):
        load_locked(sha256=hashlib.sha256(CLEAN.read_bytes()).hexdigest())


@pytest.mark.parametrize("is_pinned", [False, True])
def test_a_wrong_cached_file_is_fetched_again(
    start_mirror, publish_content, cache_directory, load_locked, is_pinned
):
    start_mirror()
    expected = load_locked().values
    shutil.rmtree(cache_directory)
    publish_content(REVISED)
    degbench.load_dataset(ACCESSION)
    publish_content(CLEAN.read_bytes())
    pin = hashlib.sha256(CLEAN.read_bytes()).hexdigest()
    dataset = degbench.load_dataset(ACCESSION, sha256=pin) if is_pinned else load_locked()
    assert_array_equal(dataset.values, expected)


def test_two_lock_files_share_a_cache(start_mirror, publish_content, lock, load_locked):
    server = start_mirror()
    expected, other = load_locked().values, lock.copy(lock.with_name("other.json"))
    publish_content(REVISED)
    check_downloads(other, accept=True)
    assert (degbench.load_dataset(ACCESSION, lock_file=other).values != expected).any()
    server.requests.clear()
    assert_array_equal(load_locked().values, expected)
    assert server.requests == []


@pytest.mark.parametrize("respond", [BUSY, servers.respond_with_status(404)])
def test_a_locked_annotation_has_no_fallback(
    start_mirror, publish_file, publish_content, cache_directory, load_locked, respond
):
    publish_file(ANNOT, ANNOT_PATH)
    publish_content(format_platform(["Symbol"], ["OTHER"]), PLATFORM_PATH)
    start_mirror()
    load_locked()
    shutil.rmtree(cache_directory)
    start_mirror(servers.inject_fault(respond, on="annot.gz"))
    with pytest.raises(LockError, match=f"{ANNOT.name} is locked"):
        load_locked()


@pytest.mark.parametrize("status", [404, 503])
def test_a_locked_fallback_stays_in_use(
    start_mirror, publish_file, publish_content, cache_directory, lock, load_locked, status
):
    publish_file(ANNOT, ANNOT_PATH)
    publish_content(format_platform(["Symbol"], ["OTHER"]), PLATFORM_PATH)
    start_mirror(servers.inject_fault(servers.respond_with_status(status), on="annot.gz"))
    load_locked()
    shutil.rmtree(cache_directory)
    start_mirror()
    assert load_locked().probes["symbol"].iloc[0] == "OTHER"
    if status == 404:
        assert check_downloads(lock, accept=True)[ANNOT.name] == "added"
        assert load_locked().probes["symbol"].iloc[8] == "QZG9"


def test_the_locked_form_of_a_series_is_kept(
    start_mirror, publish_file, cache_directory, load_locked
):
    publish_file(FAMILY, f"{SERIES_PATH}/soft/{FAMILY.name}")
    start_mirror(servers.inject_fault(servers.respond_with_status(404), on="/matrix/"))
    load_locked()
    shutil.rmtree(cache_directory)
    start_mirror()
    assert degbench.load_dataset(ACCESSION).description.files[0].name == MATRIX
    assert load_locked().description.files[0].name == FAMILY.name


@pytest.mark.parametrize("respond", [BUSY, servers.respond_with_web_page])
def test_a_server_fault_is_not_accepted_as_a_revision(start_mirror, lock, load_locked, respond):
    start_mirror()
    load_locked()
    expected = lock.read_text()
    start_mirror(servers.inject_fault(respond))
    result = invoke_command("downloads", "--accept", lock)
    assert result.exit_code == 1 and f"{MATRIX}: not checked" in result.stdout
    assert lock.read_text() == expected


@pytest.mark.parametrize("text", ["<<<<<<< HEAD", json.dumps({"format": 2, "files": {}})])
def test_an_unreadable_lock_file_is_not_replaced(start_mirror, lock, load_locked, text):
    start_mirror()
    lock.write_text(text)
    with pytest.raises(LockError, match="not a readable lock file"):
        load_locked()
    assert lock.read_text() == text


def test_parallel_jobs_lose_no_entry(lock):
    names = [f"file{index}" for index in range(12)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda name: DownloadLock(lock).add_entry(name, "url", "0" * 64), names))
    assert set(DownloadLock(lock).read_entries()) == set(names)


def test_offline_mode_sends_no_request(start_mirror, monkeypatch):
    server = start_mirror()
    monkeypatch.setenv("DEGBENCH_OFFLINE", "1")
    with pytest.raises(degbench.DownloadError, match="DEGBENCH_OFFLINE"):
        degbench.load_dataset(ACCESSION)
    assert server.requests == []


def test_a_cache_of_the_release_is_locked_and_left_alone(
    start_mirror, cache_directory, lock, load_locked
):
    server = start_mirror()
    degbench.load_dataset(ACCESSION)
    record = json.loads((path := cache_directory / f"{MATRIX}.json").read_text())
    expected = record.pop("content_sha256")
    path.write_text(json.dumps(record))
    before, request_count = snapshot_files(cache_directory), len(server.requests)
    load_locked()
    assert DownloadLock(lock).read_checksums()[MATRIX] == expected
    assert (snapshot_files(cache_directory), len(server.requests)) == (before, request_count)


def test_a_platforms_new_samples_are_no_revision(start_mirror, publish_content, lock, load_locked):
    table = format_platform(["Gene Symbol"], ["Trp53"])
    publish_content(table, PLATFORM_PATH)
    start_mirror()
    load_locked()
    publish_content(table.replace("\n", "\n!Platform_sample_id = GSM1\n", 1), PLATFORM_PATH)
    assert check_downloads(lock)["GPL900001.txt"] == "unchanged"
    publish_content(table.replace("Trp53", "Trp63"), PLATFORM_PATH)
    assert check_downloads(lock)["GPL900001.txt"] == "revised"


def test_an_accepted_removal_is_settled(start_mirror, publish_file, lock, load_locked, tmp_path):
    publish_file(ANNOT, ANNOT_PATH)
    start_mirror()
    load_locked()
    next(tmp_path.rglob(f"annot/{ANNOT.name}")).unlink()
    assert check_downloads(lock, accept=True)[ANNOT.name] == "removed"
    load_locked()
    assert set(check_downloads(lock).values()) == {"unchanged"}


def test_a_mirrors_password_is_not_recorded(start_mirror, monkeypatch, cache_directory):
    start_mirror()
    url = os.environ["DEGBENCH_GEO_URL"].replace("://", "://user:secret@")
    monkeypatch.setenv("DEGBENCH_GEO_URL", url)
    description = degbench.load_dataset(ACCESSION).description
    assert "secret" not in str(description) + (cache_directory / f"{MATRIX}.json").read_text()
