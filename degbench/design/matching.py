"""Match the values of a sample field against users' patterns."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import combinations, product
from typing import Self

import numpy as np
import pandas as pd

from degbench.common.arrays import Bools, Ints
from degbench.common.errors import InputError
from degbench.design.fields import split_cell
from degbench.sources.fields import format_counts

_TOKEN = re.compile(r"[^\W\d_]+(?:/[^\W\d_]+)?")
_ALLELES = re.compile(r"(?:([a-z])\1)+|([a-z]+)/\2")
_TRAILING_ZEROS = re.compile(r"(?<![\d.])(\d+)(?:(\.\d*[1-9])0+|\.0+)(?![\d.])")
WILDCARD = re.compile(r"(?<!\\)\*")


def _find_allele_tokens(cells: Iterable[str]) -> set[str]:
    """The genotypes, such as AA, Aa and aa, with spellings too frequent for typing errors."""
    spellings = defaultdict[str, Counter[str]](Counter)
    for cell in cells:
        for token in set(_TOKEN.findall(cell)):
            spellings[token.casefold()][token] += 1
    return {
        token
        for token, counts in spellings.items()
        if _ALLELES.fullmatch(token) and (len(counts) > 2 or min(counts.values()) > 1 < len(counts))
    }


@lru_cache(maxsize=4096)  # a list of sample ids compares each with all the others
def _build_key(matcher: Matcher, text: str) -> str:
    return _TRAILING_ZEROS.sub(r"\1\2", matcher.fold_text(text))


@dataclass(frozen=True)
class Matcher:
    """Compares text in any case, apart from the tokens whose case tells groups apart."""

    cased_tokens: frozenset[str] = frozenset()

    @classmethod
    def from_cells(cls, cells: pd.Series, groups: Sequence[Sequence[str]] = ()) -> Self:
        """Case also counts wherever it alone separates the patterns of two `groups`."""
        tokens = _find_allele_tokens(cells)
        for first, second in (pair for a, b in combinations(groups, 2) for pair in product(a, b)):
            if first.casefold() == second.casefold():
                pairs = zip(_TOKEN.findall(first), _TOKEN.findall(second), strict=False)
                tokens |= {a.casefold() for a, b in pairs if a != b}
        return cls(frozenset(tokens))

    def fold_text(self, text: str) -> str:
        def fold_token(match: re.Match[str]) -> str:
            return match[0] if (folded := match[0].casefold()) in self.cased_tokens else folded

        text = unicodedata.normalize("NFKC", text).strip()
        return _TOKEN.sub(fold_token, text) if self.cased_tokens else text.casefold()

    def matches_value(self, value: str, pattern: str) -> bool:
        """Match the whole value. The only wildcard is an unescaped `*`, and 1 equals 1.0."""
        if WILDCARD.search(pattern):
            value, pattern = self.fold_text(value), self.fold_text(pattern)
            return fnmatchcase(value, re.sub(r"[?\[]", r"[\g<0>]", pattern).replace(r"\*", "[*]"))
        return _build_key(self, value) == _build_key(self, pattern.replace(r"\*", "*"))

    def match_any_part(
        self, cells: pd.Series, patterns: list[str], setting: str, scope: str = ""
    ) -> Bools:
        """Mark the cells with a value that matches. Each pattern must match some cell."""
        mask = np.zeros(len(cells), dtype=bool)
        for pattern in patterns:
            hits = {
                cell
                for cell in cells.unique()
                if cell and any(self.matches_value(v, pattern) for v in {cell, *split_cell(cell)})
            }
            if not hits:
                raise InputError(
                    f"`{setting}`: no sample{scope} has '{pattern}' as its '{cells.name}'. The "
                    f"values are: {format_counts(cells)}. A value must match whole; * is a "
                    "wildcard."
                )
            mask |= cells.isin(hits).to_numpy()
        return mask

    def match_all_parts(self, cells: pd.Series, patterns: list[str]) -> Bools:
        """Mark the cells whose values all match, or that a pattern spells out with its `||`."""
        combined = [pattern for pattern in patterns if "||" in pattern]
        hits = {
            cell
            for cell in cells.unique()
            if any(self.matches_value(cell, pattern) for pattern in combined)
            or all(any(self.matches_value(v, p) for p in patterns) for v in split_cell(cell))
        }
        return cells.isin(hits - {""}).to_numpy()


def encode_levels(cells: pd.Series) -> Ints:
    """Only a final `.0` is dropped, as 1.1 and 1.10 can be two patients."""
    keys = cells.map(Matcher.from_cells(cells).fold_text).astype("str")
    return pd.factorize(keys.str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True))[0]
