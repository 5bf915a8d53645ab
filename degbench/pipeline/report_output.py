"""Write the report from the results that exist."""

from pathlib import Path

from degbench.analysis.file_names import CHECK_FILES
from degbench.common.files import write_atomically
from degbench.pipeline.gallery import write_gallery
from degbench.pipeline.job import Job
from degbench.report.html.page import write_report
from degbench.report.html.parts import Section
from degbench.report.html.sections import (
    build_claims_section,
    build_study_section,
    find_figures,
    load_contrast_part,
    load_replication_section,
)
from degbench.studies.summary import Summary


def build_report(job: Job) -> None:
    page, contrasts, sections = Path(job.output.page), [], list[Section]()
    finished = [Path(path) for path in job.input if Path(path).exists()]
    for path in finished:
        if path.name == "advice.json":
            checks = [name for name in CHECK_FILES if path.with_name(f"{name}.json") in finished]
            contrasts.append(load_contrast_part(path.parent, checks))
        elif path.name == "replication.json":
            sections.append(load_replication_section(path.parent))
        elif path.parent == page.with_name("papers"):
            sections.insert(0, build_claims_section(Summary.load(path.parent)))
        elif path.name == "study.json":
            sections.append(
                build_study_section(Summary.load(path.parent), find_figures(path.parent))
            )
    failures = job.failures.get(job.output.page, ())
    # Beside its final name, because the page's links are relative.
    with write_atomically(page) as temporary_path:
        write_report(temporary_path, contrasts, failures, sections)
    write_gallery(
        Path(job.output.gallery), page, [p.parent for p in finished if p.stem not in CHECK_FILES]
    )
