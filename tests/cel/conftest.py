import pytest

from tests.cel.support import CHANGES, CHIP, NAMES
from tests.cel_builders import FORMATS
from tests.sources.conftest import cache_directory, publish_file, start_mirror

__all__ = ["cache_directory", "publish_file", "start_mirror"]


@pytest.fixture
def mirror(tmp_path, start_mirror):
    """A running mirror that has the definition of `CHIP`."""
    CHIP.write_definition(tmp_path / "mirror")
    return start_mirror()


@pytest.fixture(scope="session")
def scans():
    """Six files in all formats. The last three have `CHANGES`."""
    return {
        name: CHIP.encode_scan(i, {k: v * (i > 2) for k, v in CHANGES.items()}, FORMATS[i % 3])
        for i, name in enumerate(NAMES)
    }


@pytest.fixture
def directory(tmp_path, scans, mirror):
    (directory := tmp_path / "arrays").mkdir()
    for name, content in scans.items():
        (directory / name).write_bytes(content)
    return directory
