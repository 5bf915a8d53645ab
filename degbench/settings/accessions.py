"""Accession patterns. The Snakefile imports this module, so it has no dependencies."""

import re

RAW_LATIN_SQUARE = "SpikeIn"
_PATTERNS = {
    "geo": r"G(SE|DS)[0-9]+",
    "arrayexpress": r"E-[A-Z]{4}-[0-9]+",
    "latin_square": rf"spkTools|SpikeInSubset|{RAW_LATIN_SQUARE}",
}


def get_source_kind(source: str) -> str:
    """The key of the pattern that `source` matches, or "local"."""
    for kind, pattern in _PATTERNS.items():
        if re.fullmatch(pattern, source.strip(), re.IGNORECASE):
            return kind
    return "local"


def is_accession(source: str) -> bool:
    return get_source_kind(source) != "local"
