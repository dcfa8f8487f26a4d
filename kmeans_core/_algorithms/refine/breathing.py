"""A search beyond Lloyd's local minima, after Fritzke, "Breathing k-means" (2020).

A breath adds centres to costly clusters, and then merges the pairs that cost least to merge,
with a short Lloyd run after each half. Both choices are a little random, so that a breath that
fails is not repeated.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from kmeans_core._algorithms.lloyd import iterate
from kmeans_core._data.samples import Samples, read_samples
from kmeans_core._engines.cpu.engine import CpuEngine
from kmeans_core._engines.cpu.queries import top_nearest, totals_by_label
from kmeans_core._typing import Floats, Labels

ITERATIONS_IN, ITERATIONS_OUT = 4, 9
# A short run also ends when its centres move less than this share of the mean cost of a row.
SETTLED = 1e-4
DRAWS_PER_CENTER = 3
NOISE = 0.35
N_PARTNERS = 4
# Half the breaths put new centres on rows, and half split a centre by this share of the way.
SPLIT_STEP = 0.05


class Solution(NamedTuple):
    centers: Floats
    labels: Labels
    running_costs: Floats
    cluster_costs: Floats

    @property
    def cost(self) -> float:
        return float(self.running_costs[-1])


def solution_from(engine: CpuEngine, start: Floats, max_iter: int, threshold: float) -> Solution:
    centers, _ = iterate(engine, start, max_iter, threshold)
    costs = engine.row_costs()
    by_cluster = totals_by_label(engine.labels, costs, len(centers))
    return Solution(centers, engine.labels.copy(), np.cumsum(costs, out=costs), by_cluster)


def breathe(
    engine: CpuEngine,
    solution: Solution,
    n_clusters: int,
    depth: int,
    rng: RandomState,
    noise: float = NOISE,
) -> Solution:
    """Grow a solution towards `depth` centres past n_clusters, and shrink it back."""
    threshold = SETTLED * solution.cost / engine.samples.total_weight
    count = n_clusters + depth - len(solution.centers)
    if count > 0:
        centers = _with_more(engine.samples, solution, count, rng, noise)
        if len(centers) > n_clusters:
            centers, _ = iterate(engine, centers, ITERATIONS_IN, threshold)
            weights = engine.means()[1].copy()
    else:
        centers = solution.centers
        weights = totals_by_label(solution.labels, engine.samples.weights, len(centers))
    while len(centers) > n_clusters:
        centers, weights = _with_fewer(engine.samples, centers, weights, n_clusters, rng, noise)
    return solution_from(engine, centers, ITERATIONS_OUT, threshold)


def _with_more(
    samples: Samples, solution: Solution, count: int, rng: RandomState, noise: float
) -> Floats:
    """Up to `count` more centres, at most one to a cluster, from rows drawn by their cost."""
    draws = (1 - rng.random_sample(DRAWS_PER_CENTER * count)) * solution.cost
    rows = solution.running_costs.searchsorted(draws)
    homes, firsts = np.unique(solution.labels[rows], return_index=True)
    need = solution.cluster_costs[homes] * (1 + noise * rng.random_sample(len(homes)))
    chosen = np.argsort(-need, kind="stable")[:count]
    homes, added = homes[chosen], samples.take(rows[firsts[chosen]])
    centers = solution.centers.copy()
    if rng.random_sample() < 0.5:
        step = SPLIT_STEP * (added - centers[homes])
        added = centers[homes] + step
        centers[homes] -= step
    return np.concatenate([centers, added])


def _with_fewer(
    samples: Samples,
    centers: Floats,
    weights: Floats,
    n_clusters: int,
    rng: RandomState,
    noise: float,
) -> tuple[Floats, Floats]:
    """Merge disjoint pairs of neighbours, cheapest first by Ward's cost, towards n_clusters."""
    k, width = len(centers), min(len(centers), N_PARTNERS)
    partners, gaps = top_nearest(read_samples(centers, n_threads=samples.n_threads), centers, width)
    joint = np.maximum(weights[:, None] + weights[partners], 1e-300)
    costs = (
        gaps * (weights[partners] / joint) * (weights * (1 + noise * rng.random_sample(k)))[:, None]
    )
    centers, kept, touched = centers.copy(), np.ones(k, bool), set()
    for place in np.argsort(costs, axis=None, kind="stable").tolist():
        a, b = sorted((place // width, int(partners.flat[place])))
        if a == b or a in touched or b in touched:
            continue
        merged = centers[a] + (centers[b] - centers[a]) * (weights[b] / joint.flat[place])
        if samples.metric.undefined(merged[None]) is None:
            centers[a] = merged
        weights[a], kept[b] = joint.flat[place], False
        touched |= {a, b}
        if k - len(touched) // 2 == n_clusters:
            break
    return centers[kept], weights[kept]
