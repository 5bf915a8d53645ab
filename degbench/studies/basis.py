"""What a verdict rests on, derived from the data and the settings that a study ran with."""

from collections.abc import Iterator
from typing import NamedTuple

from degbench.settings.studies import SIMULATED
from degbench.studies.criteria import DIFFERS, NOT_REPRODUCED
from degbench.studies.hirakawa2008.published import COLORECTAL_SERIES
from degbench.studies.jeanmougin2010.published import COHORT_AUTHORS
from degbench.studies.records import Records

PAPER_PROTOCOL = "paper's protocol and data"
ASSUMED_SETTINGS, STAND_IN_DATA = "assumed settings", "stand-in data"
BASES = (PAPER_PROTOCOL, ASSUMED_SETTINGS, STAND_IN_DATA)
"""Strongest first."""
PAPER_DATA, SUBSET, STAND_IN = "paper's data", "subset of paper's data", "stand-in"
_PAPER_ACCESSIONS = {
    "cutoff_table": (COLORECTAL_SERIES,),
    "spike_in": ("SpikeIn", "SpikeInSubset", "spkTools"),
}
_COHORT_STUDIES = ("gene_lists", "resampling")
"""Their accessions are unconfirmed, so the paper's data are recognised by their first author."""
_TRIPLICATE_COMPARISONS = {"cutoff_table": 1, "spike_in": 13}
"""How many comparisons of 3 v 3 arrays the paper's whole data set gives."""
_PROBE_SUBSETS = ("spktools",)


class Basis(NamedTuple):
    name: str
    detail: str

    def qualify_verdict(self, verdict: str) -> str:
        """Only the paper's own protocol and data can fail to reproduce it."""
        return NOT_REPRODUCED if (verdict, self.name) == (DIFFERS, PAPER_PROTOCOL) else verdict


def _label_source(study: str, records: Records, source: str) -> str:
    if study in _COHORT_STUDIES:
        is_cohort = records.authors.get(source, "").casefold() in COHORT_AUTHORS
        return PAPER_DATA if is_cohort else STAND_IN
    accession, group_sizes = records.origins[source], records.group_sizes.get(source, [])
    if accession.casefold() not in map(str.casefold, _PAPER_ACCESSIONS.get(study, ())):
        return STAND_IN
    lacks_arrays = group_sizes.count([3, 3]) < _TRIPLICATE_COMPARISONS.get(study, 0)
    return SUBSET if lacks_arrays or accession.casefold() in _PROBE_SUBSETS else PAPER_DATA


def label_sources(study: str, records: Records) -> dict[str, str]:
    """Return each source's relation to the paper's data. A simulation has no entry."""
    return {
        source: _label_source(study, records, source)
        for source in records.origins
        if source != SIMULATED
    }


def split_by_basis(study: str, records: Records, protocol: str) -> Iterator[tuple[Basis, Records]]:
    """Yield the records of each kind of data, closest to the paper's first.

    `protocol` describes the settings that are assumed or changed, and is empty if none is.
    """
    basis = Basis(ASSUMED_SETTINGS if protocol else PAPER_PROTOCOL, protocol)
    if not (labels := label_sources(study, records)):
        yield basis, records
    for label in (PAPER_DATA, SUBSET, STAND_IN):
        if sources := [source for source in labels if labels[source] == label]:
            detail = "; ".join(filter(None, [f"{label} ({', '.join(sources)})", protocol]))
            name = basis.name if label == PAPER_DATA else STAND_IN_DATA
            yield Basis(name, detail), records.select_sources(sources)
