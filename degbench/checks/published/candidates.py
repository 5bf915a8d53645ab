"""The choices that papers leave unstated, as settings."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, get_args

import numpy as np

from degbench.analysis.model import ContrastModel
from degbench.analysis.variants import UNFILTERED, Variant, VariantBuilder
from degbench.checks.published.screening import SampleEdit
from degbench.settings.contrast import Normalization, Transform
from degbench.sources.dataset import list_arrays

_POOLED = ("quantile", "quantile_before_log")
"""The normalisations under which one sample changes the fold changes of the others."""


@dataclass(frozen=True)
class Candidate:
    """A preparation of the values. The test and the reading of the table are chosen later."""

    variant: Variant
    labels: Mapping[str, str] = field(default_factory=dict)
    """Cells of reproduction.tsv for what the settings say only at length."""

    def extend(self, variant: Variant, **labels: str) -> Candidate:
        excluded = [*self.variant.get("exclude", ()), *variant.get("exclude", ())]
        merged = {**self.variant, **variant} | ({"exclude": excluded} if excluded else {})
        return replace(self, variant=merged, labels={**self.labels, **labels})


def iterate_preprocessings(builder: VariantBuilder, model: ContrastModel) -> Iterator[Candidate]:
    """`model` is the configured one, which is not repeated."""
    settings, scale = builder.preprocessing, builder.scale
    is_positive = np.nanmin(builder.deposited.values) > 0
    names = (name for name in get_args(Transform) if not (is_positive and name == "log2_positive"))
    transforms = [{"transform": name} for name in names] if scale == "linear" else [{}]
    samples = model.dataset.samples.index.difference(model.samples.index, sort=False)
    others = [array for sample in samples for array in list_arrays(model.dataset.samples, sample)]
    for transform, normalize in product(transforms, get_args(Normalization)):
        is_repeat = transform.get("transform") == "none" and normalize in (
            "auto",
            "quantile_before_log",
        )
        if is_repeat:
            continue
        candidate = Candidate({**transform, "normalize": normalize})
        if any(getattr(settings, key) != value for key, value in candidate.variant.items()):
            yield candidate
        if others and normalize in _POOLED:
            yield candidate.extend({"exclude": others}, normalized_samples="compared")
        if scale == "counts":  # the filter changes the library sizes, and so every fold change
            yield candidate.extend({"min_expression": UNFILTERED})
    if scale == "log2" and is_positive:  # a common mistake: logged twice
        yield Candidate({"scale": "linear", "transform": "log2", "normalize": "none"})


def _quote_ids(ids: Any) -> list[str]:
    return [sample.replace("*", r"\*") for sample in ids]


def apply_edit(base: Candidate, edit: SampleEdit, model: ContrastModel) -> Iterator[Candidate]:
    """A sample can be dropped before the data set is normalised, or after."""
    ids, design = model.samples.index, model.design
    sample = ids[edit.sample]
    if edit.group is None:
        yield base.extend(
            {"exclude": list_arrays(model.dataset.samples, sample)}, excluded_sample=sample
        )
        if base.variant.get("normalize", model.dataset.preprocessing.normalize) in _POOLED:
            where = model.settings.where | {"sample": _quote_ids(ids.delete(edit.sample))}
            scope = f"{base.labels.get('normalized_samples', 'all')} and the excluded one"
            yield base.extend({"where": where}, excluded_sample=sample, normalized_samples=scope)
        return
    groups = np.where(ids == sample, edit.group, design.group)
    members = [_quote_ids(ids[groups == group]) for group in range(len(design.labels))]
    lists = (
        {"groups": members} if len(members) > 2 else {"reference": members[0], "test": members[1]}
    )
    label = design.labels[edit.group]
    yield base.extend({"by": "sample", **lists}, relabelled_sample=sample, relabelled_as=label)
