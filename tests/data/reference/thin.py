"""Copy the R reference cases, keeping whole inputs and a thinned set of expected rows.

Usage: python thin.py FULL_REFERENCE_DIRECTORY
"""

import gzip
import shutil
import sys
from pathlib import Path

for expected_path in sorted(Path(sys.argv[1]).glob("*/expected.tsv.gz")):
    target_directory = Path(__file__).parent / expected_path.parent.name
    target_directory.mkdir(exist_ok=True)
    for source_path in expected_path.parent.iterdir():
        shutil.copyfile(source_path, target_directory / source_path.name)
    lines = gzip.decompress(expected_path.read_bytes()).splitlines(keepends=True)
    # The first 50 genes hold the constructed edge cases.
    kept = b"".join(lines[:51] + lines[51::20])
    (target_directory / expected_path.name).write_bytes(gzip.compress(kept, mtime=0))
