"""Rows with their weights, metric and statistics: what every algorithm is handed."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kmeans_core import _defaults as default
from kmeans_core._backend import kernels
from kmeans_core._data.arrays import SideBySide, packed, plain, result_dtype
from kmeans_core._data.checks import (
    MIN_SPREAD,
    as_weights,
    is_too_small,
    refuse_degenerate,
    too_small,
    weight_unit_for,
)
from kmeans_core._data.pages import Pages, Source
from kmeans_core._data.sparse import in_columns, is_sparse, used_columns
from kmeans_core._data.table import Table, read_table
from kmeans_core._memory import SMALL_COPY_BYTES, split_for_pages, working_memory
from kmeans_core._metrics import METRICS, OBSERVED_EUCLIDEAN, Metric
from kmeans_core._threads import thread_count
from kmeans_core._typing import Floats, Indices, Labels, TableLike, ValueRange

# Two rows this far apart show that the spread is within the limit, for any size of table.
VISIBLE_SPREAD = 1e-100


def read_samples(
    X: TableLike,
    sample_weight: ArrayLike | None = None,
    metric: str = default.METRIC,
    n_threads: int | None = None,
    max_memory: float | None = None,
    missing: str = default.MISSING,
) -> "Samples":
    table, weights, unit = read_table(X, missing=missing == "ignore"), None, 1.0
    if sample_weight is not None:
        weights = as_weights(sample_weight, table.values.shape[0])
        unit = weight_unit_for(weights.min(), weights.max())
        weights = weights if unit == 1 else weights / unit
    samples = Samples(table, weights, METRICS[metric], n_threads, max_memory, weight_unit=unit)
    return samples.allowing_missing() if missing == "ignore" else samples


def inertia_from(cost: float, weight_unit: float, metric: Metric) -> float:
    inertia = cost * weight_unit * metric.user_scale
    if inertia == math.inf:
        raise ValueError("The inertia overflows float64. Rescale X or sample_weight.")
    return inertia


class Samples:
    """A table, or the rows `index` of it. It never changes: methods give new samples.

    `weights` are in units of `weight_unit`, which keeps them in range. A *cost* is a sum of
    deciding distances with those weights; `to_inertia` gives what users see.
    """

    columns: Indices | None = None  # of the table's, if only some are kept
    fill: Floats | None = None  # the columns' means, if any cell is missing
    idle_cost = 0.0  # of the rows that lost their weight for having no direction

    def __init__(
        self,
        table: Table,
        weights: Floats | None,
        metric: Metric,
        n_threads: int | None = None,
        max_memory: float | None = None,
        weight_unit: float = 1.0,
    ) -> None:
        self.table, self.header, self.metric = table, table.header, metric
        self.n_threads, self.weight_unit = n_threads, weight_unit
        self._team_size = thread_count(n_threads)
        values = table.values
        n_stored, self.n_given_features = values.shape
        self.dtype, self.in_file = result_dtype(values), table.in_file
        self.memory = working_memory(max_memory, n_stored * self.n_given_features)  # in bytes
        if isinstance(values, Source):
            for_pages, self.memory = split_for_pages(self.memory)
            values = Pages(values, for_pages, self._team_size)
        self.sparse = type(values) is not np.ndarray and is_sparse(values)
        if self.sparse:
            self._starts = packed(values.indptr, np.int64)
        self._open(values, None, weights)

    def _open(self, values: Any, index: Indices | None, weights: Floats | None) -> None:
        self._values, self._index, self.weights = values, index, weights
        self._stats: kernels.DataStats | None = None
        self._value_range: ValueRange | None = None
        options: Any = weights, index, self.metric.unit_rows, self._team_size
        self.rows: kernels.Rows
        if isinstance(values, np.ndarray):
            if kernels.has_packed_rows(values):
                self.rows = kernels.DenseRows(values, *options)
            else:
                self.rows = kernels.ColumnRows([values], *options)
        elif isinstance(values, SideBySide):
            self.rows = kernels.ColumnRows(values.matrices, *options)
        elif isinstance(values, Pages):
            self.rows = kernels.PagedRows(values, *options)
        else:
            parts = values.data, values.indices, self._starts, values.shape[1]
            self.rows = kernels.SparseRows(*parts, *options)
        if self.n_threads is None:
            self.rows.give_way()
        self.rows.explain = self.table.unusable_value_error
        self._observed: kernels.Observed | None = None
        if self.fill is not None:
            self.rows.allow_missing(self.fill)
            self.rows.explain = partial(self.table.unusable_value_error, missing=True)
        self.n_samples, self.n_features = self.rows.n_samples, self.rows.n_features

    def _variant(
        self, values: Any, index: Indices | None, weights: Floats | None, **changes: Any
    ) -> "Samples":
        variant = object.__new__(Samples)
        variant.__dict__.update(self.__dict__, **changes)
        variant._open(values, index, weights)
        variant.rows.trusted = self.rows.trusted
        return variant

    def allowing_missing(self) -> "Samples":
        """The same rows with NaN for a missing cell, or these very samples if they have none."""
        if self.sparse or self.metric.unit_rows:
            what = "sparse input" if self.sparse else f"metric={self.metric.name!r}"
            raise ValueError(f'missing="ignore" does not work with {what}.')
        parts = self._values, self._index, self.weights
        observed = kernels.Observed(self._variant(*parts, fill=np.zeros(self.n_features)).rows)
        if observed.counts.min() == self.n_features:
            return self
        samples = self._variant(*parts, fill=observed.means, metric=OBSERVED_EUCLIDEAN)
        samples._observed, samples.rows.trusted = observed, True
        return samples

    @property
    def observed(self) -> "kernels.Observed":
        """Facts about the cells that are not missing, for samples that have a `fill`."""
        if self._observed is None:
            self._observed = kernels.Observed(self.rows)
        return self._observed

    def observed_rows(self) -> Indices | None:
        """The rows in which anything is observed, or None if that is all of them."""
        if self.fill is None or self.observed.counts.all():
            return None
        return np.flatnonzero(self.observed.counts)

    def observed_part(self) -> "Samples":
        rows = self.observed_rows()
        if rows is not None and not (
            len(rows) if self.weights is None else self.weights[rows].any()
        ):
            raise ValueError("Every cell of every weighted row of X is missing.")
        return self if rows is None else self.subset(rows)

    def unlabel_unobserved(self, labels: Labels) -> Labels:
        """Give -1, in place, to the rows in which nothing is observed."""
        if self.fill is not None:
            labels[self.observed.counts == 0] = -1
        return labels

    @property
    def stats(self) -> "kernels.DataStats":
        """Facts about the rows that have weight. Finding them checks every value."""
        if self._stats is None:
            self._stats = kernels.DataStats(self.rows, None if self.fill is None else self.observed)
        return self._stats

    def check_values(self) -> None:
        """Raise now for any unusable value, not only when it is read."""
        if not self.rows.trusted:
            _ = self.stats

    @property
    def value_range(self) -> ValueRange:
        """A range that covers these rows. It may be that of the rows they were picked from."""
        if self._value_range is None:
            self._value_range = self.stats.value_range
        return self._value_range

    @property
    def variance(self) -> float:
        """The mean over all the table's columns."""
        return self.stats.variance * (self.n_features / self.n_given_features)

    @property
    def n_weighted(self) -> int:
        return self.n_samples if self.weights is None else int(np.count_nonzero(self.weights))

    @property
    def total_weight(self) -> float:
        return self.n_samples if self.weights is None else float(self.weights.sum())

    @property
    def n_values(self) -> int:
        """How many values are stored. For some of a sparse table's rows, it is an estimate."""
        if self.sparse:
            return self._values.nnz * self.n_samples // self._values.shape[0]
        return self.n_samples * self.n_features

    @property
    def bytes_in_file(self) -> int:
        return self.n_values * self._values.dtype.itemsize if self.in_file else 0

    @property
    def row_cost(self) -> int:
        """The work of reading a row. It does not depend on the container, so it may steer a fit."""
        return self.rows.row_cost if self.sparse else self.n_features + 8

    def for_training(self) -> "Samples":
        """These rows as a fit sees them, or an error if they cannot be clustered."""
        samples = self.without_zero_rows()
        if not samples._is_visibly_spread():
            refuse_degenerate(samples.stats, self.metric)
        return samples

    def _is_visibly_spread(self) -> bool:
        """A quick test, which spares a mini-batch fit a pass over all rows."""
        if self._stats is not None or self.weights is not None or self.n_values < 2**16:
            return False
        first, last = self.rows.dense([0, self.n_samples - 1])
        return bool(abs(first - last).max() > VISIBLE_SPREAD)

    def without_zero_rows(self) -> "Samples":
        """Under cosine, the same rows with no weight on those that have no direction."""
        if not self.metric.unit_rows or not (is_zero := self.stats.zero_rows).any():
            return self
        weights = np.ones(self.n_samples) if self.weights is None else self.weights
        idle_cost = 2 * float(weights[is_zero].sum())
        return self._variant(self._values, self._index, weights * ~is_zero, idle_cost=idle_cost)

    def subset(self, rows: ArrayLike, *, weighted: bool = True) -> "Samples":
        """Some of these rows, with their weights or with weight 1."""
        rows = np.asarray(rows, np.intp)
        index = rows if self._index is None else self._index[rows]
        weights = self.weights[rows] if weighted and self.weights is not None else None
        if self._is_worth_copying(len(rows)):
            part = self._variant(self._values[index], None, weights, idle_cost=0.0, in_file=False)
        else:
            part = self._variant(self._values, index, weights, idle_cost=0.0)
        if weighted or self.weights is None:
            part._value_range = self.value_range if self._stats else self._value_range
        return part

    def subsets(self, groups: list[Indices]) -> Iterator["Samples"]:
        """`subset` of each group of rows in turn. One sweep of a file serves as many as it can."""
        first = 0
        while first < len(groups):
            stop, size = first + 1, len(groups[first])
            while isinstance(self._values, Pages) and stop < len(groups):
                if not self._values.can_copy(size := size + len(groups[stop])):
                    break
                stop += 1
            if stop == first + 1:
                yield self.subset(groups[first])
            else:
                batch = self.subset(np.concatenate(groups[first:stop]))
                ends = np.cumsum([len(rows) for rows in groups[first:stop]])
                yield from map(batch.subset, np.split(np.arange(ends[-1]), ends[:-1]))
            first = stop

    def of_points(self, points: Floats) -> "Samples":
        """Other rows, such as centres, with the same metric and threads."""
        return Samples(Table(points), None, METRICS[self.metric.name], self.n_threads)

    def counted(self, rows: Indices, counts: Floats, copies: bool, memory: int) -> "Samples":
        """Some of these unweighted rows, each standing for a count of them."""
        index = rows if self._index is None else self._index[rows]
        if copies or isinstance(self._values, Pages):
            return self._variant(self._values[index], None, counts, in_file=False, memory=memory)
        return self._variant(self._values, index, counts, memory=memory)

    def _is_worth_copying(self, n_rows: int) -> bool:
        """Whether these rows are few, and so slow to pick out that it should be done only once."""
        if isinstance(self._values, Pages):
            return self._values.can_copy(n_rows)
        n_bytes = n_rows * self.n_features * self._values.dtype.itemsize
        return isinstance(self.rows, kernels.ColumnRows) and n_bytes <= SMALL_COPY_BYTES

    def weighted_rows(self) -> Indices | None:
        """The rows of positive weight, or None if that is all of them."""
        if self.weights is None or self.weights.all():
            return None
        return np.flatnonzero(self.weights)

    def weighted_part(self) -> "Samples":
        rows = self.weighted_rows()
        return self if rows is None else self.subset(rows)

    def pick_weighted(self, ranks: Indices) -> "Samples":
        """Some rows, by their places among those that have weight."""
        weighted = self.weighted_rows()
        return self.subset(ranks if weighted is None else weighted[ranks])

    def loaded(self) -> "Samples":
        """The same rows, read out of their file for code that visits them in no order."""
        if not isinstance(self._values, Pages):
            return self
        index = np.arange(self.n_samples) if self._index is None else self._index
        return self._variant(self._values[index], None, self.weights, in_file=False)

    def matrix(self) -> Any:
        """These rows as an array or a sparse matrix, which may be the caller's own."""
        samples = self.loaded()
        if samples._index is not None:
            return plain(samples._values[samples._index])
        return samples._values if self.sparse else plain(samples._values[:])

    def drop_unused_columns(self, start: Floats | None = None) -> "Samples":
        """The same rows without the sparse columns that neither they nor `start` use, if many."""
        if not self.sparse or self.columns is not None:
            return self
        columns = used_columns(self._values, start)
        if columns is None:
            return self
        values = in_columns(self._values, columns)
        return self._variant(values, self._index, self.weights, columns=columns)

    def keep_columns(self, centers: Floats) -> Floats:
        """Centres in the table's columns, in those that these rows have."""
        return centers if self.columns is None else centers.take(self.columns, axis=1)

    def restore_columns(self, centers: Floats) -> Floats:
        """Centres in these rows' columns, in all those of the table."""
        if self.columns is None:
            return centers
        whole = np.zeros((*centers.shape[:-1], self.n_given_features), centers.dtype)
        whole[..., self.columns] = centers
        return whole

    def take(self, rows: ArrayLike) -> Floats:
        """Some rows, as centres."""
        return self.rows.dense(rows).astype(self.dtype, copy=False)

    def check_centers(self, centers: Floats) -> "kernels.Centers":
        """Centres from outside, ready for the kernels. They must not change while in use."""
        if centers.shape[1] != self.n_features:
            raise ValueError(
                f"X has {self.n_features} features, but the centres have {centers.shape[1]}."
            )
        try:
            table = kernels.Centers(centers, self.rows)
        except kernels.UnusableValueError:
            raise Table(centers, name="centers").unusable_value_error() from None
        if not self.metric.unit_rows and table.closer_than(MIN_SPREAD) and is_too_small(self.stats):
            raise too_small("the centres")
        return table

    def to_inertia(self, cost: float) -> float:
        return inertia_from(cost + self.idle_cost, self.weight_unit, self.metric)
