"""The proven optimum in one dimension.

The kernel finds the best clusters when each costs a penalty. The optimal sum of squares is
convex in k, so some penalty gives k clusters, or ties counts on both sides of k.
"""

import numpy as np

from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.line import Line
from kmeans_core._typing import Floats, Indices

# A problem with values merged this many at a time suggests the penalty.
MERGED = 16
# A cost under this share of the weight times the squared range may have lost its digits.
TRUSTED_SHARE = 1e-16
# The same for a value under this share of the weight.
VISIBLE_WEIGHT = 1e-18


def optimal_centers(samples: Samples, n_clusters: int) -> Floats:
    """Ascending float64 centres of one column. The last repeats if distinct values run out."""
    samples.check_values()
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
    heavy = np.flatnonzero(weights > VISIBLE_WEIGHT * weights.sum())
    if n_clusters <= len(heavy) < len(values):
        # The sums cannot see the lightest values, whose rounding may then mislead the search.
        own, part = np.arange(len(heavy) + 1), (values[heavy], weights[heavy])
        if len(heavy) > n_clusters:
            own = _optimal_cuts(*part, n_clusters)[0]
        means = _means(*part, own)
        others = np.r_[0, values.searchsorted(means[:-1] / 2 + means[1:] / 2, "right"), len(values)]
        if np.diff(others).all():
            cuts = min(cuts, others, key=lambda cuts: _sum_of_squares(values, weights, cuts))
    return _means(values, weights, cuts)[:, None]


def _means(values: Floats, weights: Floats, cuts: Indices) -> Floats:
    """Taken from the heaviest value of each cluster, so that an offset cannot blur them."""
    firsts, sizes = cuts[:-1], np.diff(cuts)
    heaviest = np.flatnonzero(weights == np.maximum.reduceat(weights, firsts).repeat(sizes))
    anchors = values[heaviest[heaviest.searchsorted(firsts)]]
    moments = np.add.reduceat((values - anchors.repeat(sizes)) * weights, firsts)
    return anchors + moments / np.add.reduceat(weights, firsts)


def _optimal_cuts(values: Floats, weights: Floats, k: int) -> tuple[Indices, float]:
    """The k + 1 places where clusters begin and end, and the penalty that gave them, if any."""
    fixed = np.array([0, len(values)])
    if k == 1:
        return fixed, 0.0
    line = Line(values, weights, fixed)
    cuts, penalty = _search_penalty(line, values, weights, fixed, k)
    if line.cost(cuts) > TRUSTED_SHARE * weights.sum() * (values[-1] - values[0]) ** 2:
        return cuts, penalty
    # Two neighbours that cost more together than a whole known solution are surely parted.
    # Fixing those cuts narrows the stretches between them, until the sums are precise enough.
    pair_costs = np.diff(values) ** 2 * (weights[1:] / (weights[1:] + weights[:-1]) * weights[:-1])
    at_widest_gaps = np.r_[0, np.sort(np.argsort(pair_costs)[1 - k :]) + 1, len(values)]
    known = _sum_of_squares(values, weights, at_widest_gaps)
    while True:
        known = min(known, _sum_of_squares(values, weights, cuts))
        sure = np.r_[0, np.flatnonzero(pair_costs > 2 * known) + 1, len(values)]
        if len(sure) == len(fixed):
            return cuts, penalty
        if len(sure) == k + 1:
            return sure, 0.0
        fixed = sure
        cuts, penalty = _search_penalty(Line(values, weights, fixed), values, weights, fixed, k)


def _sum_of_squares(values: Floats, weights: Floats, cuts: Indices) -> float:
    return float(weights @ (values - _means(values, weights, cuts).repeat(np.diff(cuts))) ** 2)


def _search_penalty(
    line: Line, values: Floats, weights: Floats, fixed: Indices, k: int
) -> tuple[Indices, float]:
    size = len(values)
    few, many = fixed, np.arange(size + 1)
    few_cost, many_cost = line.cost(few), 0.0
    penalty = few_cost / k**3
    if size > 4 * MERGED * k:
        firsts = np.arange(0, size, MERGED)
        middles = values[np.minimum(firsts + MERGED // 2, size - 1)]
        penalty = _optimal_cuts(middles, np.add.reduceat(weights, firsts), k)[1] or penalty
    n_guesses = 4
    while True:
        # Guesses close in quickly on smooth data. The chord of the bracket always makes progress.
        guessing = n_guesses > 0 and (few is fixed or len(many) == size + 1)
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
