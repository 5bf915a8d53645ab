"""Symbolic links to the results, with their captions, for `snakemake --report`."""

from collections.abc import Iterable
from pathlib import Path

from degbench.report.figure_index import read_index

_TABLE_CAPTIONS = {
    "genes.tsv": "The gene table, strongest first: test minus reference.",
    "calibration.tsv": "Each test's error rates and power on this contrast's own noise.",
    "claims.tsv": "The verdicts on the papers' claims.",
}


def _add_link(directory: Path, file: Path, caption: str) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    (directory / file.name).symlink_to(file.relative_to(directory, walk_up=True))
    (directory / f"{file.name}.caption").write_text(caption, "utf-8")


def write_gallery(gallery: Path, page: Path, result_directories: Iterable[Path]) -> None:
    """Fill `gallery` with CATEGORY/SUBJECT/FILE."""
    _add_link(gallery / "Summary" / "All results", page, "The answers, with their evidence.")
    for directory in result_directories:
        category, *subject = directory.relative_to(page.parent).parts
        subject = subject[:-1] if (figures := read_index(directory)) else subject
        target = gallery / category.capitalize() / (", ".join(subject) or "Claims")
        captions = {f"{figure.name}.svg": f"{figure.title}. {figure.caption}" for figure in figures}
        for name, caption in (captions | _TABLE_CAPTIONS).items():
            if (directory / name).exists():
                _add_link(target, directory / name, caption)
