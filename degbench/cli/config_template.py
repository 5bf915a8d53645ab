"""Suggest a configuration for an inspected source. Only the user can confirm its groups."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from degbench.common.errors import InputError
from degbench.design.builder import build_design
from degbench.design.choices import Candidate, is_nuisance, list_candidates, rank_as_reference
from degbench.design.fields import NAME_FIELDS, WORD
from degbench.design.matching import Matcher
from degbench.settings.accessions import is_accession
from degbench.settings.contrast import ContrastSettings, SourceSettings
from degbench.sources.dataset import Dataset

HEADING = "# Save from here on as config.yaml, then: degbench run --configfile config.yaml"
_REVIEW_COMMENT = (
    "# The contrast is only a suggestion. Check its field and values against the study, and\n"
    "# choose which is the reference: changes are test minus reference."
)
_WILDCARD_COMMENT = (
    "# No field holds the groups, so they are picked out of the samples' names with wildcards:\n"
    "# * stands for any text. Names can mislead; a sample sheet (see --table) is safer."
)
_PLACEHOLDER_COMMENT = "# Replace REFERENCE and TEST with words that tell the groups apart."
_MAX_WORDS, _MAX_PAIRS = 20, 30


def format_config(sources: list[tuple[SourceSettings, Dataset]]) -> str:
    datasets, comments = {}, [HEADING, _REVIEW_COMMENT]
    for settings, dataset in sources:
        contrast, contrast_comments = _suggest_contrast(dataset.samples)
        comments += contrast_comments
        title = f"{dataset.description.accession or 'study'} {settings.platform or ''}"
        name = "_".join(re.findall(r"\w+", title))[:100] or "study"
        keys = _dump_source_settings(settings)
        if dataset.value_type.is_sequencing and not dataset.probes.index.is_unique:
            keys["duplicate_probes"] = "keep"  # such as two symbols that became one date
        datasets[name] = {**keys, "contrasts": {"main": contrast}}
    config = {"datasets": datasets}
    text = yaml.safe_dump(config, sort_keys=False, allow_unicode=True, width=sys.maxsize)
    return "\n".join([*dict.fromkeys(comments), text.rstrip()])


def _dump_source_settings(settings: SourceSettings) -> dict[str, Any]:
    """Use absolute paths: relative ones would depend on where the file is saved."""
    keys = settings.model_dump(exclude_defaults=True)
    names = [name if is_accession(name) else _expand_path(name) for name in settings.source]
    keys["source"] = names if len(names) > 1 else names[0]
    return keys | {key: _expand_path(keys[key]) for key in ("samples", "annotation") if key in keys}


def _expand_path(name: str) -> str:
    return str(Path(name).expanduser().absolute())


def _suggest_contrast(samples: pd.DataFrame) -> tuple[dict[str, str], list[str]]:
    """Return the first candidate that `build_design` accepts, and its YAML comments."""
    for suggest, comments in ((_suggest_values, []), (_suggest_wildcards, [_WILDCARD_COMMENT])):
        for field, *patterns in suggest(samples):
            reference, test = sorted(patterns, key=rank_as_reference)
            contrast = {"by": field, "reference": reference, "test": test}
            with suppress(InputError):
                build_design(samples, ContrastSettings.parse(contrast))
                return contrast, comments
    field = "title" if "title" in samples else "sample"
    contrast = {"by": field, "reference": "*REFERENCE*", "test": "*TEST*"}
    return contrast, [_WILDCARD_COMMENT, _PLACEHOLDER_COMMENT]


def _suggest_values(samples: pd.DataFrame) -> Iterator[Candidate]:
    return (candidate for candidate in list_candidates(samples) if not is_nuisance(candidate[0]))


def _suggest_wildcards(samples: pd.DataFrame) -> Iterator[Candidate]:
    """Where names are a stem and a replicate number, prefer patterns that take one stem each."""
    candidates = list(_suggest_words(samples))
    for field in (name for name in NAME_FIELDS if name in samples):
        cells, matcher = samples[field], Matcher.from_cells(samples[field])
        prefixes = cells.str.replace(r"\d+\D*$", "", regex=True)
        counts = prefixes[
            (prefixes != "") & ~prefixes.str.contains("*", regex=False)
        ].value_counts()
        if len(counts) < 2 or counts.min() < 2:
            continue
        for candidate in (candidate for candidate in candidates if candidate[0] == field):
            masks = ([matcher.matches_value(cell, p) for cell in cells] for p in candidate[1:])
            if all(prefixes[mask].nunique() == 1 for mask in masks):
                yield candidate
        first, second, *_ = sorted(counts.index, key=rank_as_reference)
        yield field, f"{first}*", f"{second}*"
    yield from candidates


def _suggest_words(samples: pd.DataFrame) -> Iterator[Candidate]:
    """Yield, for each name field, pairs of disjoint word patterns, by the samples they cover."""
    for field in (name for name in NAME_FIELDS if name in samples):
        cells = list(samples[field])
        counts = Counter(word for cell in cells for word in dict.fromkeys(WORD.findall(cell)))
        words = [word for word, count in counts.most_common() if 1 < count < len(cells)]
        # 'tumor*' excludes 'nontumor', which '*tumor*' matches.
        edges = (("*", "*"), ("", "*"), ("*_", "*"), ("* ", "*"))
        patterns = [f"{left}{word}{right}" for left, right in edges for word in words[:_MAX_WORDS]]
        matcher = Matcher.from_cells(samples[field])
        hits = {
            p: {i for i, v in enumerate(cells) if matcher.matches_value(v, p)} for p in patterns
        }
        coverage = {
            (a, b): len(hits[a] | hits[b])
            for a, b in combinations(patterns, 2)
            if min(len(hits[a]), len(hits[b])) > 1 and hits[a].isdisjoint(hits[b])
        }
        for pair in sorted(coverage, key=coverage.__getitem__, reverse=True)[:_MAX_PAIRS]:
            yield field, *pair
