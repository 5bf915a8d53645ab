"""Recognise per-sample count files. Planning a run imports this, so it avoids NumPy."""

import re
from contextlib import suppress
from pathlib import Path
from typing import IO

from degbench.sources.archives import read_stream_head
from degbench.sources.counts.names import is_auxiliary_file, is_table_name

_HEAD_SIZE = 2**16
_NESTED_FILES = ("quant.genes.sf", "quant.sf", "abundance.tsv", "*ReadsPerGene.out.tab")
_NUMBER = rb'[\t,; ]"?\d[\d.]*([eE][-+]?\d+)?"?'
_ROW = re.compile(rb'[^!^#\0][^\0]*%b\s*|"?ENS[A-Z]*[GT]\d[^\0]*?%b[\t,;].*' % (_NUMBER, _NUMBER))


def is_count_file(name: str, stream: IO[bytes]) -> bool:
    """Whether its rows end in a number, or have one after an Ensembl id.

    A damaged table counts, so that it is not skipped.
    """
    if is_auxiliary_file(name):
        return False
    if not (head := read_stream_head(stream, _HEAD_SIZE)):
        return is_table_name(name)
    rows = head.strip().splitlines()[1 : -1 if len(head) == _HEAD_SIZE else None][-5:]
    is_geo_file = head.lstrip(b"\xef\xbb\xbf \r\n").startswith((b"!", b"^"))
    return not is_geo_file and 2 * sum(bool(_ROW.fullmatch(row)) for row in rows) > len(rows)


def is_count_path(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as stream:
        return is_count_file(path.name, stream)
    return not path.is_dir() and is_table_name(path.name)


def list_count_paths(directory: Path) -> list[Path]:
    """A tool's file in each sample's subdirectory or, without those, the directory's tables."""
    for pattern in _NESTED_FILES:
        if len(paths := sorted(directory.glob(f"[!.]*/{pattern}"))) > 1:
            return paths
    return sorted(filter(is_count_path, directory.glob("[!.]*")))
