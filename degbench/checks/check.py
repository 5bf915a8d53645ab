"""The outcome of a check."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from degbench.analysis.file_names import CHECK_FILES
from degbench.settings.contrast import ContrastSettings
from degbench.studies.summary import Summary

_USAGE = """\
Copy this file out of the results, and give it as a second --configfile.
# The keys of the data set apply to all of its contrasts."""


def format_settings(settings: dict[str, Any]) -> str:
    text = yaml.safe_dump(
        settings, default_flow_style=True, sort_keys=False, width=2**30, allow_unicode=True
    )
    return text.strip()


@dataclass(frozen=True)
class Check:
    name: str
    summary: Summary
    settings: dict[str, Any] = field(default_factory=dict)
    """The keys of a data set and a contrast that reproduce a published table."""

    def save(self, directory: Path, dataset_name: str, contrast_name: str) -> None:
        """Write all of its `CHECK_FILES` but the figure."""
        plots = [Path(name).stem for name in CHECK_FILES[self.name] if name.endswith(".svg")]
        self.summary.save(directory, self.name, plots)
        if (name := f"{self.name}.yaml") not in CHECK_FILES[self.name]:
            return
        contrast = {k: v for k, v in self.settings.items() if k in ContrastSettings.model_fields}
        dataset = {key: value for key, value in self.settings.items() if key not in contrast}
        config = {"datasets": {dataset_name: dataset | {"contrasts": {contrast_name: contrast}}}}
        comment = _USAGE if self.settings else "No variant fits."
        text = yaml.safe_dump(config, sort_keys=False, allow_unicode=True)
        (directory / name).write_text(f"# {comment}\n{text}", "utf-8")
