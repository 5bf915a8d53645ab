import errno
import gzip
import hashlib
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from numpy.testing import assert_array_equal

from degbench.common.errors import DownloadError, InputError
from degbench.settings.contrast import SourceSettings
from degbench.sources.download import transfer
from degbench.sources.download.cache import find_entry
from degbench.sources.download.lock import ABSENT
from degbench.sources.load import fetch_source
from tests import servers
from tests.servers import inject_fault
from tests.sources.support import (
    ACCESSION,
    ANNOT,
    ANNOT_PATH,
    CASES,
    CLEAN,
    FAMILY,
    MATRIX,
    MATRIX_PATH,
    SERIES_PATH,
    get_warning_text,
    load_dataset,
)

SETTINGS = SourceSettings(source=[ACCESSION])
CHECKSUM = hashlib.sha256(CLEAN.read_bytes()).hexdigest()
PLATFORM = """^PLATFORM = GPL900001
!platform_table_begin
ID\tGene Symbol
qz0001_at\tSUBMITTED
!platform_table_end
"""
BUSY_FAULTS = ("server error", "forbidden", "no response")
TRANSIENT_FAULTS = {
    "server error": servers.respond_with_status(503),
    "forbidden": servers.respond_with_status(403),
    "web page": servers.respond_with_web_page,
    "no response": lambda handler: None,
    "empty": servers.respond_with_body(b""),
    "truncated gzip": servers.respond_with_body(CLEAN.read_bytes()[:3000]),
    "truncated table": servers.respond_with_body((CASES / "truncated-table" / MATRIX).read_bytes()),
}


def test_a_fetched_series_loads_without_requests(
    start_mirror, cache_directory, clean_dataset, capsys
):
    first = start_mirror()
    states = fetch_source(SETTINGS)
    assert states == {MATRIX: CHECKSUM, ANNOT.name: ABSENT, "GPL900001.txt": ABSENT}
    assert MATRIX in capsys.readouterr().err
    record = json.loads((cache_directory / f"{MATRIX}.json").read_text())
    assert (record["format"], record["url"]) == (1, first + MATRIX_PATH)
    assert record["sha256"] == CHECKSUM
    second = start_mirror()
    data = load_dataset(ACCESSION.lower())
    assert second.requests == []
    assert_array_equal(data.values, clean_dataset.values)
    assert data.description.files[0].retrieved == record["retrieved"]
    assert "GPL900001.annot.gz.json" in data.notes[0].text


def test_a_local_file_causes_no_request(start_mirror):
    server = start_mirror()
    assert fetch_source(SourceSettings(source=[str(CLEAN)])) == {}
    load_dataset(CLEAN)
    assert server.requests == []


@pytest.mark.parametrize("name", TRANSIENT_FAULTS)
def test_a_transient_fault_is_retried(start_mirror, cache_directory, name):
    start_mirror(inject_fault(TRANSIENT_FAULTS[name], times=2))
    fetch_source(SETTINGS)
    assert (cache_directory / MATRIX).read_bytes() == CLEAN.read_bytes()


@pytest.mark.parametrize("name", TRANSIENT_FAULTS)
def test_a_persistent_fault_stops_and_caches_nothing(start_mirror, cache_directory, name):
    server = start_mirror(inject_fault(TRANSIENT_FAULTS[name]))
    with pytest.raises(DownloadError, match="web page" if name == "web page" else "unreachable"):
        fetch_source(SETTINGS)
    assert server.requests == [MATRIX_PATH] * (7 if name in BUSY_FAULTS else 4)
    assert not list(cache_directory.glob(f"{MATRIX}*"))


def test_a_refused_connection_is_unreachable():
    with pytest.raises(DownloadError, match=r"unreachable.*refused"):
        fetch_source(SETTINGS)


def test_an_absent_series_is_requested_again(start_mirror):
    start_mirror(inject_fault(servers.respond_with_status(404), times=3))
    with pytest.raises(DownloadError, match=f"No such accession: {ACCESSION}"):
        fetch_source(SETTINGS)
    assert load_dataset(ACCESSION).values.shape == (240, 10)


def test_retry_after(start_mirror):
    start_mirror(inject_fault(servers.respond_with_status(429, {"Retry-After": 1}), times=1))
    start = time.monotonic()
    fetch_source(SETTINGS)
    assert time.monotonic() - start >= 1


def test_an_excessive_retry_after_is_reported(start_mirror):
    start_mirror(
        inject_fault(
            servers.respond_with_status(429, {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"})
        )
    )
    with pytest.raises(DownloadError, match="Retry-After: Fri"):
        fetch_source(SETTINGS)


@pytest.mark.parametrize("create_fault", [servers.truncate_response, servers.stall_response])
def test_interrupted_transfers_resume(start_mirror, cache_directory, monkeypatch, create_fault):
    monkeypatch.setattr(
        transfer, "DEFAULT_POLICY", replace(transfer.DEFAULT_POLICY, read_timeout=0.3, attempts=2)
    )
    server = start_mirror(inject_fault(create_fault(3000), on=MATRIX))
    fetch_source(SETTINGS)
    assert server.ranges[:3] == [None, "bytes=3000-", "bytes=6000-"]
    assert (cache_directory / MATRIX).read_bytes() == CLEAN.read_bytes()


def test_a_server_without_ranges_restarts_the_transfer(start_mirror, cache_directory):
    start_mirror(
        inject_fault(servers.truncate_response(3000), times=1),
        inject_fault(servers.ignore_range, on=MATRIX),
    )
    fetch_source(SETTINGS)
    assert (cache_directory / MATRIX).read_bytes() == CLEAN.read_bytes()


@pytest.mark.parametrize("size", [100, 100_000])
def test_a_stale_partial_file_is_discarded(start_mirror, cache_directory, size):
    (cache_directory / "partial").mkdir(parents=True)
    (cache_directory / "partial" / MATRIX).write_bytes(b"x" * size)
    start_mirror()
    fetch_source(SETTINGS)
    assert (cache_directory / MATRIX).read_bytes() == CLEAN.read_bytes()


def test_redirects(start_mirror):
    redirect_target = start_mirror()
    start_mirror(inject_fault(servers.redirect_to(redirect_target)))
    fetch_source(SETTINGS)
    assert redirect_target.requests[0] == MATRIX_PATH


def test_proxy_settings(start_mirror, monkeypatch):
    proxy, origin = start_mirror(), start_mirror()
    monkeypatch.setenv("http_proxy", proxy)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    fetch_source(SETTINGS)
    assert (proxy.requests[0], origin.requests) == (origin + MATRIX_PATH, [])


def test_two_runs_share_one_download(start_mirror):
    def respond_slowly(handler):
        time.sleep(0.3)
        handler.send_file()

    server = start_mirror(inject_fault(respond_slowly, on=MATRIX))
    with ThreadPoolExecutor() as pool:
        list(pool.map(fetch_source, [SETTINGS] * 2))
    assert server.requests.count(MATRIX_PATH) == 1


@pytest.mark.parametrize("name", [MATRIX, f"{MATRIX}.json"])
def test_a_damaged_cache_is_repaired(start_mirror, cache_directory, clean_dataset, name):
    server = start_mirror()
    fetch_source(SETTINGS)
    (cache_directory / name).write_bytes(b"damage")
    assert_array_equal(load_dataset(ACCESSION).values, clean_dataset.values)
    assert server.requests.count(MATRIX_PATH) == 2


def test_a_full_disk_is_reported(start_mirror, monkeypatch):
    real_open = Path.open

    def open_on_full_disk(path, mode="r", *args, **kwargs):
        if mode == "wb":
            raise OSError(errno.ENOSPC, "No space left on device")
        return real_open(path, mode, *args, **kwargs)

    start_mirror()
    monkeypatch.setattr(Path, "open", open_on_full_disk)
    with pytest.raises(DownloadError, match=r"No space left.*DEGBENCH_CACHE"):
        fetch_source(SETTINGS)


def test_family_file_is_the_fallback_for_a_matrix(start_mirror, publish_file):
    publish_file(CLEAN, MATRIX_PATH).unlink()
    publish_file(FAMILY, f"{SERIES_PATH}/soft/{FAMILY.name}")
    server = start_mirror()
    fetch_source(SETTINGS)
    server.requests.clear()
    assert (load_dataset(ACCESSION).probes["symbol"] != "").all()
    assert server.requests == []


def test_several_platforms_require_a_selection(start_mirror, publish_file):
    publish_file(CLEAN, MATRIX_PATH).unlink()
    for file in (CASES / "multi-platform").iterdir():
        publish_file(file, f"{SERIES_PATH}/matrix/{file.name}")
    start_mirror()
    for _ in ("before one platform is cached", "and after"):
        for platform in (None, "GPL5"):
            with pytest.raises(InputError, match="GPL900001, GPL900002"):
                load_dataset(ACCESSION, platform=platform)
        assert load_dataset(ACCESSION, platform="gpl900002").values.shape == (60, 6)


def test_annot_file_takes_precedence(start_mirror, publish_file):
    publish_file(ANNOT, ANNOT_PATH)
    server = start_mirror()
    assert load_dataset(ACCESSION).probes["symbol"].iloc[8] == "QZG9"
    assert server.requests == [MATRIX_PATH, ANNOT_PATH]


def test_gzip_encoded_platform_table_is_the_fallback(start_mirror, publish_file, write_file):
    publish_file(write_file(PLATFORM), "/geo/query/acc.cgi")
    start_mirror(inject_fault(servers.respond_with_gzip, on="acc.cgi?targ=self&acc=GPL900001"))
    assert load_dataset(ACCESSION).probes["symbol"].iloc[0] == "SUBMITTED"


@pytest.mark.parametrize(
    "respond",
    [
        servers.respond_with_web_page,
        servers.respond_with_status(500),
        servers.respond_with_body(gzip.compress(PLATFORM[:-9].encode())),
    ],
)
def test_unreachable_annotation_warns_and_is_not_cached(
    start_mirror, publish_file, write_file, respond
):
    publish_file(write_file(PLATFORM), "/geo/query/acc.cgi")
    start_mirror(inject_fault(respond, on="acc.cgi"))
    assert fetch_source(SETTINGS) == {MATRIX: CHECKSUM, ANNOT.name: ABSENT, "GPL900001.txt": None}
    assert "Left blank" in get_warning_text(load_dataset(ACCESSION))
    start_mirror()
    assert None not in fetch_source(SETTINGS).values()
    assert load_dataset(ACCESSION).probes["symbol"].iloc[0] == "SUBMITTED"


def test_a_wrong_bioconductor_archive_is_refused(start_mirror):
    start_mirror(inject_fault(servers.respond_with_body(CLEAN.read_bytes())))
    with pytest.raises(DownloadError, match="not a valid tar archive"):
        load_dataset("spkTools")


def test_status_and_content_errors_share_the_attempts(start_mirror):
    server = start_mirror(
        inject_fault(servers.respond_with_status(503), times=2),
        inject_fault(servers.respond_with_web_page, times=1),
        inject_fault(servers.respond_with_status(503)),
    )
    with pytest.raises(DownloadError, match="503"):
        fetch_source(SETTINGS)
    assert len(server.requests) == 7


def test_a_busy_server_gets_a_minute(start_mirror, monkeypatch):
    delays = []
    monkeypatch.undo()
    monkeypatch.setattr("urllib3.util.retry.time", SimpleNamespace(sleep=delays.append))
    start_mirror(inject_fault(servers.respond_with_status(503)))
    with pytest.raises(DownloadError, match="busy"):
        fetch_source(SourceSettings(source=["GSE9000009"]))
    assert delays == [2, 4, 8, 16, 32]


def test_an_invalid_retry_after_is_ignored(start_mirror):
    start_mirror(inject_fault(servers.respond_with_status(503, {"Retry-After": "soon"}), times=1))
    assert fetch_source(SETTINGS)[MATRIX] == CHECKSUM


def test_a_client_error_is_not_retried(start_mirror):
    server = start_mirror(inject_fault(servers.respond_with_status(401)))
    with pytest.raises(DownloadError, match="HTTP 401"):
        fetch_source(SETTINGS)
    assert len(server.requests) == 1


@pytest.mark.parametrize("suffix", ["", ".json"])
@pytest.mark.parametrize("url_path", [MATRIX_PATH, ANNOT_PATH])
def test_a_deleted_entry_is_downloaded_again(
    start_mirror, publish_file, cache_directory, url_path, suffix
):
    publish_file(ANNOT, ANNOT_PATH)
    server = start_mirror()
    states, name = fetch_source(SETTINGS), Path(url_path).name
    assert list(states) == [MATRIX, ANNOT.name]
    (cache_directory / (name + suffix)).unlink()
    assert find_entry(name, None) is None
    server.requests.clear()
    assert fetch_source(SETTINGS) == states
    assert server.requests == [url_path]


def test_the_cache_module_imports_no_heavy_library():
    code = "import sys, degbench.sources.download.cache; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "degbench.sources.download.cache" in modules
    assert not {"numpy", "pandas", "pyarrow", "requests", "urllib3"} & set(modules)
