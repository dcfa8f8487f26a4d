"""The proven optimum in one dimension.

The kernel finds the best clusters when each costs a penalty. The optimal sum of squares is
convex in k, so some penalty gives k clusters, or ties counts on both sides of k.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kmeans_core._backend import kernels
from kmeans_core._data.checks import Floats, Indices, Labels, warn_of_unused_clusters
from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.queries import nearest_with_cost
from kmeans_core._parameters import check_parameters

# A problem with values merged this many at a time suggests the penalty.
MERGED = 16


class Breaks(NamedTuple):
    """The result of `kmeans_1d`."""

    centers: Floats
    labels: Labels
    edges: Floats
    inertia: float


def kmeans_1d(
    x: ArrayLike,
    n_clusters: int,
    sample_weight: ArrayLike | None = None,
    *,
    n_threads: int | None = None,
) -> Breaks:
    """Cluster numbers with the least possible sum of squares, in O(n) memory.

    `x` is a vector or a single column.

    Returns
    -------
    centers : float64 ndarray of shape (n_clusters,)
        In ascending order.
    labels : int32 ndarray of shape (n_samples,)
    edges : float64 ndarray of shape (n_clusters + 1,)
        The least value, the points halfway between centres, and the largest value.
    inertia : float
    """
    check_parameters("kmeans_1d", locals())
    column = np.asanyarray(x)[:, None] if np.ndim(x) == 1 else x
    samples = Samples(column, sample_weight, n_threads=n_threads)
    if samples.n_features != 1:
        raise ValueError(f"x must be a vector or one column, but has {samples.n_features} columns.")
    samples.require_rows(n_clusters)
    centers = optimal_centers(samples, int(n_clusters))
    labels, cost = nearest_with_cost(samples, centers)
    centers = centers.ravel()
    if (n_used := len(np.unique(centers))) < n_clusters:
        warn_of_unused_clusters(n_used, n_clusters)
    column = samples.matrix()
    edges = np.r_[column.min(), centers[:-1] / 2 + centers[1:] / 2, column.max()].astype(float)
    return Breaks(centers, labels, edges, samples.to_inertia(cost))


def optimal_centers(samples: Samples, n_clusters: int) -> Floats:
    """Ascending float64 centres of one column. The last repeats if distinct values run out."""
    samples.survey()
    rows = samples.weighted_part()
    column = rows.matrix()
    x = (column.toarray() if rows.sparse else column).ravel().astype(float, copy=False)
    if rows.weights is None:
        values, counts = np.unique(x, return_counts=True)
    else:
        values, places = np.unique(x, return_inverse=True)
        counts = np.bincount(places, rows.weights)
    weights = counts.astype(float, copy=False)
    if len(values) <= n_clusters:
        return np.pad(values, (0, n_clusters - len(values)), "edge")[:, None]
    cuts, _ = _optimal_cuts(values, weights, n_clusters)
    # Means from the first value of each cluster, which an offset cannot blur.
    starts = values[cuts[:-1]]
    moments = np.add.reduceat((values - starts.repeat(np.diff(cuts))) * weights, cuts[:-1])
    return (starts + moments / np.add.reduceat(weights, cuts[:-1]))[:, None]


def _optimal_cuts(values: Floats, weights: Floats, k: int) -> tuple[Indices, float]:
    """The k + 1 places where clusters begin and end, and the penalty that gave them."""
    size = len(values)
    if k == 1:
        return np.array([0, size]), np.inf
    line = kernels.Optimal1D(values, weights)
    few, many = np.array([0, size]), np.arange(size + 1)
    few_cost, many_cost = line.cost(few), 0.0
    penalty = few_cost / k**3
    if size > 4 * MERGED * k:
        firsts = np.arange(0, size, MERGED)
        middles = values[np.minimum(firsts + MERGED // 2, size - 1)]
        penalty = _optimal_cuts(middles, np.add.reduceat(weights, firsts), k)[1]
    n_guesses = 4
    while True:
        # Guesses close in quickly on smooth data. The chord of the bracket always makes progress.
        guessing = n_guesses > 0 and (len(few) == 2 or len(many) == size + 1)
        if not guessing:
            penalty = (few_cost - many_cost) / (len(many) - len(few))
        cuts = line.best_cuts(penalty)
        if len(cuts) == k + 1:
            return cuts, penalty
        if len(few) < len(cuts) <= k:
            few, few_cost = cuts, line.cost(cuts)
        elif k < len(cuts) < len(many):
            many, many_cost = cuts, line.cost(cuts)
        elif not guessing:
            return _spliced(few, many, k), penalty
        # The sum of squares falls about as 1 / k**2, and so its slope as 1 / k**3.
        penalty, n_guesses = penalty * ((len(cuts) - 1) / k) ** 3, n_guesses - 1


def _spliced(few: Indices, many: Indices, k: int) -> Indices:
    """Two solutions that tie can swap tails where a cluster of one lies in one of the other."""
    extra = k + 1 - len(few)
    i = np.argmax(many[extra + 1 : k + 1] <= few[1:])
    return np.r_[many[: i + extra + 1], few[i + 1 :]]
