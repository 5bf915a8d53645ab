"""The main fit: choose the method of genes.tsv, and run it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from degbench.analysis.method_result import MethodResult, run_method
from degbench.analysis.model import ContrastModel
from degbench.common.errors import InputError, MethodError, format_list
from degbench.common.notes import Note
from degbench.methods.default import choose_default
from degbench.methods.method import Method
from degbench.methods.model.spec import ModelSpec
from degbench.methods.registry import MethodRegistry, get_method
from degbench.methods.statistics.limma import limma, limma_trend, treat


def _run_main_method(method: Method, spec: ModelSpec) -> MethodResult:
    try:
        return run_method(method, spec)
    except MethodError as error:
        raise InputError(f"{method.name} cannot run on this contrast: {error}") from None


@dataclass(frozen=True)
class MainFit:
    model: ContrastModel
    registry: MethodRegistry

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """Omit the cached scores, which hold closures."""
        return MainFit, (self.model, self.registry)

    def _choose_method(self, spec: ModelSpec) -> tuple[Method, list[Note]]:
        if not (name := self.model.settings.method):
            method, reason = choose_default(spec)
            if method is limma and self.model.dataset.value_type.is_normalized_abundance:
                method, reason = limma_trend, f"{reason}, and low abundances are noisier"
            return method, [Note("Method", f"{method.label}, because {reason}.")]
        method = get_method(name, self.registry)
        if reason := method.get_unsupported_reason(spec):
            names = (key for key, other in self.registry.items() if other.supports_model(spec))
            raise InputError(f"{name} {reason}; choose from {format_list(names)}")
        return method, self._describe_method(method)

    @cached_property
    def _choice(self) -> tuple[Method, list[Note]]:
        return self._choose_method(self.model.spec)

    def _describe_method(self, method: Method) -> list[Note]:
        notes = [Note("Method", f"{method.label}, as chosen.")]
        if method.caveat:
            notes.append(Note("Method", method.caveat, warning=True))
        if method is treat and not self.model.selection.is_logged:
            text = f"`treat_threshold` is {self.model.settings.treat_threshold:g} units of the"
            notes.append(Note("Method", f"{text} unlogged values, not a fold change.", True))
        if method.ignores_covariates(self.model.spec):
            terms = ", ".join(self.model.design.adjusted_for)
            others = ", ".join(name for name, m in self.registry.items() if m.fits_covariates)
            text = f"These results are unadjusted: {method.name} ignores {terms}. {others} can"
            notes.append(Note("Method", f"{text} adjust.", warning=True))
        return notes

    @cached_property
    def result(self) -> MethodResult:
        return _run_main_method(self._choice[0], self.model.spec)

    @cached_property
    def pair_results(self) -> dict[tuple[str, str], MethodResult]:
        """By reference and test: each pair of three or more groups, in the model of them all."""
        results, labels = {}, self.model.design.labels
        if self.model.spec.model.contrast_count > 1:
            for first, second in combinations(range(len(labels)), 2):
                spec = self.model.spec.select_pair(first, second)
                method = self._choose_method(spec)[0]
                results[labels[first], labels[second]] = _run_main_method(method, spec)
        return results

    @property
    def notes(self) -> list[Note]:
        bound = self.result.describe_fdr_bound(self.model.analysis.fdr)
        warnings = [Note("Method", bound, warning=True)] if bound else []
        return [*self.model.notes, *self._choice[1], *warnings]
