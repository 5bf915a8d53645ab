"""Search the variants of a contrast for those that match a published table."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import log2
from typing import Any

import numpy as np

from degbench.analysis.main_fit import MainFit
from degbench.analysis.model import ContrastModel
from degbench.analysis.variants import UNFILTERED, VariantBuilder
from degbench.checks.count_methods import list_count_methods
from degbench.checks.published.candidates import Candidate, apply_edit, iterate_preprocessings
from degbench.checks.published.collapsing import ALL_RULES, ANY_PROBE, OWN_RULES, Collapser
from degbench.checks.published.evidence import MIN_PARTIAL_FRACTION
from degbench.checks.published.matching import Comparison, compare_values, score_distances
from degbench.checks.published.screening import MAX_SAMPLES, Screen
from degbench.common.errors import InputError, MethodError
from degbench.methods.method import Method
from degbench.methods.statistics.limma import limma, limma_trend, treat
from degbench.methods.statistics.rank_tests import wilcoxon
from degbench.methods.statistics.t_tests import anova, welch
from degbench.sources.published.table import PublishedTable

_COMMON_METHODS = (limma, welch, anova, wilcoxon, limma_trend)
_TREAT_THRESHOLDS = (log2(1.2), log2(1.5), 1.0)
_MAX_FINALISTS, _MAX_RULES = 3, 4


@dataclass(frozen=True)
class Trial:
    candidate: Candidate
    choices: dict[str, Any]
    """The resolved settings and the reading of the table: a row of reproduction.tsv."""
    match_fraction: float
    fractions: dict[str, float]
    """By quantity, the fraction of the rows that match in it."""
    distance: float
    departure_count: int
    """The number of choices that differ from the configured analysis."""

    @property
    def change_fraction(self) -> float:
        return self.fractions.get("change", 0)

    @property
    def change_key(self) -> tuple[float, ...]:
        return -self.change_fraction, -sum(self.fractions.values()), self.departure_count

    @property
    def fit_key(self) -> tuple[float, float]:
        return -self.match_fraction, -sum(self.fractions.values())

    @property
    def sort_key(self) -> tuple[float, ...]:
        """Of equal fits, the simplest comes first. Any probe is no rule, so it comes last."""
        is_lenient = self.choices["collapse"] == ANY_PROBE
        return *self.fit_key, self.departure_count, is_lenient, self.distance


class Search:
    """Runs on construction. Only the configured and the best trials keep their values."""

    configured: tuple[Trial, Comparison]
    best: tuple[Trial, Comparison]
    """Unless most of its rows match, the trial with the best changes, if most of those match."""
    _best_changes: tuple[Trial, Comparison]
    has_sample_edits: bool

    def __init__(self, table: PublishedTable, builder: VariantBuilder, fit: MainFit) -> None:
        self.table, self.builder, self.fit = table, builder, fit
        self._trials: dict[tuple[Any, ...], Trial] = {}
        self._treatment = table.default_treatment
        self._configured_choices = self._describe_model(Candidate({}), fit.model, fit.result.method)
        self._try_methods(Candidate({}), fit.model, [fit.result.method], OWN_RULES)
        self.configured = self.best
        self.has_sample_edits = len(fit.model.samples) <= MAX_SAMPLES
        self._screen_candidates()
        self._refine_finalists()
        if (
            self.best[0].match_fraction
            < MIN_PARTIAL_FRACTION
            <= self._best_changes[0].change_fraction
        ):
            self.best = self._best_changes

    @property
    def trials(self) -> list[Trial]:
        return sorted(self._trials.values(), key=lambda trial: trial.sort_key)

    @property
    def shows_test(self) -> bool:
        return list(self.table.headings) != ["change"]

    def _describe_model(
        self, candidate: Candidate, model: ContrastModel, method: Method
    ) -> dict[str, Any]:
        settings = model.dataset.preprocessing
        return {
            "transform": settings.transform,
            "normalize": model.normalization,
            "method": method.name,
            "excluded_sample": "",
            "relabelled_sample": "",
            "relabelled_as": "",
            "normalized_samples": "all",
            "scale": settings.scale,
            "min_expression": model.settings.min_expression,
            "treat_threshold": model.settings.treat_threshold if method is treat else None,
            **candidate.labels,
        }

    def _record_trial(
        self, candidate: Candidate, choices: dict[str, Any], comparison: Comparison
    ) -> None:
        departures = sum(choices[key] != value for key, value in self._configured_choices.items())
        departures += bool(choices["excluded_sample"])  # as much as a relabelled sample
        change = comparison.readings.get("change")
        choices |= {
            "direction": comparison.direction,
            "change": change.source if change else "",
            "change_scale": change.scale if change else "",
        }
        trial = Trial(
            candidate,
            choices,
            float(comparison.matches.mean()),
            {name: float(np.mean(x == 0)) for name, x in comparison.distances.items()},
            float(sum(map(score_distances, comparison.distances.values()))),
            departures,
        )
        trial = self._trials.setdefault(tuple(choices.values()), trial)
        if len(self._trials) == 1 or trial.sort_key < self.best[0].sort_key:
            self.best = trial, comparison
        if len(self._trials) == 1 or trial.change_key < self._best_changes[0].change_key:
            self._best_changes = trial, comparison

    def _try_methods(
        self,
        candidate: Candidate,
        model: ContrastModel,
        methods: Iterable[Method],
        rules: Sequence[str],
    ) -> None:
        collapser = Collapser(self.table, model, self._treatment)
        for method in {method.name: method for method in methods}.values():
            with suppress(MethodError):
                for rule, links, values in collapser.apply_rules(method, rules):
                    choices = self._describe_model(candidate, model, method)
                    choices |= {"collapse": rule, "multiple_symbols": self._treatment}
                    self._record_trial(
                        candidate, choices, compare_values(self.table, links, values)
                    )

    def _build_model(self, candidate: Candidate) -> ContrastModel:
        return self.builder.build_model(candidate.variant) if candidate.variant else self.fit.model

    def _try_candidate(self, candidate: Candidate) -> ContrastModel | None:
        """A column of changes tells the preparations apart under any test but those for counts."""
        methods = [limma] if self.shows_test else [self.fit.result.method]
        methods += () if self.table.readings else _COMMON_METHODS
        methods += list_count_methods(self.fit)
        with suppress(InputError):  # the data do not allow this variant
            model = self._build_model(candidate)
            self._try_methods(candidate, model, methods, [ANY_PROBE])
            return model
        return None

    def _screen_candidates(self) -> None:
        screen, configured = Screen(self.table), self.fit.model
        bases, matrices, is_logged = [], [], []
        for candidate in (Candidate({}), *iterate_preprocessings(self.builder, configured)):
            model = self._try_candidate(candidate)
            if model and model.samples.index.equals(configured.samples.index):
                bases.append(candidate)
                matrices.append(screen.extract_values(model))
                is_logged.append(model.selection.is_logged)
        ranked = screen.rank_edits(configured, matrices, is_logged) if self.has_sample_edits else []
        for index, edit in ranked:
            for candidate in apply_edit(bases[index], edit, configured):
                self._try_candidate(candidate)

    def _list_closest(self) -> list[Trial]:
        """The trials with about the best changes, if the table has any, closest first."""
        trials = self._trials.values()
        limit = 0.9 * max(trial.change_fraction for trial in trials)
        close = (trial for trial in trials if trial.change_fraction >= limit)
        return sorted(close, key=lambda trial: (trial.distance, trial.departure_count))

    def _list_finalists(self) -> list[Candidate]:
        finalists: list[Candidate] = []
        for trial in self._list_closest():
            finalists += [trial.candidate] * (trial.candidate not in finalists)
        return finalists[:_MAX_FINALISTS]

    def _iterate_rare_tests(
        self, candidate: Candidate, model: ContrastModel
    ) -> Iterator[tuple[Candidate, ContrastModel, Sequence[Method]]]:
        """Yield the likelier and cheaper first."""
        has_p_values = "p_value" in self.table.headings
        for method in sorted(self.fit.registry.values(), key=lambda m: not m.fits_covariates):
            if method is treat:
                for threshold in _TREAT_THRESHOLDS:
                    change = {"treat_threshold": threshold}
                    edited = replace(model, settings=model.settings.model_copy(update=change))
                    yield candidate.extend(change), edited, [treat]
            is_skipped = method in _COMMON_METHODS or method.is_expensive
            if not is_skipped and (method.gives_p_values or not has_p_values):
                yield candidate, model, [method]
        unfiltered = candidate.extend({"min_expression": UNFILTERED})
        with suppress(InputError):
            edited = self.builder.build_model(unfiltered.variant)
            if edited.spec.gene_count > model.spec.gene_count:
                yield unfiltered, edited, _COMMON_METHODS

    def _refine_finalists(self) -> None:
        """Try the usual tests and the rules for probes; then the rest, until all rows match."""
        main = self.fit.result.method
        finalists = [
            (candidate, self._build_model(candidate)) for candidate in self._list_finalists()
        ]
        methods = [main, *_COMMON_METHODS] if self.shows_test else [main]
        methods += list_count_methods(self.fit)
        for candidate, model in finalists:
            self._try_methods(candidate, model, methods, ALL_RULES)
            if self.best[0].match_fraction == 1 and not self.table.readings:
                break  # without changes, the finalists need not be close to each other
        closest = self._list_closest()
        rules = list(dict.fromkeys(trial.choices["collapse"] for trial in closest))[:_MAX_RULES]
        if closest[0].fractions.get("change", 1) < MIN_PARTIAL_FRACTION:
            return  # no test alters the changes
        finalists.sort(key=lambda finalist: finalist[0] != closest[0].candidate)
        for treatment in list(self.table.probe_keys)[1:]:
            if self.best[0].match_fraction < 1:
                self._treatment = treatment
                self._try_methods(*finalists[0], methods, rules)
        self._treatment = self._list_closest()[0].choices["multiple_symbols"]
        for finalist in finalists if self.shows_test else ():
            for arguments in self._iterate_rare_tests(*finalist):
                if self.best[0].match_fraction == 1:
                    return
                self._try_methods(*arguments, rules)
