"""Replace thousands of gene variances by a few weighted nodes with the same smooth sums."""

from typing import NamedTuple

import numpy as np

from degbench.common.arrays import Floats

_NODES_PER_PANEL = 10


class QuadratureNodes(NamedTuple):
    variance: Floats
    df: Floats
    weight: Floats


def compute_variance_nodes(variance: Floats, df: Floats) -> QuadratureNodes:
    """Return a Gauss rule for the genes of each df and each narrow panel of log variance.

    Within a panel it sums polynomials up to degree 19 exactly. Likelihoods have more curvature at
    larger df, so the panels are narrower there.
    """
    width = min(0.5, 2.5 / np.sqrt(df.max()))
    position = np.log(variance) / width
    panel = np.floor(position)
    min_panel, panel_count = panel.min(), np.ptp(panel) + 1
    key = ((df - df.min()) * panel_count + panel - min_panel).astype(np.intp)
    order = np.argsort(key.astype(np.min_scalar_type(key.max())), kind="stable")
    starts = np.flatnonzero(np.diff(key[order], prepend=-1))
    sizes = np.diff(starts, append=len(key))
    x = (position - panel)[order]

    # Lanczos' recurrence gives each panel's Jacobi matrix, whose eigenvalues are the nodes.
    jacobi = np.zeros((len(starts), _NODES_PER_PANEL + 1, _NODES_PER_PANEL + 1))
    previous, current = np.zeros_like(x), np.repeat(sizes**-0.5, sizes)
    for step in range(_NODES_PER_PANEL):
        residual = x * current - previous
        jacobi[:, step, step] = np.add.reduceat(residual * current, starts)
        residual -= np.repeat(jacobi[:, step, step], sizes) * current
        norm = np.sqrt(np.add.reduceat(residual * residual, starts))
        norm[norm < 1e-7] = 0  # the panel has no more distinct values
        jacobi[:, step + 1, step] = norm
        previous = np.repeat(norm, sizes) * current
        current = residual * np.repeat(1 / np.where(norm > 0, norm, np.inf), sizes)
    nodes, vectors = np.linalg.eigh(jacobi[:, :-1, :-1])
    weight = sizes[:, None] * vectors[:, 0] ** 2
    used = weight > 1e-12
    first = order[starts, None]
    node_variance = np.exp((panel[first] + nodes) * width)
    node_df = np.broadcast_to(df[first], used.shape)
    return QuadratureNodes(node_variance[used], node_df[used], weight[used])
