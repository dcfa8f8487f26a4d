"""What a fitted model's clusters hold."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline

from kmeans_core._analysis.tables import Columns
from kmeans_core._backend import kernels
from kmeans_core._balanced import BalancedKMeans
from kmeans_core._data.checks import Floats, Indices, Labels, Table, in_memory
from kmeans_core._estimator import CenterEstimator
from kmeans_core._functions import update
from kmeans_core._parameters import check_parameters

DISTANCES_AT_ONCE = 1 << 21
MISSING = {"None", "nan", "<NA>", "NaT"}


def final_step(model: Any, X: Table) -> tuple[CenterEstimator, Table]:
    """The clusterer at the end of a model or Pipeline, and X as that clusterer sees it."""
    X = in_memory(X)
    while isinstance(model, Pipeline):
        X, model = model[:-1].transform(X) if len(model) > 1 else X, model[-1]
    if not isinstance(model, CenterEstimator):
        raise TypeError(
            "model must be a kmeans_core estimator or a Pipeline that ends in one. "
            f"Got {type(model).__module__}.{type(model).__name__}."
        )
    return model, X


def labels_of(model: CenterEstimator, X: Table, sample_weight: ArrayLike | None = None) -> Labels:
    """Predictions, except that a balanced model's own training rows keep their limited labels."""
    if isinstance(model, BalancedKMeans):
        samples, centers = model._new_data(X, sample_weight)
        if samples.n_samples == len(model.labels_) and model.labels_.max() < len(centers):
            residuals = kernels.Residuals(samples.rows, False)
            cost = residuals.measure(samples.check_centers(centers), model.labels_).total()
            if samples.to_inertia(cost) == model.inertia_:
                return model.labels_
    return model.predict(X)


def describe(model: Any, X: Table, sample_weight: ArrayLike | None = None) -> Columns:
    """A table with a row for each cluster of a fitted model, or of a Pipeline that ends in one.

    A frame may have more columns than the model was fitted on. Rows go to their predicted
    clusters; `BalancedKMeans` keeps its `labels_` if X and the weights are those of its fit.

    Returns
    -------
    table : dict of arrays, which prints as a table
        `cluster`; `size`, in rows; `share` of the total weight; `spread`, the root mean squared
        distance to the centre as the clusterer sees it (for cosine, the mean of 1 - cos); and
        the cluster's centre in each column of X as given. That is the mean of its rows, leaving
        out missing values, or for text the most common value.
    """
    X = in_memory(X)
    names = getattr(model, "feature_names_in_", None)
    has_more = names is not None and set(names) < set(getattr(X, "columns", ()))
    clusterer, seen = final_step(model, X[np.asarray(names).tolist()] if has_more else X)
    labels = labels_of(clusterer, seen, sample_weight)
    samples, centers = clusterer._new_data(seen, sample_weight)
    k, weights = len(centers), np.ones(len(labels)) if samples.weights is None else samples.weights
    distances = (
        kernels.Residuals(samples.rows, True)
        .measure(samples.check_centers(centers), labels)
        .distances
    )
    totals, mean_distance = np.bincount(labels, weights, k), _means(distances, labels, weights, k)
    table = Columns(
        cluster=np.arange(k),
        size=np.bincount(labels, minlength=k),
        share=totals / totals.sum(),
        spread=mean_distance / 2 if samples.cosine else np.sqrt(mean_distance),
    )
    for name, values in _typical_values(X, labels, weights, k):
        while name in table:
            name += "_"
        table[name] = values
    return table


def _typical_values(
    X: Table, labels: Labels, weights: Floats, k: int
) -> Iterator[tuple[str, np.ndarray]]:
    if hasattr(X, "tocsr"):
        means, totals = update(X, labels, k, weights)
        means[totals == 0] = np.nan
        yield from ((f"x{j}", column) for j, column in enumerate(means.T))
        return
    for name, column in _named_columns(X):
        if column.dtype.kind in "fiub":
            yield name, _means(column.astype(float), labels, weights, k)
        elif column.dtype.kind in "mM":
            ticks = np.where(np.isnat(column), np.nan, column.view(np.int64))
            yield name, _means(ticks, labels, weights, k).astype(column.dtype)
        else:
            yield name, _commonest(column, labels, weights, k)


def _named_columns(X: Table) -> Iterator[tuple[str, np.ndarray]]:
    if hasattr(X, "columns"):
        cells: Any = getattr(X, "iloc", X)
        for j, name in enumerate(X.columns):
            column = cells[:, j]
            is_category = str(column.dtype).lower().startswith(("categor", "enum"))
            yield str(name), np.array(column.to_list(), object) if is_category else _typed(column)
        return
    array = np.array(X, dtype=object) if isinstance(X, (list, tuple)) else np.asarray(X)
    if array.ndim == 2:  # a list of documents has no columns
        yield from ((f"x{j}", _typed(column)) for j, column in enumerate(array.T))


def _typed(values: Any) -> np.ndarray:
    """A column as numbers or as dates, if all the objects in it are such."""
    column = np.asarray(values)
    if column.dtype != object:
        return column
    present = [value if _is_present(value) else None for value in column]
    if all(isinstance(value, Number | np.bool_ | None) for value in present):
        return np.array(present, float)
    if all(isinstance(value, datetime | None) for value in present):
        return np.array([_in_utc(value) for value in present], "datetime64[us]")
    return column


def _in_utc(time: Any) -> Any:
    return time.astimezone(UTC).replace(tzinfo=None) if time and time.tzinfo else time


def _is_present(value: Any) -> bool:
    return isinstance(value, str) or str(value) not in MISSING


def _means(values: Floats, labels: Labels, weights: Floats, k: int) -> Floats:
    weights = np.where(np.isnan(values), 0, weights)
    with np.errstate(invalid="ignore"):
        sums = np.bincount(labels, np.where(weights > 0, values, 0) * weights, k)
        return sums / np.bincount(labels, weights, k)


def _commonest(values: np.ndarray, labels: Labels, weights: Floats, k: int) -> np.ndarray:
    counts: list[dict[str, float]] = [defaultdict(float) for _ in range(k)]
    for value, label, weight in zip(values, labels.tolist(), weights.tolist(), strict=True):
        if _is_present(value):
            counts[label][str(value)] += weight
    return np.array([max(count, key=count.__getitem__, default="") for count in counts])


def representatives(model: Any, X: Table, n: int = 5) -> Indices:
    """The positions in X of the `n` rows nearest each centre, nearest first.

    `model` is a fitted model or a Pipeline that ends in one. The result has a row for each
    cluster, and fewer than `n` columns only if X has fewer rows. The rows nearest the centre of a
    very small cluster can include members of others.
    """
    check_parameters("representatives", {"n": n})
    clusterer, seen = final_step(model, X)
    samples, centers = clusterer._new_data(seen)
    table, k, n = samples.check_centers(centers), len(centers), min(int(n), samples.n_samples)
    rows, distances = np.zeros((k, n), np.intp), np.full((k, n), np.inf)
    step = max(1, DISTANCES_AT_ONCE // k)
    for first in range(0, samples.n_samples, step):
        part = samples.subset(np.arange(first, min(first + step, samples.n_samples)))
        block = kernels.Pairwise(part.rows, table, False, False).matrix()
        for c in range(k):
            nearer = np.flatnonzero(block[:, c] < distances[c, -1])
            found = np.r_[distances[c], block[nearer, c]]
            kept = np.argsort(found, kind="stable")[:n]
            rows[c], distances[c] = np.r_[rows[c], first + nearer][kept], found[kept]
    return rows
