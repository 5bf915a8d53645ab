import pytest

import degbench
from degbench.methods.plugins import load_registry
from degbench.methods.registry import BUILT_IN_METHODS, get_method
from tests.support import ROOT


def declare_method(name):
    def compute_difference(reference, test):
        return test.mean - reference.mean

    compute_difference.__name__ = name
    return degbench.method(p_values=False)(compute_difference)


def test_registry_accepts_methods_and_paths():
    method = declare_method("Custom")
    registry = load_registry([method, ROOT / "example/my_test.py", method])
    assert list(registry) == [*BUILT_IN_METHODS, "custom", "floored_t"]
    assert get_method("Custom", registry) is method
    assert "custom" not in BUILT_IN_METHODS


@pytest.mark.parametrize("names", [["limma"], ["control"], ["custom", "custom"]])
def test_duplicate_name_is_rejected(names):
    with pytest.raises(degbench.InputError, match=f"^the name '{names[0]}' is taken"):
        load_registry(map(declare_method, names))


def test_undecorated_function_is_rejected():
    with pytest.raises(degbench.InputError, match=r"@degbench\.method"):
        load_registry([declare_method])
