"""Resolve contrast settings to samples, groups and a linear model."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from degbench.common.arrays import Floats, Ints
from degbench.common.errors import InputError, format_list
from degbench.common.notes import Note
from degbench.design import covariates, estimability
from degbench.design.choices import check_completed
from degbench.design.conditions import filter_samples
from degbench.design.hypotheses import Arrangement, DesignKind, Hypothesis, build_hypothesis
from degbench.methods.model.linear_model import LinearModel
from degbench.settings.contrast import ContrastSettings
from degbench.sources.dataset import REPLICATES_FIELD


@dataclass(frozen=True)
class Design:
    """The samples of a contrast, and their linear model."""

    kind: DesignKind
    tested_fields: tuple[str, ...]
    effect: str
    """What a change is, such as `drug minus control` or `per unit of dose`."""
    labels: tuple[str, ...]
    """Group names, the reference first. A slope's groups are ranges of its field."""
    sample_indices: Ints
    """Indices into the data set's samples, ordered by group."""
    conditions: Ints
    """Each sample's group or, if a slope's values repeat, its value's index."""
    model: LinearModel
    coefficient_names: tuple[str, ...]
    factor_columns: tuple[slice, ...]
    """The indicator columns of each categorical covariate, in the design matrix."""
    covariate_count: int
    """The columns that follow the intercept."""
    adjusted_for: tuple[str, ...]
    random_field: str | None
    strata: Ints | None
    """Each sample's combination of categorical and block terms; None if there are none."""
    notes: tuple[Note, ...]

    @property
    def field(self) -> str:
        return self.tested_fields[0]

    @property
    def group(self) -> Ints:
        return self.model.groups

    @property
    def group_model(self) -> LinearModel:
        """The model that compares each group with the first, adjusted if that is possible."""
        if self.kind == "groups":
            return self.model
        indicators = self.group[:, None] == np.arange(1, len(self.labels))
        nuisance = self.model.design_matrix[:, 1 : 1 + self.covariate_count]
        is_estimable = len(self.labels) + self.covariate_count < len(self.group)
        is_estimable = is_estimable and not estimability.is_collinear([nuisance, indicators])
        return LinearModel.from_groups(self.group, nuisance if is_estimable else None)

    def recode_factors(self, order: Ints) -> Floats:
        """The design matrix, with each covariate's levels in their order of appearance."""
        matrix = self.model.design_matrix.copy()
        for columns in self.factor_columns:
            indicators = np.column_stack([1 - matrix[:, columns].sum(axis=1), matrix[:, columns]])
            matrix[:, columns] = indicators[:, indicators[order].argmax(axis=0).argsort()[1:]]
        return matrix

    def select_samples(self, rows: Ints) -> Self:
        return replace(
            self,
            sample_indices=self.sample_indices[rows],
            conditions=self.conditions[rows],
            model=self.model.select_samples(rows),
            strata=None if self.strata is None else self.strata[rows],
        )


def build_design(
    samples: pd.DataFrame, settings: ContrastSettings, copies: Collection[str] = ()
) -> Design:
    """`copies` are the ids of samples to leave out, as they repeat others."""
    check_completed(samples, settings)
    term_types = covariates.parse_terms(samples, settings.adjust_for)
    eligible, scope, notes = filter_samples(samples, settings.where)
    hypothesis = build_hypothesis(samples.iloc[eligible], settings, scope)
    for field, key in hypothesis.fields.items():
        if field in term_types:
            raise InputError(
                f"The design is confounded: '{field}' is both `{key}` and in `adjust_for`."
            )

    rows = np.flatnonzero((hypothesis.levels >= 0) & ~samples.index[eligible].isin(copies))
    rows = rows[np.argsort(hypothesis.levels[rows], kind="stable")]
    kept, omissions = covariates.select_usable(
        samples[list(term_types)].iloc[eligible[rows]],
        term_types,
        hypothesis.levels[rows],
        hypothesis.block_level_count,
        settings.missing_covariates,
    )
    indices, levels = eligible[rows[kept]], hypothesis.levels[rows[kept]]
    arrangement = hypothesis.arrange_samples(levels)
    groups, labels = arrangement.groups, arrangement.labels
    sizes = np.bincount(groups, minlength=len(labels))
    sized_labels = [f"'{label}' (n = {size})" for label, size in zip(labels, sizes, strict=True)]
    if sizes.min() < 2:
        causes = [note.text for note in omissions]
        if copies or REPLICATES_FIELD in samples:
            causes.append(
                "Technical replicates and identical copies of a sample count once "
                "(`technical_replicates: none` counts each)."
            )
        names = " with ".join(f"'{field}'" for field in hypothesis.fields)
        problem = f"Each group needs at least two samples, but {names} gives"
        raise InputError(" ".join([f"{problem} {format_list(sized_labels)}.", *causes]))

    direction = hypothesis.describe_direction(sized_labels, arrangement.effect)
    direction += f", among samples{scope}." if scope else "."
    notes = [Note("Direction", direction), *notes, *hypothesis.notes, *omissions]
    selected = samples.iloc[indices]
    terms = [covariates.build_term(selected[name], type_) for name, type_ in term_types.items()]
    model, coefficient_names = _build_model(hypothesis, arrangement, terms)
    if terms:
        notes.append(Note("Design", f"Adjusted for {format_list(terms)}."))
    codes = [term.codes for term in terms if term.codes is not None]
    has_repeats = 2 * len(np.unique(levels)) <= len(levels)
    return Design(
        kind=hypothesis.kind,
        tested_fields=tuple(hypothesis.fields),
        effect=arrangement.effect,
        labels=labels,
        sample_indices=indices,
        conditions=np.unique(levels, return_inverse=True)[1] if has_repeats else groups,
        model=model,
        coefficient_names=coefficient_names,
        factor_columns=_locate_factors(terms),
        covariate_count=sum(term.columns.shape[1] for term in terms),
        adjusted_for=tuple(term_types),
        random_field=next((term.field for term in terms if term.type == "random"), None),
        strata=np.unique(codes, axis=1, return_inverse=True)[1].ravel() if codes else None,
        notes=tuple(notes),
    )


def _locate_factors(terms: list[covariates.Term]) -> tuple[slice, ...]:
    edges = np.cumsum([1, *(term.columns.shape[1] for term in terms)]).tolist()
    spans = zip(terms, edges, edges[1:], strict=False)
    return tuple(slice(start, end) for term, start, end in spans if term.codes is not None)


def _find_blocks(terms: list[covariates.Term], group_count: int) -> Ints | None:
    """Return each sample's subject: the random block, or else the levels that are matched sets."""
    size_limit = min(group_count, 4)
    candidates = [
        (term.type == "random", term.codes.max(), index)
        for index, term in enumerate(terms)
        if term.codes is not None
        and (term.type in ("pairs", "random") or np.median(np.bincount(term.codes)) <= size_limit)
    ]
    return terms[max(candidates)[-1]].codes if candidates else None


def _build_model(
    hypothesis: Hypothesis, arrangement: Arrangement, terms: list[covariates.Term]
) -> tuple[LinearModel, tuple[str, ...]]:
    groups, tested = arrangement.groups, arrangement.columns
    nuisance = np.hstack([np.empty((len(groups), 0)), *(t.columns.to_numpy(float) for t in terms)])
    if hypothesis.kind == "interaction":
        # Subjects that each have one level of a factor absorb its main effect.
        is_absorbed = [estimability.is_spanned(tested.iloc[:, i], nuisance) for i in (0, 1)]
        tested = tested.loc[:, ~np.array([*is_absorbed, False])]
    columns = np.hstack([nuisance, tested.to_numpy(float)])
    if hypothesis.kind == "groups":
        model = LinearModel.from_groups(groups, nuisance)
    else:
        model = LinearModel.from_columns(groups, columns[:, :-1], columns[:, -1])
    model = replace(model, blocks=_find_blocks(terms, len(arrangement.labels)))
    if terms:
        estimability.require_estimable(model, next(iter(hypothesis.fields)), terms)
    if hypothesis.kind != "slope":
        estimability.require_subjects(groups, arrangement.labels, terms)
    return model, ("intercept", *(name for term in terms for name in term.columns), *tested)
