"""The columns of `choose_k`'s table: several measures of each solution."""

import numpy as np
from numpy.random import RandomState

from kmeans_core._algorithms.lloyd import iterate
from kmeans_core._algorithms.refine.breathing import Solution
from kmeans_core._algorithms.seeding import initial_centers
from kmeans_core._analysis.evidence import like
from kmeans_core._analysis.silhouette import sample_covering
from kmeans_core._analysis.stability import best_overlaps
from kmeans_core._analysis.tables import Columns
from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.engine import CpuEngine
from kmeans_core._engines.cpu.queries import (
    distances_to_own,
    squared_distances_to,
    totals_by_label,
)
from kmeans_core._engines.cpu.silhouettes import silhouettes
from kmeans_core._typing import Floats, Indices, Labels

# Pairs of rows times their cost, for each k: 5,000 rows of 16 columns.
SILHOUETTE_BUDGET, FEWEST_SILHOUETTE_ROWS = 6e8, 2000
# Stability and the gap come from short fits, on at most this many rows and values.
REFIT_ROWS, REFIT_VALUES, REFIT_ITERATIONS, N_REFITS = 2000, 1 << 21, 8, 3


def silhouette_rows(samples: Samples) -> int:
    most = max(int((SILHOUETTE_BUDGET / samples.row_cost) ** 0.5), FEWEST_SILHOUETTE_ROWS)
    return min(samples.n_samples, most)


def measure(
    samples: Samples, found: dict[int, Solution], ks: list[int], rows: Indices, rng: RandomState
) -> Columns:
    """`rows` stand for the samples where a measure takes no weights. `inertia` is the cost."""
    n, k = len(rows) if samples.weights is not None else samples.n_samples, np.array(ks)
    costs, plain = np.array([found[k].cost for k in ks]), samples.subset(rows, weighted=False)
    with np.errstate(divide="ignore"):
        variance_ratios = (found[1].cost - costs) / (k - 1) / (costs / np.maximum(n - k, 1))
    labels = [found[k].labels[rows] for k in ks]
    return Columns(
        k=k,
        inertia=costs,
        silhouette=_silhouettes(plain, labels, rng),
        calinski_harabasz=variance_ratios,
        davies_bouldin=np.array([_davies_bouldin(samples, found[k]) for k in ks]),
        gap=_gaps(plain, ks, costs / samples.total_weight, rng),
        stability=_stabilities(plain, ks, labels, rng),
    )


def _silhouettes(samples: Samples, labellings: list[Labels], rng: RandomState) -> Floats:
    size, order = silhouette_rows(samples), rng.permutation(samples.n_samples)
    if samples.fill is not None:
        samples = samples.of_points(samples.take(range(samples.n_samples)))

    def mean_silhouette(labels: Labels) -> float:
        if not np.bincount(labels).all():
            labels = np.unique(labels, return_inverse=True)[1].astype(np.int32)
        if not labels.any():
            return 0.0
        if size == samples.n_samples:
            return silhouettes(samples, labels).mean()
        rows = sample_covering(labels, size, order)
        return silhouettes(samples.subset(rows), labels[rows])[:size].mean()

    return np.array([mean_silhouette(labels) for labels in labellings])


def _davies_bouldin(samples: Samples, solution: Solution) -> float:
    centers, labels, k = solution.centers, solution.labels, len(solution.centers)
    distances = np.sqrt(distances_to_own(samples, centers, labels))
    weighted = distances if samples.weights is None else distances * samples.weights
    radii = totals_by_label(labels, weighted, k) / totals_by_label(labels, samples.weights, k)
    between = np.sqrt(squared_distances_to(samples.of_points(centers), centers))
    np.fill_diagonal(between, np.inf)
    return float(((radii[:, None] + radii) / np.maximum(between, 1e-300)).max(axis=1).mean())


def _refits(samples: Samples, ks: list[int], rng: RandomState) -> list[tuple[Labels, float]]:
    """The labels and cost of a short fit for each k. The first k of greedy seeds are good too."""
    engine, found = CpuEngine(samples, ks[-1]), []
    seeds = initial_centers(engine, ks[-1], "k-means++", rng)
    for k in ks:
        engine.reset()
        iterate(engine, seeds[:k], REFIT_ITERATIONS, 1e-2 * samples.variance)
        found.append((engine.labels, engine.cost()))
    return found


def _gaps(samples: Samples, ks: list[int], mean_costs: Floats, rng: RandomState) -> Floats:
    """Against uniform rows in the columns' ranges (Tibshirani, Walther and Hastie, 2001)."""
    n = min(samples.n_samples, max(REFIT_ROWS, 100 * ks[-1]))
    if n * samples.n_features > 4 * REFIT_VALUES:
        return np.full(len(ks), np.nan)
    part = samples.subset(rng.permutation(samples.n_samples)[:n])
    values = part.take(range(n))
    uniform = like(
        part, values.min(axis=0) + np.ptp(values, axis=0) * rng.random_sample(values.shape)
    )
    costs = np.array([cost for _, cost in _refits(uniform, ks, rng)])
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(costs / n / mean_costs)


def _stabilities(
    samples: Samples, ks: list[int], labellings: list[Labels], rng: RandomState
) -> Floats:
    """As `stability`, with fewer refits, averaged over the clusters."""
    n, totals = samples.n_samples, np.zeros(len(ks))
    size = min(n, max(min(REFIT_ROWS, REFIT_VALUES // samples.row_cost), 20 * ks[-1]))
    for _ in range(N_REFITS):
        drawn = np.sort(rng.randint(n, size=size, dtype=np.int64))
        rows, firsts = np.unique(drawn, return_index=True)
        for i, (labels, _) in enumerate(_refits(samples.subset(drawn), ks, rng)):
            overlaps = best_overlaps(labellings[i][rows], labels[firsts], ks[i])
            totals[i] += overlaps[overlaps >= 0].mean()
    return totals / N_REFITS
