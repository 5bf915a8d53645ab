import shutil
from contextlib import ExitStack

import pytest

from degbench.sources.download import transfer
from tests.servers import serve_directory
from tests.sources.support import CLEAN, MATRIX_PATH, load_dataset


@pytest.fixture(scope="session")
def clean_dataset():
    return load_dataset(CLEAN)


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("DEGBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(transfer, "BACKOFF_FACTOR", 0.001)
    return tmp_path / "cache"


@pytest.fixture
def publish_file(tmp_path):
    """Copy a file to the mirror, which initially has the clean series matrix."""

    def copy_file(file, path):
        target = tmp_path / "mirror" / path.lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        return shutil.copyfile(file, target)

    copy_file(CLEAN, MATRIX_PATH)
    return copy_file


@pytest.fixture
def start_mirror(tmp_path, publish_file, monkeypatch):
    """Start a mirror with the given faults, and send downloads to it."""
    with ExitStack() as stack:

        def start_server(*faults, directory=tmp_path / "mirror"):
            address = stack.enter_context(serve_directory(directory, *faults))
            monkeypatch.setenv("DEGBENCH_GEO_URL", f"{address}/geo")
            monkeypatch.setenv("DEGBENCH_BIOCONDUCTOR_URL", f"{address}/bioconductor")
            monkeypatch.setenv("DEGBENCH_ARRAYEXPRESS_URL", f"{address}/arrayexpress")
            return address

        yield start_server


@pytest.fixture
def write_file(tmp_path):
    def write_content(content, name="table.txt"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_content
