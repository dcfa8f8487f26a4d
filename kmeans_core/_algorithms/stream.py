"""The state of mini-batch k-means, and its step (Sculley, "Web-scale k-means clustering", 2010)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray

from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.queries import farthest_rows, fold_into_means, nearest_with_cost
from kmeans_core._metrics import Metric
from kmeans_core._typing import Floats, Indices, Labels

# Reassignment is considered again after this many rows per cluster.
ROWS_BETWEEN_REASSIGNMENTS = 10


@dataclass
class Stream:
    """Running means, in float64 whatever the model's dtype so that small steps still count."""

    means: Floats
    counts: Floats
    has_won: NDArray[np.bool_]
    batch_size: int
    rows_since_reassignment: int = 0

    @classmethod
    def starting_at(cls, centers: Floats, batch_size: int) -> "Stream":
        k = len(centers)
        return cls(centers.astype(np.float64), np.zeros(k), np.zeros(k, bool), batch_size)

    @classmethod
    def resumed(cls, state: dict[str, Any], centers: Floats, metric: Metric) -> "Stream":
        """A copy of a stream so far, which follows the centres if a user has replaced them."""
        stream = cls(**state)
        stream.means, stream.counts = stream.means.copy(), stream.counts.copy()
        stream.has_won = stream.has_won.copy()
        if centers is not state["means"]:
            np.copyto(stream.means, centers, where=stream.centers(centers.dtype, metric) != centers)
        return stream

    def finite_centers(self, dtype: np.dtype, metric: Metric) -> Floats:
        """A batch may have a wider dtype than the model."""
        with np.errstate(over="ignore"):
            centers = self.centers(dtype, metric)
        # Means of usable values are finite in float64.
        fits = dtype == np.float64 or np.count_nonzero(np.isfinite(centers)) == centers.size
        if not (fits and self._most_count() < np.inf):
            raise ValueError(
                f"This batch overflows the model's {dtype} centres or its counts. "
                "Rescale X or sample_weight."
            )
        return centers

    def _most_count(self) -> float:
        return self.counts[self.counts.argmax()]  # quicker than `max` for a small array

    def centers(self, dtype: np.dtype, metric: Metric) -> Floats:
        """They may be `means` itself, which the next step changes."""
        return metric.project(self.means).astype(dtype, copy=False)

    def step(self, batch: Samples, centers: Floats, labels: Labels, weight_unit: float = 1) -> None:
        """Learn from rows of positive weight, labelled by the old `centers`."""
        if weight_unit == 1:
            fold_into_means(batch, labels, self.means, self.counts)
        else:
            with np.errstate(over="ignore"):
                counts = self.counts / weight_unit
                fold_into_means(batch, labels, self.means, counts)
                self.counts = counts * weight_unit
        if np.count_nonzero(self.has_won) < len(centers):
            self.has_won[labels] = True
        self.means = batch.metric.repair(self.means, centers)

    def renumbered(self, ranking: Indices) -> "Stream":
        by_cluster = self.means[ranking], self.counts[ranking], self.has_won[ranking]
        return Stream(*by_cluster, self.batch_size, self.rows_since_reassignment)

    def reassignment_is_due(self) -> bool:
        """Asked once before each step."""
        self.rows_since_reassignment += self.batch_size
        k = len(self.counts)
        if self.rows_since_reassignment < ROWS_BETWEEN_REASSIGNMENTS * k and self.counts.all():
            return False
        self.rows_since_reassignment = 0
        return True

    def starved(self, ratio: float, n_rows: int, *, keep_learnt: bool = False) -> Indices:
        """The centres to move: those of least count, at most one for two rows of the batch."""
        low = self.counts < min(ratio, 1) * self._most_count()
        (starved,) = (low & ~self.has_won if keep_learnt else low).nonzero()
        if len(starved) > n_rows // 2:
            return np.sort(starved[self.counts[starved].argsort(kind="stable")[: n_rows // 2]])
        return starved

    def reassign(self, starved: Indices, batch: Samples, rng: RandomState) -> None:
        self.means[starved] = batch.rows.dense(rng.permutation(batch.n_samples)[: len(starved)])
        self.counts[starved] = np.delete(self.counts, starved).min()
        self.has_won[starved] = False

    def fill_unused(self, samples: Samples) -> tuple[Labels, float]:
        """Label all rows, first moving centres without any to the farthest rows."""
        k, previous_cost = len(self.means), np.inf
        while True:
            centers = self.centers(samples.dtype, samples.metric)
            labels, cost = nearest_with_cost(samples, centers)
            # A sample of the rows usually shows every cluster in use.
            for part in (slice(None, None, 1 + len(labels) // (64 * k)), slice(None)):
                weights = None if samples.weights is None else samples.weights[part]
                if (sizes := np.bincount(labels[part], weights, k)).all():
                    return labels, cost
            unused = np.flatnonzero(sizes == 0)
            far = farthest_rows(samples, centers, labels, len(unused))
            if not far or cost >= previous_cost:
                return labels, cost
            unused, previous_cost = unused[: len(far)], cost
            self.means[unused] = samples.rows.dense([found.row for found in far])
            self.counts[unused], self.has_won[unused] = 1, True
