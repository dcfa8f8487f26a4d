"""Whether rows hold groups at all. Any one of three signs will do.

1. A cluster lies far from all others, against its size and theirs. That finds tiny groups.
2. The rows cluster clearly better than a *twin*: one cloud with the same values in each column,
   and the same rank correlations (a Gaussian copula).
3. There are gaps between clusters. That finds groups along one column, which a twin shares.

Whole numbers and ratings have gaps of their own, so columns on a grid are blurred first.
"""

import numpy as np
from numpy.random import RandomState
from scipy.special import ndtri

from kmeans_core._algorithms.refine.breathing import Solution, solution_from
from kmeans_core._algorithms.restarts import best_of
from kmeans_core._algorithms.seeding import initial_centers
from kmeans_core._analysis.gaps import has_gaps
from kmeans_core._data.samples import Samples, read_samples
from kmeans_core._engines.cpu.engine import CpuEngine
from kmeans_core._engines.cpu.queries import squared_distances_to
from kmeans_core._random import sample_rows
from kmeans_core._typing import Floats

# A distant cluster's nearest centre is this many times the sum of their radii away.
DISTANT = 6
FEWEST_GROUP_ROWS = 4
# Log inertia must lie this far below the twins', and this many times their own scatter.
BELOW_TWINS, SCATTERS = 0.18, 3
TWIN_ROWS, MOST_TWINS, N_STARTS, ITERATIONS = 3000, 8, 3, 15
# A grid has at least this share of its points in use, between its commoner values.
FILLED_SHARE = 0.5


def has_groups(samples: Samples, centers: Floats, rng: RandomState) -> bool:
    """For unweighted rows, and the centres of their best split."""
    k, blurred = len(centers), _blurred(samples, rng)
    solution = solution_from(CpuEngine(blurred, k), centers.astype(blurred.dtype), ITERATIONS, 0)
    if solution.cost <= blurred.metric.rounding * blurred.n_samples:
        return True
    if _has_distant_cluster(blurred, solution):
        return True
    # A stray row is no group, however much it takes off the inertia.
    is_group = np.bincount(solution.labels, minlength=k) >= FEWEST_GROUP_ROWS
    if (k := int(is_group.sum())) < 2:
        return False
    rest = blurred.subset(np.flatnonzero(is_group[solution.labels]))
    return has_gaps(rest, k, rng) or _beats_twins(sample_rows(rest, TWIN_ROWS, rng), k, rng)


def like(samples: Samples, values: Floats) -> Samples:
    """Other values, which lack the same cells, with the same metric and threads."""
    if samples.fill is None:
        return samples.of_points(values)
    values = np.where(np.isnan(samples.matrix()), np.nan, values)
    return read_samples(values, n_threads=samples.n_threads, missing="ignore")


def grid_steps(samples: Samples) -> Floats:
    """Each column's step if its values are evenly spaced, and otherwise 0."""
    steps = np.zeros(samples.n_features)
    if samples.sparse or samples.metric.unit_rows:
        return steps
    for j, column in enumerate(np.sort(samples.matrix().T).astype(float)):
        gaps = np.diff(column)
        gaps = gaps[gaps > 0]
        if 0 < len(gaps) < 0.9 * len(column):
            multiples = gaps / gaps.min()
            is_even = np.mean(abs(multiples - multiples.round()) < 0.01) > 0.9
            steps[j] = gaps.min() * (is_even and np.mean(multiples < 1.01) >= FILLED_SHARE)
    return steps


def _blurred(samples: Samples, rng: RandomState) -> Samples:
    if not (steps := grid_steps(samples)).any():
        return samples
    values = samples.matrix()
    return like(samples, values + steps * (rng.random_sample(values.shape) - 0.5))


def _has_distant_cluster(samples: Samples, solution: Solution) -> bool:
    centers = solution.centers
    sizes = np.bincount(solution.labels, minlength=len(centers))
    is_group = sizes >= FEWEST_GROUP_ROWS
    if is_group.sum() < 2:
        return False
    centers, radii = centers[is_group], np.sqrt(solution.cluster_costs[is_group] / sizes[is_group])
    between = np.sqrt(squared_distances_to(samples.of_points(centers), centers))
    is_far = (between > DISTANT * (radii[:, None] + radii)) | np.eye(len(centers), dtype=bool)
    return bool(is_far.all(axis=1).any())


def _log_cost(samples: Samples, k: int, rng: RandomState) -> float:
    engine = CpuEngine(samples, k)

    def attempt() -> Solution:
        engine.reset()
        return solution_from(engine, initial_centers(engine, k, "k-means++", rng), ITERATIONS, 0)

    return np.log(max(best_of(N_STARTS, attempt).cost, 1e-300))


def _beats_twins(samples: Samples, k: int, rng: RandomState) -> bool:
    n, d = samples.n_samples, samples.n_features
    if samples.sparse or d == 1 or d > n:
        return False
    values = samples.matrix().astype(float)
    for column in values.T:  # a missing cell takes the value of some other row
        is_missing = np.isnan(column)
        known = column[~is_missing] if not is_missing.all() else np.zeros(1)
        column[is_missing] = rng.choice(known, is_missing.sum())
    ordered = np.sort(values, axis=0)
    # Ties are broken at random, or they would rise together with the row number.
    scores = ndtri((np.lexsort([rng.random_sample((n, d)), values], 0).argsort(axis=0) + 0.5) / n)
    root = np.linalg.qr(scores, "r")

    def twin() -> Samples:
        ranks = (rng.standard_normal((n, d)) @ root).argsort(axis=0).argsort(axis=0)
        return like(samples, np.take_along_axis(ordered, ranks, axis=0))

    n_twins = int(np.clip(2 * TWIN_ROWS // n, 2, MOST_TWINS))
    costs = [_log_cost(twin(), k, rng) for _ in range(n_twins)]
    margin = max(BELOW_TWINS, SCATTERS * np.std(costs, ddof=1))
    return bool(np.mean(costs) - _log_cost(samples, k, rng) > margin)
