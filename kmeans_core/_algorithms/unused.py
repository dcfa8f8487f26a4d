"""The last pass of a fit whose training did not see every row at its nearest centre."""

from typing import NamedTuple

import numpy as np

from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.queries import farthest_rows, nearest_with_cost
from kmeans_core._typing import Floats, Labels


class Filled(NamedTuple):
    centers: Floats
    labels: Labels
    cost: float
    moved_to: dict[int, int]  # the row of each centre that was moved


def label_using_all(samples: Samples, centers: Floats) -> Filled:
    """Label all rows, first moving centres without any to the farthest rows."""
    k, previous_cost = len(centers), np.inf
    moved_to: dict[int, int] = {}
    while True:
        labels, cost = nearest_with_cost(samples, centers)
        # A sample of the rows usually shows every cluster in use.
        for part in (slice(None, None, 1 + len(labels) // (64 * k)), slice(None)):
            weights = None if samples.weights is None else samples.weights[part]
            if (sizes := np.bincount(labels[part], weights, k)).all():
                return Filled(centers, labels, cost, moved_to)
        unused = np.flatnonzero(sizes == 0).tolist()
        rows = [far.row for far in farthest_rows(samples, centers, labels, len(unused))]
        if not rows or cost >= previous_cost:
            return Filled(centers, labels, cost, moved_to)
        centers, previous_cost = centers.copy(), cost
        centers[unused[: len(rows)]] = samples.metric.project(samples.rows.dense(rows))
        moved_to.update(zip(unused, rows, strict=False))
