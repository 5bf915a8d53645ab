"""VarMixt's EM iterations, compiled: a fit takes thousands of them, each too small for NumPy."""

import numpy as np
from numba import njit

from degbench.common.arrays import Floats

_MAX_ITERATIONS = 50_000


@njit(cache=True, error_model="numpy")
def run_em(nodes: Floats, constant: float, classes: Floats, tolerance: float) -> float:
    """Run EM on `nodes` (rows: variance, df, weight) and return the last log-likelihood.

    The rows of `classes` are updated in place: the weights and variances, then those that
    the last iteration started from.
    """
    count = classes.shape[1]
    log_weight, log_variance, precision = np.empty(count), np.empty(count), np.empty(count)
    density, mass, moment = np.empty(count), np.empty(count), np.empty(count)
    previous = likelihood = 0.0
    for iteration in range(_MAX_ITERATIONS):
        for k in range(count):
            classes[2, k], classes[3, k] = classes[0, k], classes[1, k]
            log_weight[k], log_variance[k] = np.log(classes[0, k]), np.log(classes[1, k])
            precision[k] = 1 / classes[1, k]
            mass[k] = moment[k] = 0.0
        likelihood, gene_count = constant, 0.0
        for node in range(nodes.shape[1]):
            variance, half_df, weight = nodes[0, node], nodes[1, node] / 2, nodes[2, node]
            peak, total = -np.inf, 0.0
            for k in range(count):
                density[k] = log_weight[k] - half_df * (variance * precision[k] + log_variance[k])
                peak = max(peak, density[k])
            for k in range(count):
                # A term this small cannot change a sum of doubles.
                density[k] = np.exp(density[k] - peak) if density[k] > peak - 40 else 0.0
                total += density[k]
            likelihood += weight * (peak + np.log(total))
            gene_count += weight
            scale = weight / total
            for k in range(count):
                mass[k] += scale * density[k]
                moment[k] += scale * density[k] * variance
        for k in range(count):
            classes[0, k] = mass[k] / gene_count
            if mass[k] > 0:
                classes[1, k] = moment[k] / mass[k]
        if iteration and abs(likelihood - previous) < tolerance * abs(previous):
            break
        previous = likelihood
    return likelihood
