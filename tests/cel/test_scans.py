"""The three CEL formats."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from degbench import InputError
from degbench.sources.cel.files import list_cel_files, read_scans
from degbench.sources.cel.scans import parse_scan
from tests.cel.support import HGFOCUS, REFERENCE
from tests.cel_builders import FORMATS, encode_cel
from tests.support import SHARED, needs_shared

CELLS = np.arange(1, 121).reshape(10, 12) / 2
each_format = pytest.mark.parametrize("file_format", FORMATS)


@needs_shared
def test_real_files_give_the_intensities_of_affyio():
    containers = HGFOCUS.parent, HGFOCUS, *SHARED.glob("mirror/geo/series/*/GSE9601/suppl/*")
    files = {file.name: file for path in containers for file in list_cel_files(path)}
    expected = pd.read_csv(REFERENCE / "cel_checks.tsv", sep="\t", index_col=0)
    scans = dict(read_scans({name: files[name] for name in expected.index}))
    for name, row in expected.iterrows():
        scan, columns = scans[name], row["cols"]
        assert (scan.chip, scan.shape) == (row["chip"], (columns, row["rows"]))
        cells = scan.intensities.astype(float)
        actual = [cells.sum(), *cells[[0, 1, columns, 10 + 20 * columns, -1]]]
        assert_allclose(actual, row["sum":"last"].astype(float), 1e-9)


@each_format
def test_a_chip_that_is_not_square(file_format):
    scan = parse_scan("a.CEL", encode_cel("My-Chip_2", CELLS, file_format))
    assert (scan.chip, scan.shape) == ("My-Chip_2", (12, 10))
    assert_array_equal(scan.intensities, CELLS.ravel())


def test_text_is_placed_by_its_coordinates_with_any_line_ending():
    lines = encode_cel("Chip", CELLS, "text").split(b"\r\n")
    start = lines.index(b"[INTENSITY]") + 3
    lines[start : start + 120] = lines[start : start + 120][::-1]
    assert_array_equal(parse_scan("a", b"\n".join(lines)).intensities, CELLS.ravel())
    lines[start] = lines[start + 1]
    with pytest.raises(InputError, match="a is damaged"):
        parse_scan("a", b"\n".join(lines))


@each_format
def test_every_truncation_is_refused(file_format):
    data = encode_cel("Chip", CELLS, file_format)
    for size in range(0, len(data.partition(b"\r\n\r\n[MASKS]")[0]), 7):
        with pytest.raises(InputError, match=r"^a\.CEL is (truncated|not a CEL|empty)"):
            parse_scan("a.CEL", data[:size])


@each_format
@given(st.integers(0, 500), st.binary(min_size=1, max_size=4))
def test_a_damaged_header_gives_a_message_or_a_whole_array(file_format, offset, patch):
    data = encode_cel("Chip", CELLS, file_format)
    with suppress(InputError):
        scan = parse_scan("a", data[:offset] + patch + data[offset + len(patch) :])
        assert scan.intensities.size == CELLS.size


@each_format
def test_a_missing_intensity_is_refused(file_format):
    with pytest.raises(InputError, match="a is damaged"):
        parse_scan("a", encode_cel("Chip", np.where(CELLS == 7, np.nan, CELLS), file_format))
