"""Write a contrast's files from Python, with the functions that the workflow's jobs call."""

from collections.abc import Iterable
from pathlib import Path

from degbench.analysis.export import export_fit
from degbench.analysis.file_names import CHECK_FILES, PAIR_DIRECTORY
from degbench.analysis.main_fit import MainFit
from degbench.analysis.pair_tables import write_pair_tables
from degbench.analysis.result import ContrastSummary, ContrastTables
from degbench.calibration.output import save_advice, summarize_no_advice
from degbench.report.figures.contrast import save_contrast_figures
from degbench.report.html.page import write_report
from degbench.report.html.sections import load_contrast_part
from degbench.studies.summary import Summary


def list_optional_paths(directory: Path) -> set[Path]:
    """Return the pair tables and the checks' files of the result in `directory`, relative to it."""
    try:
        summary = ContrastSummary.model_validate_json((directory / "summary.json").read_bytes())
    except OSError, ValueError:
        return set()
    pairs = {Path(PAIR_DIRECTORY, Path(pair.file).name) for pair in summary.pairs}
    checks = (names for names in CHECK_FILES.values() if (directory / names[-1]).exists())
    return pairs | {Path(name) for names in checks for name in names}


def write_contrast_files(
    directory: Path,
    fit: MainFit,
    tables: ContrastTables,
    advice: Summary | None,
    check_names: Iterable[str],
) -> None:
    tables.save(directory)
    write_pair_tables(fit, directory / PAIR_DIRECTORY)
    export_fit(fit, directory)
    save_advice(advice or summarize_no_advice(), directory)
    save_contrast_figures(directory, directory / "figures")
    write_report(directory / "report.html", [load_contrast_part(directory, check_names)], [], [])
