"""From a GEO accession to a gene list, with evidence on which test suits the data."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"

if TYPE_CHECKING:
    from degbench.api.calibration import Calibration as Calibration
    from degbench.api.calibration import calibrate_methods as calibrate_methods
    from degbench.api.contrast import analyze_contrast as analyze_contrast
    from degbench.api.dataset import load_dataset as load_dataset
    from degbench.api.replication import Replication as Replication
    from degbench.api.replication import replicate_contrasts as replicate_contrasts
    from degbench.api.result import ContrastResult as ContrastResult
    from degbench.api.scoring import score_genes as score_genes
    from degbench.common.errors import DownloadError as DownloadError
    from degbench.common.errors import InputError as InputError
    from degbench.common.errors import LockError as LockError
    from degbench.methods.custom import GroupSummary as GroupSummary
    from degbench.methods.custom import method as method
    from degbench.provenance.archive import archive_run as archive_run
    from degbench.provenance.verification import Verification as Verification
    from degbench.provenance.verification import verify_run as verify_run
    from degbench.sources.dataset import Dataset as Dataset
    from degbench.sources.download.revisions import check_downloads as check_downloads
else:
    # Imported on first use, so that planning a workflow does not import NumPy and pandas.
    _EXPORTS = {
        "api.calibration": ("Calibration", "calibrate_methods"),
        "api.contrast": ("analyze_contrast",),
        "api.dataset": ("load_dataset",),
        "api.replication": ("Replication", "replicate_contrasts"),
        "api.result": ("ContrastResult",),
        "api.scoring": ("score_genes",),
        "common.errors": ("DownloadError", "InputError", "LockError"),
        "methods.custom": ("GroupSummary", "method"),
        "provenance.archive": ("archive_run",),
        "provenance.verification": ("Verification", "verify_run"),
        "sources.dataset": ("Dataset",),
        "sources.download.revisions": ("check_downloads",),
    }
    __all__ = [name for names in _EXPORTS.values() for name in names]

    def __getattr__(name: str) -> object:
        for module, names in _EXPORTS.items():
            if name in names:
                return getattr(import_module(f"degbench.{module}"), name)
        raise AttributeError(f"module 'degbench' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
