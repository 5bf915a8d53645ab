"""Describe the two channels of each array: the common reference, and the stated ratio."""

import re
from collections.abc import Sequence
from functools import lru_cache

from degbench.sources.geo.attributes import Attributes

_SAMPLE = r"test|samples?|experiment(?:al)?|patient|tumou?r|treated|treatment"
_REFERENCE = r"ref(?:erence)?|control|pool|untreated"
# The two sides of each ratio, in order of precedence.
_RATIO_SIDES = {
    "sample/reference": (_SAMPLE, _REFERENCE),
    "cy5/cy3": (
        r"cy-?5|red|[FB]?635|hy5|(?-i:R|r[A-Z][a-z]+Signal)",
        r"cy-?3|green|[FB]?532|hy3|(?-i:G|g[A-Z][a-z]+Signal)",
    ),
    "ch1/ch2": (r"ch(?:annel)? ?1[a-z_]*", r"ch(?:annel)? ?2[a-z_]*"),
}
_GOVERNOR = r"(?:\blog\w*|\bratios?)\b(?:(?!fold)[^.;]){0,30}?"
_QUALIFIER = r"[^.;,/:]{0,25}?"
_DIVIDED_BY = r"(?:[/:]|[ -](?:over|to|divided by|relative to)[ -]| ?[-−] ?log\w*)"
_CORRECTION = r"\b(?:inverted|negated|corrected|multiplied by -1|signs?)\b"
_SWAP_CORRECTION = re.compile(
    rf"(?:swap|flip)[^.;]{{0,60}}{_CORRECTION}|{_CORRECTION}[^.;]{{0,60}}(?:swap|flip)",
    re.IGNORECASE,
)
_REFERENCE_WORD = re.compile(r"reference(?! (?:strain|genome))|universal|stratagene|\buhrr?\b")
_BASELINE_WORD = re.compile(
    r"referenc|universal|stratagene|pool|mix|common|control|normal|untreated|wild|mock|genomic"
)


@lru_cache(maxsize=64)  # most samples repeat one text
def _list_stated_ratios(text: str) -> list[str]:
    """Only a quotient that `log` or `ratio` governs counts: "Cy3/Cy5 images" states none."""
    ratios = []
    for name, sides in _RATIO_SIDES.items():
        inverse = "/".join(reversed(name.split("/")))
        for ratio, (top, bottom) in ((name, sides), (inverse, sides[::-1])):
            quotient = rf"\b(?:{top})\b{_QUALIFIER}{_DIVIDED_BY}{_QUALIFIER}\b(?:{bottom})\b"
            pattern = rf"{_GOVERNOR}{quotient}|{quotient}\)?(?: \w+)? (?:log\w*[ -])?ratio"
            if re.search(pattern, text, re.IGNORECASE):
                ratios.append(ratio)
    return ratios


def parse_ratio(sample: Attributes) -> str:
    """Return the stated ratio as a value of the setting `ratio`, or an empty string."""
    definition, text = (
        "; ".join(sample.get(k, [])) for k in ("value_definition", "data_processing")
    )
    ratios = _list_stated_ratios(definition) or _list_stated_ratios(text)
    is_corrected = any(
        _SWAP_CORRECTION.search(clause) and not re.search(r"\b(not|no)\b", clause)
        for clause in re.split(r"[.;] ", f"{definition}; {text}")
    )
    if is_corrected and ratios[:1] != ["reference/sample"]:
        return "sample/reference"
    is_contradictory = len(ratios) > 1 and set(ratios[0].split("/")) == set(ratios[1].split("/"))
    return ratios[0] if ratios and not is_contradictory else ""


def _describe_channel(sample: Attributes, channel: int) -> str:
    keys = (f"source_name_ch{channel}", f"characteristics_ch{channel}")
    return "; ".join(
        sorted(text.casefold() for key in keys for text in sample.get(key, []) if text)
    )


def find_reference_channels(samples: Sequence[Attributes]) -> list[int] | None:
    """Return the channel, 1 or 2, that holds the common reference on each array, if any."""
    pairs = [(_describe_channel(sample, 1), _describe_channel(sample, 2)) for sample in samples]
    common = set.intersection(*map(set, pairs)) - {""}
    if len(common) == 1 and (distinct := [pair for pair in pairs if pair[0] != pair[1]]):
        # A constant description may be the samples' own, such as `tumour` against matched normals.
        others = {text for pair in distinct for text in pair} - common
        is_baseline = _BASELINE_WORD.search(min(common))
        channels = {1 if first in common else 2 for first, _ in distinct}
        if is_baseline or (2 in channels and not all(map(_BASELINE_WORD.search, others))):
            return [max(channels) if a == b else 1 if a in common else 2 for a, b in pairs]
    marks = [[bool(_REFERENCE_WORD.search(text)) for text in pair] for pair in pairs]
    return [1 if a else 2 for a, _ in marks] if all(a != b for a, b in marks) else None


def swap_channels(sample: Attributes) -> Attributes:
    """Exchange the descriptions of the two channels."""
    swapped = dict(sample)
    for key in ("source_name", "characteristics"):
        first, second = f"{key}_ch1", f"{key}_ch2"
        swapped[first], swapped[second] = sample.get(second, []), sample.get(first, [])
    return swapped
