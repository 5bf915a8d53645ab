"""Turn a study's merged records into its tables, plots and claim parts."""

from collections.abc import Mapping

from degbench.common.errors import DegbenchError
from degbench.methods.model.spec import MethodOptions
from degbench.methods.registry import MethodRegistry
from degbench.settings.contrast import AnalysisSettings
from degbench.settings.studies import PAPERS, StudySettings
from degbench.studies.basis import PAPER_DATA, label_sources
from degbench.studies.records import Records
from degbench.studies.registry import load_study_class
from degbench.studies.summary import Summary
from degbench.studies.verdicts import evaluate_claim_parts


def _label_data(summary: Summary, labels: Mapping[str, str]) -> None:
    """Say in each table and plot of a source whether it is the paper's data."""
    for name, table in summary.tables.items():
        if "source" in table:
            summary.tables[name] = table = table.copy()
            table.insert(list(table).index("source") + 1, "data", table["source"].map(labels))
    for plot in summary.outline.plots:
        sources = dict.fromkeys(summary.tables[plot.name].get("source", ()))
        plot.warning = _describe_stand_ins({source: labels[source] for source in sources})


def _describe_stand_ins(labels: Mapping[str, str]) -> str:
    return " ".join(
        f"{label.capitalize()}: {', '.join(s for s in labels if labels[s] == label)}."
        for label in dict.fromkeys(labels.values())
        if label != PAPER_DATA
    )


def summarize_study(
    name: str,
    settings: StudySettings,
    analysis: AnalysisSettings,
    registry: MethodRegistry,
    records: Records,
) -> Summary:
    """`records` may lack some of `settings.sources`. Raises if no method gave a result."""
    if records.is_empty:
        raise DegbenchError("; ".join(records.describe_failures()))
    study = load_study_class(name, settings)(settings, registry, MethodOptions())
    summary = study.summarize_records(records)
    outline = summary.outline
    outline.text += "".join(f" {failure}." for failure in records.describe_failures())
    outline.labels = {key: method.label for key, method in study.methods.items()}
    outline.caveats = {key: method.caveat for key, method in study.methods.items() if method.caveat}
    if settings.package in PAPERS:
        labels, protocol = label_sources(name, records), settings.describe_protocol(analysis)
        _label_data(summary, labels)
        outline.note = protocol and f"Settings that may not be the paper's: {protocol}."
        outline.text += f" {_describe_stand_ins(labels)}".rstrip()
        summary.tables["claims"] = evaluate_claim_parts(name, records, protocol)
    return summary
