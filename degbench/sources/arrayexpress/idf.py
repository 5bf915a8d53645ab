"""Read the IDF, which describes a study and names its SDRFs."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from degbench.common.errors import InputError
from degbench.sources.arrayexpress import text
from degbench.sources.dataset import Description


@dataclass(frozen=True)
class Investigation:
    cells: dict[str, list[str]]
    """The cells of each row, by its normalised name. Rows of one name are concatenated."""

    @classmethod
    def from_path(cls, path: Path) -> Self:
        cells: dict[str, list[str]] = {}
        for name, *values in text.read_rows(path):
            cells.setdefault(text.normalize_key(name), []).extend(values)
        if path.stat().st_size == text.TRUNCATED_SIZE and not path.read_bytes().endswith(b"\n"):
            raise text.create_truncation_error(path)
        if not any(cells.get("sdrffile", [])):
            raise InputError(f"{path.name} is truncated or not an IDF: it names no SDRF File.")
        return cls(cells)

    def get_values(self, *names: str) -> tuple[str, ...]:
        values = (value for name in names for value in self.cells.get(text.normalize_key(name), []))
        return tuple(filter(None, dict.fromkeys(values)))

    def describe_protocols(self, names: set[str]) -> tuple[str, ...]:
        """The descriptions of the protocols in `names`; without any, those of normalisation."""
        keys = "protocolname", "protocoltype", "protocoldescription"
        protocol_names, types, descriptions = (self.cells.get(key, []) for key in keys)
        named = (d for name, d in zip(protocol_names, descriptions, strict=False) if name in names)
        typed = (
            description
            for kind, description in zip(types, descriptions, strict=False)
            if re.search(r"(?i)data.transformation|normali[sz]ation", kind)
        )
        return tuple(filter(None, named)) or tuple(filter(None, typed))

    def build_description(self, accession: str) -> Description:
        return Description(
            title=next(iter(self.get_values("Investigation Title")), ""),
            accession=accession,
            pubmed_ids=self.get_values("PubMed ID"),
            study_type="; ".join(self.get_values("Comment[AEExperimentType]")),
            authors=self.get_values("Person Last Name", "Publication Author List"),
        )
