"""Select the quantity that holds expression, among the columns of one array."""

import re
from collections.abc import Iterable

from degbench.common.errors import InputError, format_list

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# Words of detection calls, quality measures, annotation and the results of comparisons.
_NOT_EXPRESSION = re.compile(
    r"p|pval(ue)?s?|padj|detection|calls?|flags?|pairs|n?beads|n?arrays|min|max|weights?"
    r"|sd|se|std?(dev|err)?|err(or)?|deviation|variance|cv"
    r"|ratios?|fold|change|(log)?fc|fdr|qval(ue)?|statistic"
    r"|id|entrez|index|row|column|start|end|chr|chromosome"
)
_EXPRESSION = re.compile(r"signal|intensity|value|expression|(gc)?rma|mas|plier|normali[sz]ed")
_UNPROCESSED = re.compile(r"raw|background")


def _has_word(quantity: str, pattern: re.Pattern[str]) -> bool:
    words = _WORD.findall(quantity.rpartition(":")[2])
    return any(pattern.fullmatch(word.lower()) for word in words)


def select_quantity(
    input_name: str, numeric: Iterable[str], requested: str | None, is_from_geo: bool
) -> str:
    """`requested` may omit a prefix such as `Affymetrix:`."""
    quantities = list(dict.fromkeys(numeric))
    if not quantities:
        raise InputError(f"{input_name} has no numeric column of values.")
    if requested:
        matches = [q for q in quantities if q.casefold() == requested.casefold()]
        matches = matches or [
            q for q in quantities if q.casefold().endswith(f":{requested.casefold()}")
        ]
        problem = f"has no single numeric quantity '{requested}'"
    else:
        matches = [q for q in quantities if not _has_word(q, _NOT_EXPRESSION)]
        if len(matches) == 1 < len(quantities):  # excluding the others is no evidence for this one
            matches = [q for q in matches if _has_word(q, _EXPRESSION)]
            matches = [q for q in matches if not _has_word(q, _UNPROCESSED)]
        if is_from_geo and "VALUE" in matches:  # the column that GEO's series matrix holds
            return "VALUE"
        problem = "has several quantities that may" if matches else "has no quantity known to"
        problem += " be expression"
    if len(matches) == 1:
        return matches[0]
    raise InputError(
        f"{input_name} {problem}. Set `quantity` (--quantity) to one of: "
        f"{format_list(matches or quantities, 30)}."
    )
