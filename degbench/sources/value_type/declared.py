"""Parse what a record's metadata declare about its values."""

import re
from dataclasses import dataclass

from degbench.common.notes import Note
from degbench.sources.dataset import Description

_LOG = r"log(?:ged|arithm\w*|[ _-]?(?:2|10))?"
_UNLOGGED = re.compile(
    rf"\b(?:not|non|un|no|never|without|anti)[ -]?(?:been |yet |any )?{_LOG}\b(?:[ -]transform\w*)?"
    rf"|\b{_LOG}\b[^.;,]{{0,20}}?\b(?:was|were|is|has|had) (?:not|never) (?:been )?"
    r"(?:applied|performed|used|done|taken|carried out)"
    r"|\b(?:un|non-?|back[ -]?)transformed\b"
    r"(?!.*\b(?:GC-?)?RMA\b|(?: \w+)? w(?:as|ere) (?:imp|load|norm))"
    r"|(?<!non-)\blinear[ -](?:scale|space|values?|intensit\w+|signals?|units?)\b",
    re.IGNORECASE,
)
# Fold changes and p-values are derived results, and do not indicate the scale.
_NOT_RESULT = r"(?![ -]*(?:of )?(?:the )?\(?(?:fold|fc\b|p\b|odds|rank|likelihood|phase))"
_BASE = r"(?<![a-z])log(?:s|arithms?|arithmic|ged)?[ _(\[-]*"
_TO_BASE = r"\blog[^.;]{0,40}?\bbase[ =-]*(?:of )?"
_LOGGED = {
    "log2": rf"(?:{_BASE}|{_TO_BASE})(?:2(?![\d.]\d|\d)|two\b){_NOT_RESULT}"
    r"|\b(?:base[ -]?(?:2|two)|binary) log",
    "log10": rf"(?:{_BASE}|{_TO_BASE})(?:10(?!\d)|ten\b){_NOT_RESULT}"
    r"|\b(?:base[ -]?(?:10|ten)|10[ -]based|decadic|decimal) log\w*|\bcommon logarithm\w*|\b10log\b"
    r"|\b(?-i:lg)(?=\(|[ -](?:transform|ratio|value|scale))",
    "ln": rf"\b(?:natural(?:ly)?(?: base)?|n[ae]pi?erian|base[ -]?e)[ -]log\w*\b{_NOT_RESULT}"
    rf"|(?:{_BASE}|{_TO_BASE})e\b|\bg?log[\w ,-]{{0,15}}\(?natural\b|\blogn\b"
    rf"|\b(?-i:ln)\b{_NOT_RESULT}"
    rf"|\bLN(?=\(|[ -](?:transform|scale)){_NOT_RESULT}",
    "log": r"\blog(?:arithmic(?:ally)?)?[ -](?:transform\w*|scale\w*|ratios?|intensit\w+)",
}
_VALUE_TYPES = {"count": "linear", "ratio": "linear", "transformed count": "log"}
_FOLD_CHANGE_BASE = r"\b(?:log[ _]?10|ln)[ (-]*(?:fold|fc\b)|Feature Extraction[^.;]*\bLogRatio"
_BATCH = r"batch(?:es)?(?:[ -](?:effects?|variation|differences?|bias))?"
_REMOVAL = r"(?:remov|correct|adjust|regress|subtract|eliminat)\w*"
_BATCH_REMOVAL = re.compile(
    r"\bComBat\b|removeBatchEffect|\bf?SVA\b|\bDWD\b|(?i:\bde-?batch\w*"
    rf"|\b{_BATCH}[ -](?:(?:was|were|has|have|been|then|\w+ly) )*{_REMOVAL}"
    rf"|(?<!background )\b{_REMOVAL} (?:[\w-]+ ){{0,3}}?{_BATCH})"
)
_NEGATION_BEFORE = re.compile(r"\b(?:no|not|without|never)\b(?: \w+){0,3} $", re.IGNORECASE)
_NEGATION_AFTER = re.compile(r"(?: \w+){0,2} (?:not|never)\b")


@dataclass(frozen=True)
class DeclaredScale:
    quotes: dict[str, str]
    """The matched text per scale: `linear`, `log2`, `log10`, `ln`, or `log` (base unstated)."""
    fold_change_quote: str
    """A ratio to a base other than 2, which may be the values or a result from them."""

    @property
    def is_linear(self) -> bool:
        return set(self.quotes) == {"linear"}

    @property
    def is_logged(self) -> bool:
        return bool(self.quotes) and "linear" not in self.quotes

    @property
    def bases(self) -> set[str]:
        return set(self.quotes) - {"linear", "log"}

    def __str__(self) -> str:
        quotes = " and ".join(self.quotes.values())
        return f"the metadata say {quotes}" if quotes else "the metadata name no logarithm"


def parse_declared_scale(description: Description) -> DeclaredScale:
    quotes = {}
    for text in (*description.processing, description.value_type):
        if unlogged := _UNLOGGED.search(text):
            quotes["linear"] = f"'{unlogged[0]}'"
        remainder = _UNLOGGED.sub(" ", text)
        for scale, pattern in _LOGGED.items():
            if logged := re.search(pattern, remainder, re.IGNORECASE):
                quotes[scale] = f"'{logged[0]}'"
    if type_scale := _VALUE_TYPES.get(description.value_type.strip().lower()):
        quotes[type_scale] = f"value type '{description.value_type}'"
    return DeclaredScale(quotes, find_quote(description, _FOLD_CHANGE_BASE))


def find_quote(description: Description, pattern: str) -> str:
    """Return the first match of `pattern` in the metadata, in any case, or an empty string."""
    texts = (*description.processing, description.value_type, description.study_type)
    match = re.search(pattern, "; ".join(texts), re.IGNORECASE)
    return match[0] if match else ""


def flag_batch_removal(description: Description) -> list[Note]:
    processing = "; ".join(description.processing)
    for match in _BATCH_REMOVAL.finditer(processing):
        before, after = processing[: match.start()][-80:], processing[match.end() :]
        if not (_NEGATION_BEFORE.search(before) or _NEGATION_AFTER.match(after)):
            text = (
                f"The submitter removed batch effects from these values ('{match[0]}'). If the "
                "batches and the groups were unbalanced, the p-values are too small. Uncorrected "
                "values, with the batch in `adjust_for`, are safer."
            )
            return [Note("Batch", text, warning=True)]
    return []
