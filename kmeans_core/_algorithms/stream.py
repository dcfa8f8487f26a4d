"""The state of mini-batch k-means, and its step (Sculley, "Web-scale k-means clustering", 2010)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray

from kmeans_core._algorithms.unused import label_using_all
from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.queries import fold_into_means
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
        filled = label_using_all(samples, self.centers(samples.dtype, samples.metric))
        if moved := list(filled.moved_to):
            self.means[moved] = samples.rows.dense(list(filled.moved_to.values()))
            self.counts[moved], self.has_won[moved] = 1, True
        return filled.labels, filled.cost
