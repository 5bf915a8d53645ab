"""List the two-group contrasts that sample fields allow, in the form that a configuration takes."""

import re
import sys
from collections import Counter
from collections.abc import Iterator

import pandas as pd

from degbench.common.errors import InputError
from degbench.design.fields import NAME_FIELDS, is_missing
from degbench.settings.contrast import ContrastSettings
from degbench.sources.fields import format_counts, normalize_text

_GROUP_FIELD = re.compile(r"disease|group|condition|treat|agent|genotype|infect|diagnos|tissue")
_NUISANCE_FIELD = re.compile(
    r"\b(sex|gender|age|batch|replicate|individual|patient|donor|date|subseries)\b"
)
# In descending priority, so that 'control' sorts before 'non-motile'.
_REFERENCE_PATTERNS = (r"control|ctrl|normal|healthy|vehicle|mock", r"\bwt\b|wild|\b(un|non|neg)")
_PLACEHOLDER = re.compile(r"<.+>")
CHOICE_ADVICE = (
    "Each line compares a field's two most frequent values. Changes are test minus reference, so "
    "exchange the two if needed; a list such as [I, II] joins values into one group."
)

type Candidate = tuple[str, str, str]  # a field and two patterns


def rank_as_reference(pattern: str) -> list[bool]:
    return [not re.search(regex, normalize_text(pattern)) for regex in _REFERENCE_PATTERNS]


def is_nuisance(field: str) -> bool:
    name = normalize_text(field)
    return bool(_NUISANCE_FIELD.search(name)) and not _GROUP_FIELD.search(name)


def list_candidates(samples: pd.DataFrame) -> list[Candidate]:
    """The two most frequent values of each grouping field, the likeliest field first."""
    ranks = {}
    for field in samples:
        cells = samples[field][~is_missing(samples[field])]
        counts = Counter(cells).most_common()
        name = normalize_text(field)
        if len(counts) < 2 or counts[1][1] < 2 or 2 * len(counts) > len(cells):
            continue
        first, second = (value.replace("*", r"\*") for value, _ in counts[:2])
        rank = (not _GROUP_FIELD.search(name), name in NAME_FIELDS, len(counts))
        ranks[field, first, second] = rank
    return sorted(ranks, key=ranks.__getitem__)


def _format_contrast(field: str, reference: object, test: object) -> str:
    contrast = {"by": field, "reference": reference, "test": test}
    import yaml

    return yaml.safe_dump(
        contrast, sort_keys=False, default_flow_style=True, allow_unicode=True, width=sys.maxsize
    ).strip()


def format_choices(samples: pd.DataFrame) -> Iterator[str]:
    """Yield one line of YAML per grouping field, with all its values as a comment."""
    for field, *patterns in list_candidates(samples):
        contrast = _format_contrast(field, *sorted(patterns, key=rank_as_reference))
        yield f"  {contrast}  # {format_counts(samples[field], 12)}"


def check_completed(samples: pd.DataFrame, settings: ContrastSettings) -> None:
    """Refuse a contrast whose `by` is a placeholder such as `<sex>`, and say what replaces it."""
    if not _PLACEHOLDER.fullmatch(by := settings.by or "") or by in samples:
        return
    groups = (", ".join(values) for values in (settings.reference, settings.test))
    instruction = "a field and two of its values. No field has groups: add one with `samples`."
    if choices := list(format_choices(samples)):
        instruction = "\n".join(["one of these lines, and run again:", *choices, CHOICE_ADVICE])
    grouping = {field for field, *_ in list_candidates(samples)}
    others = (f"{f} ({format_counts(samples[f], 3)})" for f in samples if f not in grouping)
    raise InputError(
        f"The contrast is not completed. In the configuration, replace "
        f"{_format_contrast(by, *groups)} by {instruction}\n"
        f"The other fields are: {'; '.join(others)}."
    )
