"""Exact cluster sums, held all at once or a few clusters at a time."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from kmeans_core._backend import kernels
from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.planning import plan_run
from kmeans_core._typing import Floats, Labels, ValueRange


class Grid(NamedTuple):
    """What fixes the limbs of exact sums. Sums on the same grid add exactly."""

    value_range: ValueRange
    n_terms: int

    def bytes_per_cluster(self, samples: Samples) -> int:
        return kernels.Sums.bytes_per_cluster(
            *self, samples.n_features * (1 + samples.rows.missing)
        )

    def sums(self, samples: Samples, n_clusters: int, dtype: DTypeLike) -> "kernels.Sums":
        return kernels.Sums(samples.rows, *self, n_clusters, dtype)


class SumsInTurns:
    """Like `kernels.Sums`, where the limbs of all clusters would not fit in memory, or not pay.

    It keeps only the means, and sums the clusters that changed afresh, `n_summed` at a time.
    """

    joins_passes = False

    def __init__(self, samples: Samples, n_clusters: int, dtype: DTypeLike, n_summed: int) -> None:
        self._samples, self._dtype, self._n_summed = samples, dtype, n_summed
        self._counted = np.zeros(samples.n_samples, np.int32)
        self._changed = np.ones(n_clusters, bool)
        self._means = np.zeros((n_clusters, samples.n_features), dtype)  # not touched until read
        self.weights = np.zeros(n_clusters)

    def recount(self, labels: Labels) -> None:
        moved = labels != self._counted
        self._changed[labels[moved]] = self._changed[self._counted[moved]] = True
        self._counted[:] = labels

    def transfer(self, i: int, cluster: int) -> None:
        self._changed[[self._counted[i], cluster]] = True
        self._counted[i] = cluster

    def means(self) -> Floats:
        changed, grid = np.flatnonzero(self._changed), grid_of(self._samples)
        if not len(changed):
            return self._means
        means = np.empty_like(self._means)
        for cluster in np.flatnonzero(~self._changed):
            means[cluster] = self._means[cluster]
        for first in range(0, len(changed), self._n_summed):
            clusters = changed[first : first + self._n_summed]
            places = np.full(len(self._changed), -1, np.int32)
            places[clusters] = np.arange(len(clusters))
            sums = grid.sums(self._samples, len(clusters), self._dtype)
            sums.recount(places[self._counted])
            means[clusters], self.weights[clusters] = sums.means(), sums.weights
            del sums  # before the next are made
        self._means, self._changed[:] = means, False
        return means


AnySums = kernels.Sums | SumsInTurns


def grid_of(samples: Samples) -> Grid:
    return Grid(samples.value_range, samples.n_samples)


def new_sums(
    samples: Samples, n_clusters: int, dtype: DTypeLike, n_summed: int | None = None
) -> AnySums:
    """Sums that hold `n_summed` clusters at once, by default as many as memory allows."""
    grid = grid_of(samples)
    if n_summed is None:
        sum_bytes = grid.bytes_per_cluster(samples)
        n_summed = plan_run(samples, n_clusters, sum_bytes, keeps_state=False).memory.n_summed
    if n_summed < n_clusters:
        return SumsInTurns(samples, n_clusters, dtype, n_summed)
    return grid.sums(samples, n_clusters, dtype)


def cluster_means(samples: Samples, labels: Labels, n_clusters: int) -> tuple[Floats, Floats]:
    """The mean and the weight of each cluster. A cluster without weight has mean zero."""
    sums = new_sums(samples, n_clusters, samples.dtype)
    sums.recount(labels)
    return sums.means(), sums.weights
