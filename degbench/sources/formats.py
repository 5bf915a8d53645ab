"""Detect a file's format from its content."""

import re
from enum import Enum
from pathlib import Path

from degbench.common.errors import InputError
from degbench.sources.files import hash_content, read_head


class Format(Enum):
    SERIES_MATRIX = "a GEO series matrix"
    SOFT = "a GEO SOFT file"
    DATASET = "a GEO DataSet"
    GCT = "a GCT file"
    WORKBOOK = "a workbook"
    TEXT = "plain text"


_WEB_PAGE = re.compile(rb"\s*<(!doctype|html|head|body|\?xml|!--|script|meta|title|h1)", re.I)
_GCT = re.compile(rb'(\xff\xfe|\xfe\xff)?\s*"?#1\.[23]"?[\t ,;]*[\r\n]')
_UNSUPPORTED_SIGNATURES = {
    rb"BZh[1-9]1AY": "compressed with bzip2",
    rb"\xfd7zXZ": "compressed with xz",
    rb"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    rb"%PDF": "a PDF document",
    rb"PAR1\x15": "a Parquet file",
    rb"\x89HDF": "an HDF5 file",
    rb"RD[XA][23]\n|X\n\0\0": "an R data file",
    rb"\[CEL\]|@\0\0\0\x04": "a raw CEL file, which belongs under 'source'",
    rb"(?s).{257}ustar": "a tar archive",
}


def _read_data_head(path: Path) -> bytes:
    head = read_head(path).removeprefix(b"\xef\xbb\xbf")
    if not head.strip():
        raise InputError(f"{path.name} is empty.")
    if _WEB_PAGE.match(head):
        raise InputError(f"{path.name} is a web page (HTML) from a server, proxy or CAPTCHA.")
    return head


def validate_download(path: Path) -> None:
    """For a file of any format: refuse an empty file, a web page and damaged gzip data."""
    _read_data_head(path)
    hash_content(path)


def detect_format(path: Path) -> Format:
    head = _read_data_head(path)
    for signature, description in _UNSUPPORTED_SIGNATURES.items():
        if re.match(signature, head):
            raise InputError(f"{path.name} is {description}. Use a GEO file, text, gzip or xlsx.")
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return Format.WORKBOOK
    if re.match(rb"\s*\^[A-Za-z]+[ \t]*[=\r\n]", head):
        return Format.DATASET if re.search(rb"(?im)^\^DATASET\b", head) else Format.SOFT
    if re.match(rb"(?i)\s*!(series|sample)_\w+\s", head):
        return Format.SERIES_MATRIX
    return Format.GCT if _GCT.match(head.replace(b"\0", b"", 200)) else Format.TEXT
