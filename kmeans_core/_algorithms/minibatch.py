"""The state of mini-batch k-means, and its step (Sculley, "Web-scale k-means clustering", 2010)."""

from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray

from kmeans_core._algorithms.seeding import unit_rows
from kmeans_core._backend import kernels
from kmeans_core._data.checks import Floats, Indices, Labels
from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.engine import farthest_rows
from kmeans_core._engines.cpu.queries import nearest_with_cost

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
    def resumed(cls, state: dict[str, Any], centers: Floats, cosine: bool) -> "Stream":
        """A copy of a stream so far, which follows the centres if a user has replaced them."""
        stream = cls(**{name: copy(value) for name, value in state.items()})
        np.copyto(stream.means, centers, where=stream.centers(centers.dtype, cosine) != centers)
        return stream

    def finite_centers(self, dtype: np.dtype, cosine: bool) -> Floats:
        """A batch may have a wider dtype than the model."""
        with np.errstate(over="ignore"):
            centers = self.centers(dtype, cosine)
        if not (np.isfinite(centers).all() and self.counts.max() < np.inf):
            raise ValueError(
                f"This batch overflows the model's {dtype} centres or its counts. "
                "Rescale X or sample_weight."
            )
        return centers

    def centers(self, dtype: np.dtype, cosine: bool) -> Floats:
        return (unit_rows(self.means) if cosine else self.means).astype(dtype)

    def step(self, batch: Samples, centers: Floats, labels: Labels, weight_unit: float = 1) -> None:
        """Learn from rows of positive weight, labelled by the old `centers`."""
        if weight_unit == 1:
            kernels.RunningMeans().fold(batch.rows, labels, self.means, self.counts)
        else:
            with np.errstate(over="ignore"):
                counts = self.counts / weight_unit
                kernels.RunningMeans().fold(batch.rows, labels, self.means, counts)
                self.counts = counts * weight_unit
        if np.count_nonzero(self.has_won) < len(centers):
            self.has_won[labels] = True
        if batch.cosine:
            cancelled = ~self.means.any(axis=1)
            self.means[cancelled] = centers[cancelled]

    def reassignment_is_due(self) -> bool:
        """Asked once before each step."""
        self.rows_since_reassignment += self.batch_size
        k = len(self.counts)
        if self.rows_since_reassignment < ROWS_BETWEEN_REASSIGNMENTS * k and self.counts.all():
            return False
        self.rows_since_reassignment = 0
        return True

    def starved(self, ratio: float, n_rows: int, keep_learnt: bool) -> Indices:
        """The centres to move: those of least count, at most one for two rows of the batch."""
        low = self.counts < min(ratio, 1) * self.counts[self.counts.argmax()]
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
            centers = self.centers(samples.dtype, samples.cosine)
            labels, cost = nearest_with_cost(samples, centers)
            # A sample of the rows usually shows every cluster in use.
            for part in (slice(None, None, 1 + len(labels) // (64 * k)), slice(None)):
                weights = None if samples.weights is None else samples.weights[part]
                if (sizes := np.bincount(labels[part], weights, k)).all():
                    return labels, cost
            unused = np.flatnonzero(sizes == 0)
            far = farthest_rows(samples, samples.check_centers(centers), labels, len(unused))
            if not far or cost >= previous_cost:
                return labels, cost
            unused, previous_cost = unused[: len(far)], cost
            self.means[unused] = samples.rows.dense([row for _, row, _, _ in far])
            self.counts[unused], self.has_won[unused] = 1, True


class EarlyStopping:
    """Stops a fit when its smoothed batch inertia has reached no new low for a while."""

    def __init__(self, batch_size: int, n_samples: int, limit: int | None) -> None:
        self._smoothing = min(1, 2 * batch_size / (n_samples + 1))
        self._limit = np.inf if limit is None else limit
        self._lowest, self._n_steps, self._idle_steps = np.inf, 0, 0
        self.smoothed = 0.0

    def update(self, mean_cost: float) -> bool:
        self._n_steps += 1
        # The first step measures the seeding, not the progress, so the second starts afresh.
        share = 1 if self._n_steps <= 2 else self._smoothing
        self.smoothed = self.smoothed * (1 - share) + mean_cost * share
        if self._n_steps == 1:
            return False
        self._idle_steps = 0 if self.smoothed < self._lowest else self._idle_steps + 1
        self._lowest = min(self._lowest, self.smoothed)
        return self._idle_steps >= self._limit
