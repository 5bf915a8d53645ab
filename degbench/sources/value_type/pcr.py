"""Recognise PCR values and their direction. A definition that is not plain is a conflict."""

import re

import numpy as np

from degbench.common.arrays import Floats
from degbench.settings.contrast import Scale
from degbench.sources.dataset import Dataset, ValueType
from degbench.sources.value_type.declared import find_quote
from degbench.sources.value_type.noise import compute_noise_by_level

_MAX_ASSAYS = 3100  # the largest qPCR panels have 3,072 wells
_CT = r"(?:(?-i:C[tqp]|CT(?![ -](?:scan|imag))|c[tq])s?|C\(t\))(?!(?-i:[a-z]))"
_DELTA = r"(?:delta|[dΔ∆δ])[ _-]?"
_DELTA_CT = rf"(?<![a-z])(?:{_DELTA}){{1,2}}{_CT}"
_ANY_CT = (
    rf"{_DELTA_CT}|(?<![a-z]){_CT}|(?:threshold|quantification) cycles?|cycles? (?:to )?threshold"
    r"|crossing (?:point|threshold)"
)
_OPERAND = rf"\(?(?:{_DELTA})*{_CT}"
_EXPONENT = re.compile(rf"\b2 ?(?:\^|\*\*|e|exp)?[ (\[{{]*- ?{_OPERAND}|\b2 ?(?:\^|\*\*)\S*", re.I)
_NEGATED = re.compile(
    rf"(?:(?<![\w)])(?<![\w)] )- ?|(?<= )-(?={_DELTA})|\b(?:negative|negated|inverted) "
    rf"|\b[2-5]\d\)? ?(?:-|minus) ?){_OPERAND}",
    re.I,
)
_DIFFERENCE = re.compile(rf"([^.;=,:]+?)(?: - | minus |(?<=\))-|-(?= ?\(?{_CT}))([^.;=,:]+)", re.I)
_NORMALIZER = re.compile(
    r"ref|house|\bHK|endog|control|normali[sz]er|mean|average|median|GAPDH|actin|ACTB|18S|U6|RNU|B2M|HPRT",
    re.I,
)
_INVERSION = re.compile(
    r"\bminus\b|subtracted from|negat(?!ive control)|invert|(?<!\w)-1\b|(?:higher|lower) values?",
    re.I,
)
_DERIVED = r"fold[ -]?change|relative (?:expression|quanti|abundance)|\bRQ\b|\blog|copies"


def _create_conflict(evidence: str) -> ValueType:
    return ValueType(
        conflict=f"{evidence}, which leaves their direction open. If they are PCR threshold "
        "cycles (Ct or ΔCt), where one more means half as much, set `scale: ct`"
    )


def _parse_definition(text: str, low: float, median: float, high: float) -> Scale | None:
    """Return the scale, if `text` defines one quantity and the values' quantiles fit it."""
    text = re.sub("[−–]", "-", text)
    text, exponent_count = _EXPONENT.subn(" ", text)
    text, negation_count = _NEGATED.subn(" ", text)
    has_delta = re.search(_DELTA_CT, text, re.I)
    if exponent_count:
        if re.search(r"\blog[ _]?2", text, re.I):
            return "log2" if low < 0 and not has_delta else None
        return "linear" if low >= 0 and high - median > 4 * (median - low) else None
    if negation_count:
        return None if has_delta else "log2"
    differences = [m.groups() for m in _DIFFERENCE.finditer(text) if re.search(_ANY_CT, m[0], re.I)]
    orders = {tuple(bool(_NORMALIZER.search(side)) for side in sides) for sides in differences}
    if orders == {(True, False)}:
        return None if re.search(_DERIVED, text, re.I) else "log2"
    if orders - {(False, True)} or _INVERSION.search(
        re.sub(" minus ", " ", text) if orders else text
    ):
        return None
    is_plain_delta = has_delta and not re.search(_DERIVED, text, re.I)
    return "ct" if _has_cycle_range(low, median) or is_plain_delta else None


def _has_cycle_range(low: float, median: float) -> bool:
    return low > 4 and median > 17


def _has_intensity_noise(rows: Floats) -> bool:
    """Logged intensities, as of proteins, get less noisy as they rise, and have no ceiling."""
    _, sds = compute_noise_by_level(rows)
    has_ceiling = np.count_nonzero(rows == np.nanmax(rows)) > max(2, 0.001 * rows.size)
    is_falling = len(rows) >= 200 and sds[1] < 0.9 * sds[0] and sds[2] < 0.7 * sds[0]
    return bool(is_falling and not has_ceiling)


def detect_threshold_cycles(dataset: Dataset, rows: Floats) -> ValueType | None:
    description = dataset.description
    is_pcr = "pcr" in description.study_type.lower()
    low, median, high = np.quantile(rows[np.isfinite(rows)], [0.01, 0.5, 0.99])
    if high > 50 or (len(dataset.probes) > _MAX_ASSAYS and not is_pcr):
        return None
    has_cycle_range = _has_cycle_range(low, median)
    is_validated_array = not is_pcr and find_quote(description, r"(validat|confirm).*by array")
    if (quote := find_quote(description, _ANY_CT)) and (has_cycle_range or not is_validated_array):
        if scale := _parse_definition("; ".join(description.processing), low, median, high):
            return ValueType(scale)
        return _create_conflict(f"the metadata say '{quote}', and the median is {median:.3g}")
    names = " ".join([*dataset.samples.index, *(file.name for file in description.files[:1])])
    if named := re.search(_DELTA_CT, names, re.I):
        return _create_conflict(f"the values are named '{named[0]}'")
    if has_cycle_range and (is_pcr or not _has_intensity_noise(rows)):
        return _create_conflict(f"the values have a median of {median:.3g}")
    if is_pcr and not find_quote(description, _DERIVED):
        return _create_conflict("the values are from PCR, without a definition")
    return None
