"""From CEL files to an expression matrix, against R's affy. The arrays are GSE9601's, repeated."""

import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np
from numpy.testing import assert_allclose

from benchmarks.measuring import BenchmarkInputs, Row, Usage, run_command
from degbench.settings.contrast import SourceSettings
from degbench.sources.download.cache import get_cache_directory
from degbench.sources.load import fetch_source

_PACKAGE = "hgu95av2cdf"
# It times and writes what rma.R does.
_PROGRAM = """
import sys, time, numpy, scipy.special, degbench.sources.cel.source, degbench.sources.cel.dataset
from degbench import load_dataset
start = time.perf_counter()
values = load_dataset(sys.argv[1]).values
numpy.append(time.perf_counter() - start, values.T).tofile(sys.argv[2])
"""


def _unpack_inputs(directory: Path) -> tuple[Path, list[Path]]:
    for name in fetch_source(SourceSettings(source=["GSE9601"], use_raw_data=True)):
        if name.startswith((_PACKAGE, "GSE9601_RAW")):
            with tarfile.open(get_cache_directory() / name) as tar:
                tar.extractall(directory)
    return directory / _PACKAGE / "data" / f"{_PACKAGE}.rda", sorted(directory.glob("*.CEL.gz"))


def _measure_program(command: list[object], output: Path, count: int) -> tuple[float, Usage]:
    """The medians of the time that the program reports, and of its whole process's usage."""
    rows = []
    for _ in range(count):
        usage = run_command([*command, output], output.parent)
        rows.append((np.fromfile(output, count=1)[0], *usage))
    seconds, *process = map(median, zip(*rows, strict=True))
    return seconds, Usage(*process)


def measure_rma(inputs: BenchmarkInputs) -> Iterator[Row]:
    definition, files = _unpack_inputs(inputs.scratch)
    own_path, peer_path = inputs.scratch / "own.bin", inputs.scratch / "peer.bin"
    for array_count, repeat_count in ((6, 5), (60, 3), (500, 1)):
        (directory := inputs.scratch / str(array_count)).mkdir()
        for index in range(array_count):
            (directory / f"{index:03}.CEL.gz").symlink_to(files[index % len(files)])
        program: list[object] = [sys.executable, "-c", _PROGRAM, directory]
        seconds, process = _measure_program(program, own_path, repeat_count)
        program = ["Rscript", Path(__file__).with_suffix(".R"), definition, directory]
        peer_seconds, peer_process = _measure_program(program, peer_path, repeat_count)
        assert_allclose(np.fromfile(own_path)[1:], np.fromfile(peer_path)[1:], 0, 1e-9)
        yield {
            "Arrays": array_count,
            "degbench (s)": seconds,
            "Ratio": peer_seconds / seconds,
            "Process (s)": process.seconds,
            "Process ratio": peer_process.seconds / process.seconds,
            "degbench (MB)": process.megabytes,
            "affy (MB)": peer_process.megabytes,
        }
