"""Check that a record is the expected study, by its authors."""

import re
import unicodedata

from degbench.common.errors import InputError
from degbench.sources.dataset import Description


def _normalize_name(name: str) -> str:
    """The words in lower case and without accents, with a space around each."""
    letters = (c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return f" {' '.join(re.findall(r'\w+', ''.join(letters).casefold()))} "


def check_author(description: Description, expected: str | None) -> None:
    authors = description.authors
    if expected and not any(_normalize_name(expected) in _normalize_name(a) for a in authors):
        title = f" ('{description.title}')" if description.title else ""
        listed = f"the authors {'; '.join(authors)}" if authors else "no authors"
        raise InputError(
            f"`expected_author` is {expected}, but {description.accession or 'the source'}{title} "
            f"lists {listed}. Correct `source` or, if this is the intended study, remove "
            "`expected_author`."
        )
