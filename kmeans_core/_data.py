"""Validated rows with their weights, metric and threads: what every algorithm is handed."""

import math
from copy import copy

import numpy as np
from numpy.typing import ArrayLike

from ._backend import kernels, thread_count
from ._validation import (
    MIN_SPREAD,
    Floats,
    Indices,
    Table,
    as_matrix,
    as_weights,
    result_dtype,
    too_small,
)


class Data:
    """A view of the caller's matrix, or of the rows `index` of it. Nothing is copied.

    `weights` and all costs are in units that keep them in range; `reported` converts back.
    """

    def __init__(
        self,
        X: Table,
        sample_weight: ArrayLike | None = None,
        metric: str = "euclidean",
        n_threads: int | None = None,
    ) -> None:
        self.X = X = as_matrix(X)
        self.n_features: int = X.shape[1]
        self.dtype = result_dtype(X)
        self.cosine = metric == "cosine"
        self.sparse = not isinstance(X, np.ndarray)
        self.n_threads = thread_count(n_threads)
        self.weight_unit = 1.0
        self._idle_cost = 0.0
        if self.sparse:
            self._csr = (
                np.require(X.data, None, "CA"),
                np.require(X.indices, None, "CA"),
                np.require(X.indptr, np.int64, "CA"),
            )
        weights = as_weights(sample_weight, X.shape[0])
        if weights is not None and not 2**-20 < weights.max() < 2**20:
            self.weight_unit = math.ldexp(1, math.frexp(weights.max())[1] - 1)
            weights = weights / self.weight_unit
        self._select(None, weights)

    def _select(self, index: Indices | None, weights: Floats | None) -> None:
        self.index, self.weights = index, weights
        self._survey: kernels.Survey | None = None
        options = weights, index, self.cosine, self.n_threads
        self.rows: kernels.Rows = (
            kernels.SparseRows(*self._csr, self.n_features, *options)
            if self.sparse
            else kernels.DenseRows(self.X, *options)
        )
        self.n_samples: int = self.rows.n_samples

    def subset(self, rows: Indices, weighted: bool = True) -> "Data":
        """Some of these rows, with their weights or with weight 1."""
        part = copy(self)
        part._idle_cost = 0.0
        part._select(
            rows if self.index is None else self.index[rows],
            self.weights[rows] if weighted and self.weights is not None else None,
        )
        return part

    def survey(self) -> "kernels.Survey":
        """Check every value, and take the weight from rows that have no direction."""
        if self._survey is None:
            survey = kernels.Survey(self.rows)
            if survey.has_zero_row:
                self._unweight_zero_rows()
                survey = kernels.Survey(self.rows)
            if survey.variance < MIN_SPREAD**2 and survey.finest < MIN_SPREAD and not self.cosine:
                raise too_small("X")
            self._survey = survey
        return self._survey

    def _unweight_zero_rows(self) -> None:
        filled = (self.X != 0).sum(axis=1) > 0 if self.sparse else self.X.any(axis=1)
        filled = filled if self.index is None else filled[self.index]
        weights = np.ones(self.n_samples) if self.weights is None else self.weights
        if not weights[filled].any():
            raise ValueError("Every weighted row of X is all zeros, which has no direction.")
        self._idle_cost = 2 * float(weights[~filled].sum())
        self._select(self.index, weights * filled)

    def weighted_rows(self) -> Indices | None:
        """The rows of positive weight, or None if that is all of them."""
        if (self.weights is None and not self.cosine) or self.survey().n_weighted == self.n_samples:
            return None
        assert self.weights is not None
        return np.flatnonzero(self.weights)

    def weighted_part(self) -> "Data":
        rows = self.weighted_rows()
        return self if rows is None else self.subset(rows)

    def total_weight(self) -> float:
        return self.n_samples if self.weights is None else float(self.weights.sum())

    def take(self, rows: ArrayLike) -> Floats:
        """Some rows, as centres."""
        return self.rows.dense(rows).astype(self.dtype, copy=False)

    def prepared(self, centers: Floats) -> "kernels.Centers":
        """Centres from outside, checked."""
        if centers.shape[1] != self.n_features:
            raise ValueError(
                f"X has {self.n_features} features, but the centres have {centers.shape[1]}."
            )
        table = kernels.Centers(centers, self.rows)
        if not self.cosine and table.closer_than(MIN_SPREAD):
            raise too_small("the centres")
        return table

    def reported(self, cost: float) -> float:
        """A weighted sum of deciding distances as the inertia that users see."""
        inertia = (cost + self._idle_cost) * self.weight_unit * (0.5 if self.cosine else 1)
        if inertia == math.inf:
            raise ValueError("The inertia overflows float64. Rescale X or sample_weight.")
        return inertia

    def require_rows(self, n_clusters: int) -> None:
        if self.n_samples < n_clusters:
            raise ValueError(f"n_samples={self.n_samples} should be >= n_clusters={n_clusters}.")
