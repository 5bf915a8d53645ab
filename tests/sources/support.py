"""Paths and helpers shared by the source tests."""

from pathlib import Path

from degbench.settings.contrast import SourceSettings
from degbench.sources.load import load_source
from tests.support import DATA

CASES = DATA / "cases"
ACCESSION = "GSE9000001"
MATRIX = f"{ACCESSION}_series_matrix.txt.gz"
CLEAN = CASES / "clean" / MATRIX
FAMILY = CASES / "family-soft" / f"{ACCESSION}_family.soft.gz"
ANNOT = CASES / "messy-annotation" / "GPL900001.annot.gz"
SERIES_PATH = f"/geo/series/GSE9000nnn/{ACCESSION}"
MATRIX_PATH = f"{SERIES_PATH}/matrix/{MATRIX}"
ANNOT_PATH = "/geo/platforms/GPL900nnn/GPL900001/annot/GPL900001.annot.gz"


def load_dataset(*source, **options):
    options = {key: str(v) if isinstance(v, Path) else v for key, v in options.items()}
    return load_source(SourceSettings(source=[str(name) for name in source], **options))


def get_warning_text(dataset):
    return " ".join(note.text for note in dataset.notes if note.warning)
