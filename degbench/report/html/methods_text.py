"""The sentences of the methods paragraph that state decisions and settings."""

import json
import re

from degbench.analysis.result import ContrastSummary
from degbench.common.notes import Note
from degbench.report.html.formatting import format_list
from degbench.report.messages import get_main_method
from degbench.sources.dataset import EXCLUSION_TOPIC

_OMITTED_TOPICS = ("direction", "method", "intensity trend", "abundance trend")
_ADJUSTMENT_TOPICS = ("design", "random block")
_DECISION_WARNING_TOPICS = ("normalisation", "duplicates")
"""The topics whose decision is itself a warning, with no other note to state it."""
_WEIGHTED_INPUT = (
    "The test used log2 counts per million, with voom's precision weights from the mean-variance "
    "trend (Law et al., 2014)."
)
_UNWEIGHTED_INPUT = "The test used log2 counts per million, with a prior count of 2 and no weights."
_COUNT_INPUTS = {
    "voom": _WEIGHTED_INPUT,
    "joint_t": _WEIGHTED_INPUT,
    "quasi_likelihood": "The test modelled the counts as negative binomial (Lund et al., 2012).",
    "deseq2": "The test modelled the rounded counts as negative binomial, with its own size "
    "factors in place of those library sizes (Love et al., 2014).",
}
# A full stop within quotes belongs to a field name or value.
_FIRST_SENTENCE = re.compile(r"(?:(?<!\w)'[^']*'|.)*?(?=\. |\.?$)", re.DOTALL)


def _format_decision(note: Note) -> str:
    """A note's first sentence is its decision; the evidence is shown with the preparation."""
    if note.topic == EXCLUSION_TOPIC:  # its text truncates the list
        return f"{note.topic}: {format_list(note.samples)}."
    decision = _FIRST_SENTENCE.findall(note.text)[0]
    return f"{decision}." if decision.startswith("The ") else f"{note.topic}: {decision}."


def list_decisions(summary: ContrastSummary) -> list[str]:
    omitted = _OMITTED_TOPICS + (_ADJUSTMENT_TOPICS if get_main_method(summary).unadjusted else ())
    notes = [
        note
        for note in summary.notes
        if note.topic.lower() not in omitted
        and (not note.warning or note.topic.lower() in _DECISION_WARNING_TOPICS)
    ]
    decisions = list(map(_format_decision, notes))
    if summary.is_counts:
        return [*decisions, _COUNT_INPUTS.get(summary.method, _UNWEIGHTED_INPUT)]
    has_missing_code = any(note.topic == "Values" for note in notes)
    prefix = [] if has_missing_code else ["No number was taken as a code for missing values."]
    return [*prefix, *decisions]


def _format_value(value: object) -> str:
    """Format as YAML in flow style. Text is quoted unless it is one word."""
    match value:
        case dict():
            items = (f"{_format_value(key)}: {_format_value(item)}" for key, item in value.items())
            return f"{{{', '.join(items)}}}"
        case [item] if not isinstance(item, list):
            return _format_value(item)
        case list():
            return f"[{', '.join(map(_format_value, value))}]"
        case str() if re.fullmatch(r"\w+", value):
            return value
    return json.dumps(value, ensure_ascii=False)


def list_settings(summary: ContrastSummary) -> list[str]:
    return [f"{key}: {_format_value(value)}" for key, value in summary.settings.items()]
