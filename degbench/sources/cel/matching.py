"""Assign CEL files to the samples that another file describes."""

import re
from collections import defaultdict
from collections.abc import Sequence

from degbench.common.errors import InputError, format_list
from degbench.sources.cel.files import CelFile
from degbench.sources.dataset import Dataset
from degbench.sources.ids import create_index, strip_cel_suffix


def assign_files(
    metadata: Dataset, files: Sequence[CelFile], input_name: str
) -> dict[str, CelFile]:
    """Match by GSM accession, else by the name that GEO lists. Other files are ignored."""
    ids, names = metadata.samples.index, create_index([file.name for file in files])
    by_accession, by_stem = defaultdict(list), defaultdict(list)
    for stem, file in zip(strip_cel_suffix(names), files, strict=True):
        by_accession[re.sub(r"^(gsm\d+).*", r"\1", stem)].append(file)
        by_stem[stem].append(file)
    matches = {}
    for sample in ids:
        stems = strip_cel_suffix(create_index(metadata.supplementary_files.get(sample, ())))
        listed = [file for stem in stems.unique() for file in by_stem[stem]]
        matches[sample] = by_accession[sample.lower()] or listed
    if missing := [sample for sample in ids if not matches[sample]]:
        raise InputError(
            f"{input_name} has no CEL file for {len(missing):,} of the {len(ids):,} samples: "
            f"{format_list(missing)}. Its files are {format_list(names, 3)}. "
            "To go on without those samples, name them in `exclude`."
        )
    for sample, candidates in matches.items():
        if len(candidates) > 1:
            raise InputError(
                f"{input_name} has several CEL files for {sample}: "
                f"{format_list(file.member for file in candidates)}. Name that sample in "
                "`exclude`, or give a directory with one file per sample as the `source`."
            )
    return {sample: file for sample, (file,) in matches.items()}
