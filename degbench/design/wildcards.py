"""Refuse a wildcard that merges separate groups, as `*KO*` does KO and DKO."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import permutations

import pandas as pd

from degbench.common.errors import InputError, format_list
from degbench.design.fields import split_cell
from degbench.design.matching import WILDCARD, Matcher

_LETTERS = r"[^\W\d_]+"
_NEGATING_PREFIX = r"non?|un|anti|pre|post|para|peri"
_NEGATION_BEFORE = (
    rf"(?<![^\W_])(?:{_NEGATING_PREFIX}|not|never|ex|former|mock|sham|minus|without|w/o|adjacent"
    r"(?: to)?)[ _-]|(?<![^\s_(])[-−]"
)
_NEGATION_AFTER = r"[ _-](?:adjacent|free|negative)(?![^\W\d_])|[-−](?![^\s_,)])"
_MAX_STEMS = 200

type Split = tuple[list[str], list[str]]  # the values that a pattern names, and further ones


def _find_affixes(value: str, literal: str, is_open_left: bool, is_open_right: bool) -> str:
    """Return what extends or negates `literal` in `value`, as `left|right`."""
    left = r"\d+\.?" if literal[0].isdigit() else _LETTERS if literal[0].isalpha() else "(?!)"
    right = r"\.?\d+" if literal[-1].isdigit() else _LETTERS if literal[-1].isalpha() else "(?!)"
    affixes = []
    for match in re.finditer(re.escape(literal), value):
        before, after = value[: match.start()][-40:], value[match.end() :]
        if (is_open_left or not before) and (is_open_right or not after):
            prefix = re.search(rf"(?:{left}|{_NEGATION_BEFORE})$", before)
            suffix = re.match(rf"{right}|{_NEGATION_AFTER}", after)
            start, end = prefix[0] if prefix else "", suffix[0] if suffix else ""
            # Adenocarcinoma is a carcinoma, and controls are control samples.
            is_compound = len(literal) > 5 and len(start) > 3 and start.isalpha()
            is_compound &= not re.fullmatch(_NEGATING_PREFIX, start)
            affixes.append(f"{'' if is_compound else start}|{'' if end == 's' else end}")
    return min(affixes, key=len, default="|")


def _split_by_affix(values: list[str], pattern: str, matcher: Matcher) -> Iterator[Split]:
    """Find `KO` beside `DKO`, `Day 1` beside `Day 14`, and `tumor` beside `non-tumor`."""
    pieces = [piece.replace(r"\*", "*") for piece in WILDCARD.split(matcher.fold_text(pattern))]
    for index, piece in enumerate(pieces):
        if not piece.strip():
            continue
        variants = defaultdict(list)
        for value in values:
            text = matcher.fold_text(value)
            variants[_find_affixes(text, piece, index > 0, index < len(pieces) - 1)].append(value)
        # Without the whole word, endings show a pattern that was cut short on purpose: `tum*`.
        is_truncated = all(re.fullmatch(rf"\|{_LETTERS}", affixes) for affixes in variants)
        for first, second in permutations(sorted(variants, key=len)[:_MAX_STEMS], 2):
            sizes = len(variants[first]), len(variants[second])
            # One sample with other letters is a typing variant; with other digits it is not.
            is_stray = min(sizes) < 2 and (max(sizes) < 2 or second.strip("|").isalpha())
            if not (is_truncated or is_stray) and len(first) <= len(second):
                yield variants[first], variants[second]


def _get_stem(value: str) -> str:
    """Remove the last number, which counts the replicates."""
    return re.sub(r"\d+(?=\D*$)", "", value, count=1)


def _list_tokens(values: Iterable[str], matcher: Matcher) -> list[set[str]]:
    return [set(re.findall(rf"{_LETTERS}|\d+", _get_stem(matcher.fold_text(v)))) for v in values]


def _split_by_words(values: list[str], others: list[str], matcher: Matcher) -> Iterator[Split]:
    """Find `LPS` beside `LPS_IFN`. Words that the `others` have too are a crossed factor."""
    token_sets = _list_tokens(values, matcher)
    counts = Counter(token for tokens in token_sets for token in tokens)
    stems = defaultdict(list)
    for value, tokens in zip(values, token_sets, strict=True):
        # A number or letter that occurs once identifies the sample; a word describes it.
        stem = (t for t in tokens if counts[t] > 1 or (t.isalpha() and len(t) > 1))
        stems[frozenset(stem)].append(value)
    repeated = [stem for stem, members in stems.items() if len(members) > 1][:_MAX_STEMS]
    other_sets = _list_tokens(others, matcher)
    for first, second in permutations(repeated, 2):
        if first < second and not any(second - first <= tokens for tokens in other_sets):
            yield stems[first], stems[second]


def _suggest_pattern(named: list[str], others: list[str], pattern: str, matcher: Matcher) -> str:
    core = pattern.strip("*")
    edges = ("*", *(f"*{separator}" for separator in "_ -."), "")
    candidates = [f"{left}{core}{right[::-1]}" for right in edges for left in edges]
    candidates += [f"{named[0][:end]}*" for end in range(1, len(named[0]))]
    for candidate in candidates:
        hits = [matcher.matches_value(value, candidate) for value in (*named, *others)]
        if hits == [True] * len(named) + [False] * len(others):
            return f"'{candidate}' takes only the first"
    return "List the values of the first, or give the groups in a sample sheet"


def check_wildcards(
    cells: pd.Series, other_cells: pd.Series, patterns: list[str], matcher: Matcher, setting: str
) -> None:
    """`cells` are those that `patterns` select, and `other_cells` those they are compared with.

    A group that has a pattern of its own is intended.
    """
    selected, unmatched = (
        [v for c in part for v in split_cell(c)] for part in (cells, other_cells)
    )
    matches = {
        p: [value for value in selected if matcher.matches_value(value, p)] for p in patterns
    }
    for pattern in filter(WILDCARD.search, patterns):
        values = matches[pattern]
        narrower = {v for other in matches.values() if not set(values) <= set(other) for v in other}
        splits = (
            *_split_by_affix(values, pattern, matcher),
            *_split_by_words(values, unmatched, matcher),
        )
        for named, others in splits:
            if not set(others) <= narrower:
                first, second = (
                    format_list(map(repr, dict.fromkeys(v)), 4) for v in (named, others)
                )
                rest = [value for value in values if value not in named]
                advice = _suggest_pattern(named, rest, pattern, matcher)
                raise InputError(
                    f"`{setting}`: '{pattern}' merges separate groups of '{cells.name}': it takes "
                    f"{first}, but also {second}. {advice}. To merge them, give `{setting}` a "
                    "pattern for each."
                )
