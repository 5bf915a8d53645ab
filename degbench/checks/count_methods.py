"""The tests for counts that the checks run on every variant."""

from degbench.analysis.main_fit import MainFit
from degbench.methods.method import Method


def list_count_methods(fit: MainFit) -> list[Method]:
    """Return those that fit the design and are fast enough; none unless the data are counts."""
    methods = (m for m in fit.registry.values() if m.needs_counts and not m.is_expensive)
    return [method for method in methods if method.supports_model(fit.model.spec)]
