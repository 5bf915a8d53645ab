"""The addresses of GEO's records."""

import re
from urllib.parse import quote

_DIRECTORIES = {"GSE": "series", "GDS": "datasets", "GPL": "platforms", "GSM": "samples"}


def get_record_url(accession: str) -> str:
    prefix, digits = accession[:3], accession[3:]
    directory = f"{_DIRECTORIES[prefix]}/{prefix}{digits[:-3]}nnn/{accession}"
    return f"https://ftp.ncbi.nlm.nih.gov/geo/{directory}"


def get_counts_url(name: str) -> str:
    """NCBI's counts lie directly in their series' bucket."""
    digits = name.partition("_")[0].removeprefix("GSE")
    return f"https://ftp.ncbi.nlm.nih.gov/geo/rnaseq_counts/GSE{digits[:-3]}nnn/{name}"


def locate_supplementary_file(accession: str, name: str) -> tuple[str, str]:
    """The cache entry name and URL of a series' or sample's file."""
    entry_name = re.sub(r"[^A-Za-z0-9_.+-]", "_", name)[-150:]
    if not re.match(rf"{accession}(?!\d)", entry_name):
        entry_name = f"{accession}_{entry_name}"
    return entry_name, f"{get_record_url(accession)}/suppl/{quote(name, safe='')}"
