"""Every built-in method, in the order that tables list them."""

from collections.abc import Mapping

from degbench.common.errors import InputError
from degbench.methods.method import Method
from degbench.methods.statistics import limma, shrinkage
from degbench.methods.statistics.deseq2 import deseq2
from degbench.methods.statistics.intensity_priors import cyber_t, ibmt
from degbench.methods.statistics.joint import joint_t
from degbench.methods.statistics.quasi_likelihood import quasi_likelihood
from degbench.methods.statistics.rank_tests import mann_whitney, wilcoxon
from degbench.methods.statistics.rvm import rvm
from degbench.methods.statistics.sam import sam
from degbench.methods.statistics.t_tests import anova, fold_change, golub, welch
from degbench.methods.statistics.varmixt import varmixt

type MethodRegistry = Mapping[str, Method]

_METHODS = (
    welch,
    anova,
    wilcoxon,
    sam,
    rvm,
    limma.limma,
    varmixt,
    shrinkage.smvar,
    limma.moderated_welch,
    joint_t,
    limma.voom,
    quasi_likelihood,
    deseq2,
    limma.limma_trend,
    limma.limma_robust,
    limma.limma_trend_robust,
    limma.treat,
    cyber_t,
    ibmt,
    mann_whitney,
    golub,
    shrinkage.t_type,
    shrinkage.stabilized_t_type,
    shrinkage.stabilized_t_type_prose,
    shrinkage.shrinkage_t,
    fold_change,
)
BUILT_IN_METHODS: MethodRegistry = {method.name: method for method in _METHODS}


def get_method(name: str, methods: MethodRegistry = BUILT_IN_METHODS) -> Method:
    if (key := str(name).strip().lower()) not in methods:
        raise InputError(f"unknown method '{name}'; the methods are {', '.join(methods)}")
    return methods[key]
