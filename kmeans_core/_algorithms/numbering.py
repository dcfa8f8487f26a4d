"""New numbers for clusters. A *ranking* lists the old number of each new one."""

import numpy as np

from kmeans_core._algorithms.lloyd import Run
from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.queries import squared_distances_to, totals_by_label
from kmeans_core._engines.protocol import Engine
from kmeans_core._typing import Floats, Indices


def ranking_by(order: str, centers: Floats, sizes: Floats) -> Indices:
    """By falling size, or by the coordinates of centres that have all the table's columns."""
    if order == "size":
        return np.argsort(-sizes, kind="stable")
    varying = centers[:, (centers != centers[0]).any(axis=0)]
    return np.lexsort([np.arange(len(centers)), *varying.T[::-1]])


def ranking_of_run(order: str, run: Run, samples: Samples) -> Indices:
    """The ranking for labels that new numbers cannot move."""
    sizes = totals_by_label(run.labels, samples.weights, len(run.centers))
    return ranking_by(order, samples.restore_columns(run.centers), sizes)


def relabel_in_order(engine: Engine, centers: Floats, order: str) -> Indices:
    """The ranking for labels that are nearest centres. The engine is left with the new labels."""
    if order == "center":
        ranking = ranking_by(order, engine.samples.restore_columns(centers), np.zeros(0))
        engine.assign(centers[ranking])
        return ranking
    # New numbers can move tied rows, and so change the sizes. Each round moves rows only to
    # larger clusters, so the rounds end.
    ranking = np.arange(len(centers))
    engine.assign(centers)
    while (np.diff(sizes := engine.means()[1]) > 0).any():
        ranking = ranking[ranking_by(order, centers, sizes)]
        engine.assign(centers[ranking])
    return ranking


def ranking_like(old_centers: Samples, centers: Floats) -> Indices:
    """Pair centres with old ones at the least cost. Those left over take the free numbers."""
    return cheapest_ranking(squared_distances_to(old_centers, centers))


def cheapest_ranking(costs: Floats) -> Indices:
    """For the cost of giving each old number, in rows, to each cluster, in columns."""
    from scipy.optimize import linear_sum_assignment

    (numbers, partners), k = linear_sum_assignment(costs), costs.shape[1]
    kept = numbers < k
    ranking = np.full(k, -1)
    ranking[numbers[kept]] = partners[kept]
    ranking[ranking < 0] = np.setdiff1d(np.arange(k), partners[kept])
    return ranking
