"""Validated rows with their weights, metric and threads: what every algorithm is handed."""

import math
from copy import copy
from typing import Any

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike, DTypeLike

from kmeans_core._backend import kernels, thread_count
from kmeans_core._data.checks import (
    MIN_SPREAD,
    Floats,
    Indices,
    Table,
    as_centers,
    as_matrix,
    as_weights,
    packed,
    result_dtype,
    too_small,
    weight_unit_for,
)
from kmeans_core._data.pages import Pages, is_paged
from kmeans_core._memory import PLENTY, default_memory
from kmeans_core._random import sorted_sample

# Pages of a file get this fraction of the working memory.
PAGES_DIVISOR = 3
COPY_BYTES = 16 << 20
FEW_COLUMNS = 4096


class Samples:
    """A view of the caller's matrix, or of the rows `index` of it.

    `weights` and all costs are in units that keep them in range; `to_inertia` converts back.
    `memory` is what an engine may use, in bytes.
    """

    columns: Indices | None = None  # of the caller's, if only some are kept
    weight_unit = 1.0
    idle_cost = 0.0  # of the rows that lost their weight for having no direction

    def __init__(
        self,
        X: Table,
        sample_weight: ArrayLike | None = None,
        metric: str = "euclidean",
        n_threads: int | None = None,
        max_memory: float | None = None,
    ) -> None:
        paged = type(X) is not np.ndarray and is_paged(X)
        # Indexing a memmap gives one that has no file.
        self.in_file = paged or (isinstance(X, np.memmap) and X.filename is not None)
        X = X if paged else as_matrix(X)
        self.n_features = self.n_given_features = int(X.shape[1])
        self.metric, self.cosine = metric, metric == "cosine"
        self.sparse = not (paged or isinstance(X, np.ndarray))
        self.n_threads = thread_count(n_threads)
        self.memory = min(int(max_memory or default_memory(X.shape[0] * self.n_features)), PLENTY)
        if paged:
            X = Pages(X, self.memory // PAGES_DIVISOR, self.n_threads)
            self.memory -= self.memory // PAGES_DIVISOR
        elif self.sparse:
            self._csr = _buffers(X)
        self.X, self.dtype = X, result_dtype(X)
        self._select(None, None if sample_weight is None else self._scaled(sample_weight))

    def _scaled(self, sample_weight: ArrayLike) -> Floats:
        weights = as_weights(sample_weight, self.X.shape[0])
        self.weight_unit = weight_unit_for(weights.min(), weights.max())
        return weights if self.weight_unit == 1 else weights / self.weight_unit

    def _select(self, index: Indices | None, weights: Floats | None) -> None:
        self.index, self.weights = index, weights
        self._survey: kernels.DataStats | None = None
        options: Any = weights, index, self.cosine, self.n_threads
        self.rows: kernels.Rows
        if self.sparse:
            self.rows = kernels.SparseRows(*self._csr, *options)
        elif isinstance(self.X, Pages):
            self.rows = kernels.PagedRows(self.X, *options)
        else:
            self.rows = kernels.DenseRows(self.X, *options)
        self.n_samples: int = self.rows.n_samples

    def subset(self, rows: Indices, weighted: bool = True) -> "Samples":
        """Some of these rows, with their weights or with weight 1."""
        part = object.__new__(type(self))
        part.__dict__.update(self.__dict__, idle_cost=0.0)
        index = rows if self.index is None else self.index[rows]
        weights = self.weights[rows] if weighted and self.weights is not None else None
        if self._copies_out(len(rows)):
            part.X = self.X[index]
            part._select(None, weights)
        else:
            part._select(index, weights)
        return part

    def _copies_out(self, n_rows: int) -> bool:
        """Whether these rows are few, and so slow to pick out that it should be done only once."""
        X = self.X
        if isinstance(X, Pages):
            return X.can_copy(n_rows)
        strided = not self.sparse and X.strides[1] != X.itemsize
        return strided and n_rows * self.n_features * X.itemsize <= COPY_BYTES

    def drop_unused_columns(self, init: Any = "") -> "Samples":
        """The same rows without the sparse columns that neither they nor `init` use, if many.

        Centres are dense, so that a million hashed columns would cost more than the rows do.
        """
        if not self.sparse or self.n_features < FEW_COLUMNS or callable(init):
            return self
        used = np.zeros(self.n_features, bool)
        used[0] = used[self.X.indices] = True
        if not isinstance(init, str):
            start = as_centers(init, "init", False)
            used |= start.any(axis=0) if start.shape[1] == len(used) else True
        columns = np.flatnonzero(used)
        if 2 * len(columns) > self.n_features:
            return self
        part = copy(self)
        part.columns, part.n_features = columns, len(columns)
        part.X = self.X[:, columns]
        part._csr = _buffers(part.X)
        part._select(self.index, self.weights)
        return part

    def restore_columns(self, centers: Floats) -> Floats:
        """Centres with all the caller's columns."""
        if self.columns is None:
            return centers
        whole = np.zeros((*centers.shape[:-1], self.n_given_features), centers.dtype)
        whole[..., self.columns] = centers
        return whole

    def variance(self) -> float:
        """The mean over all the caller's columns."""
        return self.survey().variance * (self.n_features / self.n_given_features)

    def surveyed_subset(self, rows: Indices) -> "Samples":
        """A subset of rows that all have weight. It shares this survey, whose bits cover it."""
        part = self.subset(rows)
        part._survey, part.rows.trusted = self.survey(), True
        return part

    def sample(self, size: int, rng: RandomState) -> "Samples":
        """A uniform sample of the rows that have weight, or all rows if those are too few."""
        available = self.n_weighted()
        return (
            self if size >= available else self.pick_weighted(sorted_sample(available, size, rng))
        )

    def pick_weighted(self, ranks: Indices) -> "Samples":
        """Some rows, by their places among those that have weight."""
        weighted = self.weighted_rows()
        return self.subset(ranks if weighted is None else weighted[ranks])

    def matrix(self) -> Table:
        """These rows as an array or a sparse matrix, which may be the caller's own."""
        if self.index is None and isinstance(self.X, Pages):
            return self.X[np.arange(self.n_samples)]
        return self.X if self.index is None else self.X[self.index]

    def survey(self) -> "kernels.DataStats":
        """Check every value, and take the weight from rows that have no direction."""
        if self._survey is None:
            survey = kernels.DataStats(self.rows)
            if self.cosine and survey.zero_rows.any():
                weights = np.ones(self.n_samples) if self.weights is None else self.weights
                self.idle_cost = 2 * float(weights[survey.zero_rows].sum())
                self._select(self.index, weights * ~survey.zero_rows)
                survey = kernels.DataStats(self.rows)
            self._refuse_degenerate(survey)
            self._survey = survey
        return self._survey

    def _refuse_degenerate(self, survey: Any) -> None:
        if survey.n_weighted == 0:
            raise ValueError("Every weighted row of X is all zeros, which has no direction.")
        if survey.variance < MIN_SPREAD**2 and survey.bits[2] < MIN_SPREAD and not self.cosine:
            raise too_small("X")

    def new_sums(self, n_clusters: int, dtype: DTypeLike) -> "kernels.Sums":
        bits = self.survey().bits
        return kernels.Sums(self.rows, bits, self.n_samples, n_clusters, dtype)

    def n_weighted(self) -> int:
        if self.weights is None and not self.cosine:
            return self.n_samples
        return min(self.survey().n_weighted, self.n_samples)  # the survey may be shared

    def weighted_rows(self) -> Indices | None:
        """The rows of positive weight, or None if that is all of them."""
        if self.n_weighted() == self.n_samples:
            return None
        assert self.weights is not None
        return np.flatnonzero(self.weights)

    def weighted_part(self) -> "Samples":
        rows = self.weighted_rows()
        return self if rows is None else self.subset(rows)

    def total_weight(self) -> float:
        return self.n_samples if self.weights is None else float(self.weights.sum())

    def take(self, rows: ArrayLike) -> Floats:
        """Some rows, as centres."""
        return self.rows.dense(rows).astype(self.dtype, copy=False)

    def check_centers(self, centers: Floats) -> "kernels.Centers":
        """Centres from outside, checked. They must not change while the result is in use."""
        if centers.shape[1] != self.n_features:
            raise ValueError(
                f"X has {self.n_features} features, but the centres have {centers.shape[1]}."
            )
        table = kernels.Centers(centers, self.rows, True)
        if not self.cosine and table.closer_than(MIN_SPREAD):
            raise too_small("the centres")
        return table

    def to_inertia(self, cost: float) -> float:
        """A weighted sum of deciding distances as the inertia that users see."""
        inertia = (cost + self.idle_cost) * self.weight_unit * (0.5 if self.cosine else 1)
        if inertia == math.inf:
            raise ValueError("The inertia overflows float64. Rescale X or sample_weight.")
        return inertia

    def require_rows(self, n_clusters: int) -> None:
        if self.n_samples < n_clusters:
            raise ValueError(f"n_samples={self.n_samples} should be >= n_clusters={n_clusters}.")


def _buffers(X: Table) -> tuple[Any, ...]:
    return packed(X.data), packed(X.indices), packed(X.indptr, np.int64), X.shape[1]
